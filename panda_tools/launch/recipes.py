"""The two launches: their arguments, and the programs that follow from those."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from panda_bridge.driver.grippers import require_fitting
from panda_bridge.driver.profiles import GRIPPER_FILE, load_profile
from panda_bridge.settings import BridgeSettings, GripperSettings, StopSettings
from panda_control.settings import ContactSettings
from panda_core.errors import ParameterError
from panda_core.paths import CONFIG_DIR
from panda_tools.launch.drivers import driver_programs
from panda_tools.launch.params_file import SETTINGS
from panda_tools.launch.programs import Factory, Machine, Program
from panda_tools.launch.settings import LaunchSettings

_COMMON = {
    "namespace": ("", "Gives a second arm. /clock and /tf move into it too."),
    "params_file": ("", "A YAML file of your own, for any of this package's nodes."),
    "network": ("false", "Let other machines reach the nodes, and so move the arm."),
    "controller": ("true", "Start controller_node. Turn it off to send torques yourself."),
    "ik": ("true", "Start ik_node."),
    "state_publisher": ("true", "Start robot_state_publisher."),
    "rviz": ("true", "Start RViz, if there is a display."),
    "moveit": ("false", "Start MoveIt's move_group, configured from the scene."),
    "servo": ("false", "Start MoveIt Servo, and move_group with it."),
}
_PAYLOAD = ["payload_mass", "payload_center"]
_GRIPPER = [*GripperSettings.rules()]
_ROBOT = ["model", "robot", "tool", "arm", *_PAYLOAD]


class Recipe(NamedTuple):
    """`parameters` has, by node, those that are arguments too. The first node is the main one."""

    make: Callable[[Factory], list[Program]]
    own_arguments: Mapping[str, tuple[str, str]]
    parameters: Mapping[str, list[str]]
    is_hardware: bool

    @property
    def arguments(self) -> dict[str, tuple[str, str]]:
        """Each has its default and its description."""
        return {
            **_COMMON,
            **self.own_arguments,
            **{
                name: ("", SETTINGS[node].rules()[name].description)
                for node, names in self.parameters.items()
                for name in names
            },
        }

    def plan(self, given: Mapping[str, str], machine: Machine) -> tuple[Factory, list[Program]]:
        defaults = {name: default for name, (default, _) in self.arguments.items()}
        settings = LaunchSettings(defaults | dict(given), self.parameters)
        factory = Factory(settings, machine, hardware=self.is_hardware)
        return factory, self.make(factory)


def _simulation(factory: Factory) -> list[Program]:
    wants, arms, programs = factory.settings.wants, factory.scene.namespaces or [""], []
    if wants("simulator"):
        words = "the simulator has ended, and so does the launch"
        programs.append(factory.ours("sim_com_node", last_words=words))
    if wants("controller"):
        programs += [factory.ours("controller_node", arm=arm) for arm in arms]
    if wants("state_publisher"):
        programs.append(factory.state_publisher())
    return programs + factory.optional_parts(arms, has_owner=wants("simulator"))


def _hardware(factory: Factory) -> list[Program]:
    settings = factory.settings
    profile = load_profile(settings.values("bridge_node").get("driver", BridgeSettings().driver))
    fixed = {"detect_frozen": False} if settings.wants("use_fake_hardware") else {}
    if profile.manager and (given := settings.arguments["mock_driver"]):
        raise ParameterError(f"{min(given)} is only for driver:=mock")
    if not profile.manager and settings.values("mock_driver").get("real_time_factor", 1) < 1:
        fixed["clocks_agree"] = False
    if (main := settings.main_settings()).gripper_action:
        require_fitting(factory.scene.arm(main.arm).gripper, main.gripper_action)
    # Nothing else could stop the arm, and the driver would go on with its last command.
    words = "the bridge and its guard have both ended, so the driver ends too"
    bridge = [
        factory.ours("bridge_guard", shared=[*StopSettings.rules()], fixed=fixed, last_words=words),
        factory.ours("bridge_node", fixed=fixed, last_words=words),
    ]
    if profile.manager:
        programs = driver_programs(factory, profile, then=bridge)
    else:
        words, shared = "the mock has ended, and so does the launch", [*_ROBOT, *_GRIPPER, "driver"]
        programs = [factory.ours("mock_driver", GRIPPER_FILE, shared=shared, last_words=words)]
        programs += bridge
    if settings.wants("state_publisher"):
        programs.append(factory.state_publisher())
    if settings.wants("controller"):
        gentle = CONFIG_DIR / "controller_on_hardware.yaml"
        programs.append(factory.ours("controller_node", gentle, shared=[*ContactSettings.rules()]))
    return programs + factory.optional_parts([""])


SIMULATION = Recipe(
    _simulation,
    {"simulator": ("true", "Start sim_com_node.")},
    {
        "sim_com_node": [
            *("model", "robot", "tool", "joints", "keyframe", "lockstep", "real_time_factor"),
            *("gravity_compensation", "viewer", "control_period", "integrator", "solver"),
            *("timestep", "camera_width", "camera_height", "camera_rate", "camera_quality"),
        ],
        "controller_node": _PAYLOAD,
    },
    is_hardware=False,
)
HARDWARE = Recipe(
    _hardware,
    {
        "robot_ip": ("", "The address of the robot's control unit."),
        "use_fake_hardware": ("false", "Run the driver on ros2_control's mock hardware."),
    },
    {
        "bridge_node": [
            *(*_ROBOT, "driver", "state_timeout", "heartbeat_timeout", "gravity_compensation"),
            *("command_timeout", "box_lower", "box_upper", "collision_force"),
            *("reflex_torques", "reflex_wrench", *_GRIPPER),
        ],
        "mock_driver": ["keyframe", "real_time_factor"],
    },
    is_hardware=True,
)
