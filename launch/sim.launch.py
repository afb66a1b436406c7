"""The simulated Panda, with its controller, IK service, TF tree and RViz."""

from panda_tools.launch.description import describe, end_after

PARAMETERS = ["model", "lockstep", "real_time_factor", "gravity_compensation", "viewer"]
PARAMETERS += ["control_period", "integrator", "solver", "timestep"]
ARGUMENTS = {
    "simulator": ("true", "Start sim_com_node."),
    "controller": ("true", "Start controller_node. Turn it off to send torques yourself."),
    "state_publisher": ("true", "Start robot_state_publisher."),
}


def nodes(factory):
    end = end_after(1, "the simulator has ended, and so does the launch")
    makers = {
        "simulator": lambda: factory.ours("sim_com_node", on_exit=end),
        "controller": lambda: factory.ours("controller_node", shared=["model"]),
        "ik": lambda: factory.ours("ik_node", shared=["model"]),
        "state_publisher": factory.state_publisher,
        "rviz": factory.rviz,
    }
    return [make() for part, make in makers.items() if factory.settings.wants(part)]


def generate_launch_description():
    return describe(nodes, ARGUMENTS, "sim_com_node", PARAMETERS)
