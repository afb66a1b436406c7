"""A real Panda, or its stand-in, behind the names that the simulator serves."""

from launch.actions import Shutdown

from panda_bridge.profiles import GRIPPER_FILE, load_profile
from panda_bridge.settings import BridgeSettings
from panda_core.paths import CONFIG_DIR
from panda_tools.driver_launch import driver_nodes
from panda_tools.launching import describe

ROBOT = ["model", "payload_mass", "payload_center"]
STOP = ["driver", "state_timeout", "heartbeat_timeout"]
PARAMETERS = [*ROBOT, *STOP, "gravity_compensation", "command_timeout", "box_lower", "box_upper"]
ARGUMENTS = {
    "robot_ip": ("", "The address of the robot's control unit."),
    "use_fake_hardware": ("false", "Run the driver on ros2_control's mock hardware."),
    "controller": ("true", "Start controller_node. Turn it off to send torques yourself."),
}


def nodes(parts):
    def given(*names):
        return parts.overrides(BridgeSettings, names)

    faked = {"detect_frozen": False} if parts.wants("use_fake_hardware") else {}
    bridge = [
        parts.ours("bridge_guard", given(*STOP), faked),
        parts.ours("bridge_node", given(*PARAMETERS), faked),
    ]
    profile = load_profile(parts.given["driver"] or BridgeSettings().driver)
    if profile.manager:
        started = driver_nodes(parts, profile, then=bridge)
    else:
        end = Shutdown(reason="the stand-in ended")
        mock = parts.ours("mock_driver", GRIPPER_FILE, given(*ROBOT, "driver"), on_exit=end)
        started = [mock, *bridge]
    gentle = CONFIG_DIR / "controller_on_hardware.yaml"
    makers = {
        "controller": lambda: parts.ours(
            "controller_node", gentle, given(*ROBOT, "gravity_compensation")
        ),
        "ik": lambda: parts.ours("ik_node", given("model")),
        "rviz": parts.rviz,
    }
    others = [make() for part, make in makers.items() if parts.wants(part)]
    return [*started, parts.state_publisher(), *others]


def generate_launch_description():
    return describe(nodes, ARGUMENTS, BridgeSettings, PARAMETERS)
