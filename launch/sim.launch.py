"""The simulated Panda, with its controller, IK service, TF tree and RViz."""

from launch.actions import Shutdown

from panda_tools.launching import describe
from sim_com_node.settings import NodeSettings

PARAMETERS = ["model", "lockstep", "real_time_factor", "gravity_compensation", "viewer"]
PARAMETERS += ["control_period", "integrator", "solver", "timestep"]
ARGUMENTS = {
    "simulator": ("true", "Start sim_com_node."),
    "controller": ("true", "Start controller_node. Turn it off to send torques yourself."),
    "state_publisher": ("true", "Start robot_state_publisher."),
}


def nodes(parts):
    parts.use_sim_time = True
    simulator = parts.overrides(NodeSettings, PARAMETERS)
    scene = parts.overrides(NodeSettings, ["model"])
    controller = parts.overrides(NodeSettings, ["model", "gravity_compensation"])
    end = Shutdown(reason="the simulator ended")
    makers = {
        "simulator": lambda: parts.ours("sim_com_node", simulator, on_exit=end),
        "controller": lambda: parts.ours("controller_node", controller),
        "ik": lambda: parts.ours("ik_node", scene),
        "state_publisher": parts.state_publisher,
        "rviz": parts.rviz,
    }
    return [make() for part, make in makers.items() if parts.wants(part)]


def generate_launch_description():
    return describe(nodes, ARGUMENTS, NodeSettings, PARAMETERS)
