"""What sets one driver apart from another, from a file in config/."""

import dataclasses
import importlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_core.errors import ParameterError
from panda_core.parameters import Rule
from panda_core.paths import CONFIG_DIR
from panda_core.robot import ARM_JOINTS, PANDA

STATE_TOPIC = "franka/joint_states"
FINGER_TOPIC = "panda_gripper/joint_states"
# The bridge serves the gripper action, so the launch moves the driver's own to this name.
DRIVER_GRIPPER_ACTION = "panda_gripper/driver_action"
EFFORT_CONTROLLER = "panda_effort_controller"
DRIVER_TRAJECTORY_ACTION = f"{HOLDING_CONTROLLER}/follow_joint_trajectory"
SWITCH_SERVICE = "controller_manager/switch_controller"
LIST_SERVICE = "controller_manager/list_controllers"
GRIPPER_FILE = CONFIG_DIR / "franka_gripper.yaml"
_LARGEST_FILE = 2**16
# Those of franka_ros2 name no arm, such as `vx/cartesian_velocity` and `0/cartesian_pose_command`.
_CARTESIAN_INTERFACE = re.compile(r"(\d+|[vw][xyz])/cartesian_")


@dataclasses.dataclass(frozen=True)
class Endpoint:
    """A topic, service or action. `type` is such as `franka_msgs/srv/SetLoad`."""

    name: str
    type: str
    field: str = ""
    request: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def is_service(self) -> bool:
        return "/srv/" in self.type

    def with_value(self, value: object) -> dict[str, Any]:
        """The fields of a request that has `value` in `field`, which may be a dotted path."""
        first, *inner = self.field.split(".")
        for name in reversed(inner):
            value = {name: value}
        return {first: value}

    def message(self, **fields: object) -> Any:
        """A service's request or an action's goal, with `request` and then `fields` filled in."""
        empty = self.interface().Request() if self.is_service else self.interface().Goal()
        try:
            return filled(empty, self.request | fields)
        except (AttributeError, TypeError, ValueError, ParameterError) as error:
            raise ParameterError(f"the request for {self.name} cannot be made: {error}") from None

    def interface(self) -> Any:
        """None if its package is not installed."""
        module, _, name = self.type.replace("/", ".").rpartition(".")
        try:
            return getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError, ValueError):
            return None


@dataclasses.dataclass(frozen=True)
class Profile:
    """config/driver_lcas.yaml says what each field means."""

    joint_prefix: str
    robot_mode: Endpoint
    set_load: Endpoint
    recovery: tuple[Endpoint, ...]
    homing: Endpoint = dataclasses.field(
        default_factory=lambda: Endpoint("panda_gripper/homing", "franka_msgs/action/Homing")
    )
    hand_move: Endpoint = dataclasses.field(
        default_factory=lambda: Endpoint(
            "panda_gripper/move", "franka_msgs/action/Move", "width", {"speed": 0.1}
        )
    )
    set_thresholds: Endpoint | None = None
    robot: str = ""
    silent_after_faults: bool = False
    description: str = ""
    xacro_arguments: dict[str, Any] = dataclasses.field(default_factory=dict)
    manager: str = ""
    manager_parameters: dict[str, Any] = dataclasses.field(default_factory=dict)
    controllers: str = "franka_bringup/config/controllers.yaml"
    hand_node: str = "panda_gripper"

    def renamed(self, name: str) -> str:
        """The driver's name for one of our joints."""
        return self.joint_prefix + name.removeprefix(PANDA.prefix)

    def require_robot(self, name: str) -> None:
        """Another robot's limits and masses must not stand for this one's."""
        if self.robot and self.robot.lower() != name:
            raise ParameterError(
                f"this driver is for the robot {self.robot}, but the scene has {name}; "
                f"give robot:={self.robot}, or another driver"
            )

    @property
    def joints(self) -> list[str]:
        return [self.renamed(name) for name in ARM_JOINTS]

    def claimants(self, claims: Mapping[str, Sequence[str]]) -> list[str]:
        """The controllers that command this arm, of those whose claimed interfaces are given.

        That includes any that is chained in front of one, as the manager ends only a whole chain.
        """
        own = [f"{joint}/" for joint in self.joints] + [f"{self.joint_prefix}ee_cartesian_"]
        found: list[str] = []
        while more := [
            name
            for name, interfaces in claims.items()
            if name not in found
            and any(
                at.startswith(tuple(own)) or _CARTESIAN_INTERFACE.match(at) for at in interfaces
            )
        ]:
            found += more
            own += [f"{name}/" for name in more]
        return found


def filled(message: Any, fields: Mapping[str, Any]) -> Any:
    """`message`, with values from nested dictionaries, each in the type of its field.

    ROS does not check types. It would send a whole number in a field for decimals as about zero.
    """
    for name, value in fields.items():
        present = getattr(message, name)
        if isinstance(value, Mapping):
            value = filled(present, value)
        elif type(present) in (bool, int, float, str):
            value = Rule(present, "", None, (), False).parsed(name, str(value))
        setattr(message, name, value)
    return message


def load_profile(driver: str) -> Profile:
    try:
        fields = _read(driver)
        if base := fields.pop("like", ""):
            fields = _read(base) | fields
        fields["recovery"] = tuple(Endpoint(**step) for step in fields["recovery"])
        optional = filter(fields.get, ["homing", "hand_move", "set_thresholds"])
        for name in ["robot_mode", "set_load", *optional]:
            fields[name] = Endpoint(**fields[name])
        if bool(fields.get("description")) != bool(fields.get("manager")):
            raise TypeError("a real driver needs both description and manager")
        return Profile(**fields)
    except (KeyError, TypeError, OSError, RecursionError, yaml.YAMLError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise ParameterError(f"the driver profile '{driver}' cannot be used: {cause}") from None


def bundled_profiles() -> dict[str, Path]:
    return {path.stem.removeprefix("driver_"): path for path in CONFIG_DIR.glob("driver_*.yaml")}


def _read(driver: str) -> dict[str, Any]:
    bundled = bundled_profiles()
    path = bundled.get(str(driver).lower(), Path(driver).expanduser())
    if not path.is_file():
        raise ParameterError(
            f"driver must be one of {', '.join(sorted(bundled))}, or a file, not '{driver}'"
        )
    if path.stat().st_size > _LARGEST_FILE:
        raise ParameterError(f"{path} is larger than the limit of {_LARGEST_FILE // 1024} kB")
    if not isinstance(fields := yaml.safe_load(path.read_bytes()), dict):
        raise ParameterError(f"{path} must hold `name: value` lines, as driver_lcas.yaml does")
    return fields
