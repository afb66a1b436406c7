"""The simulated arms, with their controllers, the IK service, the TF tree and RViz."""

from panda_tools.launch.description import describe, end_after

PARAMETERS = ["model", "robot", "tool", "joints", "lockstep", "real_time_factor"]
PARAMETERS += [
    "gravity_compensation",
    "viewer",
    "control_period",
    "integrator",
    "solver",
    "timestep",
]
ARGUMENTS = {
    "simulator": ("true", "Start sim_com_node."),
    "controller": ("true", "Start a controller_node for each arm. Turn it off to send torques."),
    "state_publisher": ("true", "Start robot_state_publisher."),
}


def nodes(factory):
    end = end_after(1, "the simulator has ended, and so does the launch")
    arms = factory.scene.namespaces or [""]
    makers = {
        "simulator": lambda: [factory.ours("sim_com_node", on_exit=end)],
        "controller": lambda: [factory.ours("controller_node", arm=arm) for arm in arms],
        "ik": lambda: [factory.ik(has_owner=factory.settings.wants("simulator"))],
        "state_publisher": lambda: [factory.state_publisher()],
        "rviz": lambda: [factory.rviz()],
    }
    wanted = (make for part, make in makers.items() if factory.settings.wants(part))
    return [node for make in wanted for node in make()]


def generate_launch_description():
    return describe(nodes, ARGUMENTS, "sim_com_node", PARAMETERS)
