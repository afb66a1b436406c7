"""The two launches: their arguments, and the programs that follow from those."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from panda_bridge.driver.grippers import require_fitting
from panda_bridge.driver.profiles import GRIPPER_FILE, load_profile
from panda_bridge.settings import BridgeSettings, GripperSettings
from panda_core.errors import ParameterError
from panda_core.joints import IDEAL, find_joints
from panda_tools.launch.bridge import bridge_programs, gentle_controller
from panda_tools.launch.control_box import control_box_programs, take_the_drivers_robot
from panda_tools.launch.drivers import driver_programs
from panda_tools.launch.params_file import SETTINGS
from panda_tools.launch.programs import Factory, Machine, Program, Target
from panda_tools.launch.settings import LaunchSettings, check_argument_names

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
    """`parameters` has, by node, those that are arguments too. The first node is the main one.

    `with_driver` takes this recipe's place if the argument `driver` is given. `prepare` may
    complete the settings before the scene is read.
    """

    make: Callable[[Factory], list[Program]]
    own_arguments: Mapping[str, tuple[str, str]]
    parameters: Mapping[str, list[str]]
    target: Target
    with_driver: "Recipe | None" = None
    prepare: Callable[[LaunchSettings], None] = lambda settings: None

    @property
    def arguments(self) -> dict[str, tuple[str, str]]:
        """Each has its default and its description."""
        own = self._used_arguments
        others = self.with_driver.arguments if self.with_driver else {}
        return own | {name: each for name, each in others.items() if name not in own}

    @property
    def _used_arguments(self) -> dict[str, tuple[str, str]]:
        return {
            **_COMMON,
            **self.own_arguments,
            **{
                name: ("", SETTINGS[node].rules()[name].description)
                for node, names in self.parameters.items()
                for name in names
            },
        }

    def check_typed(self, given: Mapping[str, str]) -> None:
        """Refuse an argument that would be ignored."""
        declared, chosen = self.arguments, self._chosen(given)
        if self.target is not Target.HARDWARE and "robot_ip" in given:
            raise ParameterError("a simulation takes no robot_ip; that is for hardware.launch.py")
        check_argument_names(given, declared)
        for name in sorted(declared.keys() - chosen._used_arguments.keys()):
            if given.get(name, declared[name][0]) != declared[name][0]:
                when = "with" if chosen is self else "without"
                raise ParameterError(f"{name} works only {when} the argument driver")

    def plan(self, given: Mapping[str, str], machine: Machine) -> tuple[Factory, list[Program]]:
        defaults = {name: default for name, (default, _) in self.arguments.items()}
        chosen = self._chosen(given)
        chosen.prepare(settings := LaunchSettings(defaults | dict(given), chosen.parameters))
        factory = Factory(settings, machine, chosen.target)
        return factory, chosen.make(factory)

    def _chosen(self, given: Mapping[str, str]) -> "Recipe":
        return self.with_driver if self.with_driver and given.get("driver") else self


def _simulation(factory: Factory) -> list[Program]:
    wants, arms, programs = factory.settings.wants, factory.scene.namespaces or [""], []
    if wants("simulator"):
        words = "the simulator has ended, and so does the launch"
        programs.append(factory.ours("sim_com_node", last_words=words))
    if wants("controller", "true"):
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
    bridge = bridge_programs(factory, fixed)
    if profile.manager:
        programs = driver_programs(factory, profile, bridge)
    else:
        words, shared = "the mock has ended, and so does the launch", [*_ROBOT, *_GRIPPER, "driver"]
        if find_joints(main.joints) != IDEAL:  # That only tells the bridge to ignore the friction.
            shared.append("joints")
        programs = [factory.ours("mock_driver", GRIPPER_FILE, shared=shared, last_words=words)]
        programs += bridge
    if settings.wants("state_publisher"):
        programs.append(factory.state_publisher())
    if settings.wants("controller"):
        programs.append(gentle_controller(factory))
    return programs + factory.optional_parts([""])


_OF_BOTH_SIMULATIONS = {
    "simulator": ("true", "Start sim_com_node."),
    "controller": ("", "Start controller_node. Empty: true, unless a driver has no bridge."),
    "driver": ("", "A profile, such as franka_ros2. That real driver then runs on panda-fci."),
}
_SCENE = ["model", "robot", "tool", "joints", "keyframe", "lockstep", "viewer"]
_CAMERAS = ["camera_width", "camera_height", "camera_rate", "camera_quality"]
_CONTROL_BOX = Recipe(
    control_box_programs,
    {
        **_OF_BOTH_SIMULATIONS,
        "controllers_yaml": ("", "Your ros2_control controllers. Empty: the driver's own file."),
        "activate": ("", "Controllers of that file to start at once, with commas between."),
        "bridge": ("false", "Let our bridge hold the driver's arm, so that Panda() works."),
    },
    {
        "fci_node": [*_SCENE, *_CAMERAS, *_PAYLOAD, "arm", "address", "patience", "protocol"],
        "bridge_node": _PAYLOAD,
    },
    Target.CONTROL_BOX,
    prepare=take_the_drivers_robot,
)
SIMULATION = Recipe(
    _simulation,
    _OF_BOTH_SIMULATIONS,
    {
        "sim_com_node": [
            *(*_SCENE, "real_time_factor", "gravity_compensation", "control_period"),
            *("integrator", "solver", "timestep", *_CAMERAS),
        ],
        "controller_node": _PAYLOAD,
    },
    Target.SIMULATOR,
    with_driver=_CONTROL_BOX,
)
HARDWARE = Recipe(
    _hardware,
    {
        "robot_ip": ("", "The address of the robot's control unit."),
        "use_fake_hardware": ("false", "Run the driver on ros2_control's mock hardware."),
    },
    {
        "bridge_node": [
            *(
                *_ROBOT,
                "joints",
                "driver",
                "state_timeout",
                "heartbeat_timeout",
                "gravity_compensation",
            ),
            *("command_timeout", "box_lower", "box_upper", "collision_force"),
            *("reflex_torques", "reflex_wrench", *_GRIPPER),
        ],
        "mock_driver": ["keyframe", "real_time_factor"],
    },
    Target.HARDWARE,
)
