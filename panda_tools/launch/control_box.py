"""The simulation with a real driver on top of the virtual control box."""

import re
import uuid
from pathlib import Path

import yaml

from panda_bridge.driver.profiles import EFFORT_CONTROLLER, Profile, bundled_profiles, load_profile
from panda_bridge.virtual.fci.real_robots import require_no_real_robot
from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_core.errors import ParameterError
from panda_tools.launch.addresses import is_loopback, require_local, require_simulated_hardware
from panda_tools.launch.bridge import bridge_programs, gentle_controller
from panda_tools.launch.controllers_file import ARGUMENT, ControllersFile
from panda_tools.launch.drivers import Driver
from panda_tools.launch.programs import Factory, Program, kept_file
from panda_tools.launch.settings import LaunchSettings

_READY = "panda-fci: ready at"
_SCENE = "model", "robot", "tool", "arm", "joints"
# Without a real-time kernel, any of the programs may be held up for this long.
_PATIENT = {"state_timeout": 0.5, "heartbeat_timeout": 0.5, "command_timeout": 0.2}


def take_the_drivers_robot(settings: LaunchSettings) -> None:
    """Unless the user has chosen one."""
    if (robot := load_profile(settings.given["driver"]).robot) and (
        settings.main_settings().robot == "model"
    ):
        settings.arguments["fci_node"]["robot"] = robot.lower()


def control_box_programs(factory: Factory) -> list[Program]:
    settings, box = factory.settings, factory.settings.main_settings()
    profile = load_profile(name := settings.given["driver"])
    has_bridge = settings.wants("bridge") or settings.wants("controller", "false")
    _require_confined(settings, profile)
    _require_consistent(settings, has_bridge)
    driver = Driver(factory, profile, box.address)
    require_simulated_hardware(f"the description {profile.description}", driver.urdf, box.address)
    own = _controllers_file(factory, profile)
    files = [own.path] if own else []
    if has_bridge:  # It counts on our controllers' gains.
        files.append(kept_file(driver.our_controllers(), ".yaml"))
    else:
        files.insert(0, _managers_basics(driver))

    # On a topic with a known name, the manager could find the description of a real robot.
    topic = f"franka/robot_description_{uuid.uuid4().hex[:8]}"
    # Controllers ask the node of this name for the driver's description.
    programs = driver.manager(files, topic, "robot_state_publisher")
    if has_bridge:
        fixed = {each: getattr(box, each) for each in _SCENE} | {"driver": name}
        programs += driver.for_bridge(bridge_programs(factory, fixed, _PATIENT))
    else:
        programs += driver.own_hand() + _activation(settings, driver, own)
        factory.notices.append("the arm is left to your controllers; for Panda(), add bridge:=true")

    # Until the box has its ports, something else could answer there.
    words = "the control box has ended, and so does the launch"
    fixed = {"bridged": has_bridge}
    programs = [
        factory.ours("fci_node", fixed=fixed, last_words=words, ready=_READY, then=programs)
    ]
    if settings.wants("state_publisher"):
        programs.append(factory.state_publisher("scene_state_publisher"))
    if has_bridge and settings.wants("controller", "true"):
        programs.append(gentle_controller(factory))
    return programs + factory.optional_parts([""] if has_bridge else [])


def _require_confined(settings: LaunchSettings, profile: Profile) -> None:
    """Refuse each setting through which a command could get to a real robot."""
    if not profile.manager:
        raise ParameterError("this profile has no driver to start; hardware.launch.py has the mock")
    managers = {load_profile(name).manager for name in bundled_profiles()} - {""}
    if profile.manager not in managers:
        raise ParameterError(
            f"the manager {profile.manager} could connect to a real robot by itself; "
            f"a simulation starts only {' or '.join(sorted(managers))}"
        )
    _require_local_tree("manager_parameters", profile.manager_parameters)
    if not is_loopback(address := settings.main_settings().address) or ":" in address:
        raise ParameterError(f"address must be one of loopback, such as 127.0.0.2, not '{address}'")
    if settings.wants("network"):
        raise ParameterError("with a driver, network:=true would let commands reach a real robot")
    if settings.values("bridge_node").get("gripper_action"):
        raise ParameterError("gripper_action would drive a real gripper; leave it out here")
    require_no_real_robot()


def _require_local_tree(name: str, value: object) -> None:
    if isinstance(value, dict):
        for key, below in value.items():
            _require_local_tree(f"{name}.{key}", below)
    elif name.endswith(".params_file"):
        raise ParameterError(f"the profile: {name} belongs in {ARGUMENT}")
    else:
        require_local("the profile", name, str(value))


def _require_consistent(settings: LaunchSettings, has_bridge: bool) -> None:
    if not settings.wants("simulator"):
        raise ParameterError("a driver needs the simulator; leave out simulator:=false")
    if has_bridge and settings.given["activate"]:
        raise ParameterError(
            "the bridge takes the arm when it starts; leave out activate, and switch afterwards"
        )
    for switch in "moveit", "servo":
        if settings.wants(switch) and not has_bridge:
            raise ParameterError(f"{switch} moves the arm through our bridge; add bridge:=true")


def _controllers_file(factory: Factory, profile: Profile) -> ControllersFile | None:
    """The user's, or else the driver's own if it has one."""
    namespace = factory.settings.whole_namespace
    if given := factory.settings.given[ARGUMENT]:
        return ControllersFile(Path(given).expanduser().absolute(), namespace)
    package, _, file = profile.controllers.partition("/")
    share = factory.machine.find(package)
    try:
        return ControllersFile(share / file, namespace) if share and file else None
    except ParameterError as error:
        factory.notices.append(f"the driver's own controllers are left out: {error}")
        return None


def _managers_basics(driver: Driver) -> Path:
    """The rate and the broadcasters of our file, for one of the user's that lacks them."""
    section = yaml.safe_load(driver.our_controllers())[name := "/**/controller_manager"]
    for controller in HOLDING_CONTROLLER, EFFORT_CONTROLLER:
        del section["ros__parameters"][controller]
    return kept_file(yaml.safe_dump({name: section}), ".yaml")


def _activation(
    settings: LaunchSettings, driver: Driver, own: ControllersFile | None
) -> list[Program]:
    if not (names := re.findall(r"""[^\s,\[\]'"]+""", settings.given["activate"])):
        return []
    if not own:
        raise ParameterError(f"activate needs the file of those controllers; give {ARGUMENT}")
    for name in names:
        own.require(name)
    return [driver.spawner(*names)]
