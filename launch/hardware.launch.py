"""A real arm, or its mock, behind the names that the simulator serves."""

from panda_bridge.profiles import GRIPPER_FILE, load_profile
from panda_bridge.settings import BridgeSettings, StopSettings
from panda_control.settings import ContactSettings
from panda_core.paths import CONFIG_DIR
from panda_tools.launch.description import describe, end_after
from panda_tools.launch.drivers import driver_nodes

ROBOT = ["model", "robot", "tool", "arm", "payload_mass", "payload_center"]
PARAMETERS = [*ROBOT, "driver", "state_timeout", "heartbeat_timeout"]
PARAMETERS += ["gravity_compensation", "command_timeout", "box_lower", "box_upper"]
PARAMETERS += ["collision_force", "reflex_torques", "reflex_wrench"]
ARGUMENTS = {
    "robot_ip": ("", "The address of the robot's control unit."),
    "use_fake_hardware": ("false", "Run the driver on ros2_control's mock hardware."),
    "controller": ("true", "Start controller_node. Turn it off to send torques yourself."),
}


def nodes(factory):
    settings = factory.settings
    faked = {"detect_frozen": False} if settings.wants("use_fake_hardware") else {}
    # Nothing else could stop the arm, and the driver would go on with its last command.
    unguarded = end_after(2, "the bridge and its guard have both ended, so the driver ends too")
    bridge = [
        factory.ours(
            "bridge_guard", shared=[*StopSettings.rules()], fixed=faked, on_exit=unguarded
        ),
        factory.ours("bridge_node", fixed=faked, on_exit=unguarded),
    ]
    profile = load_profile(settings.values("bridge_node").get("driver", BridgeSettings().driver))
    if profile.manager:
        started = driver_nodes(factory, profile, then=bridge)
    else:
        end = end_after(1, "the mock has ended, and so does the launch")
        mock = factory.ours("mock_driver", GRIPPER_FILE, shared=[*ROBOT, "driver"], on_exit=end)
        started = [mock, *bridge]
    gentle = CONFIG_DIR / "controller_on_hardware.yaml"
    makers = {
        "controller": lambda: factory.ours(
            "controller_node", gentle, shared=[*ContactSettings.rules()]
        ),
        "ik": factory.ik,
        "rviz": factory.rviz,
    }
    others = [make() for part, make in makers.items() if settings.wants(part)]
    return [*started, factory.state_publisher(), *others]


def generate_launch_description():
    return describe(nodes, ARGUMENTS, "bridge_node", PARAMETERS, hardware=True)
