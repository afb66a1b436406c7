"""The one place in which the arguments of `Panda`'s and `World`'s calls are checked."""

import functools
import inspect
import math
import os
import re
import reprlib
from collections.abc import Callable, Collection, Mapping
from ipaddress import IPv4Address
from typing import Any, TypedDict, TypeVar, cast

import numpy as np

from panda_control.motion.planner import as_waypoints, finite_array
from panda_control.settings import ContactSettings, ControllerSettings
from panda_core.cameras import QUALITIES, SIZES
from panda_core.collision.trees import MAX_POINTS
from panda_core.errors import ParameterError
from panda_core.parameters import Rule
from panda_core.spatial import numbers_in

Check = Callable[[str, Any], Any]  # It gets a name and a value, and gives the value to use.
F = TypeVar("F", bound=Callable[..., Any])
_SAMPLE, _FARTHEST_CLOUD = 1000, 100.0


class MoveOptions(TypedDict, total=False):
    speed: float | None
    touch: Collection[str]
    max_tilt: float | None
    collision_force: float | None
    replace: bool
    wait: bool
    timeout: float | None


def number(low: float, high: float, count: int = 0) -> Check:
    """With a `count`, it takes that many, and gives an array."""
    rule = Rule((0.0,) * count or 0.0, "", (low, high), (), live=False)
    return (lambda name, values: np.array(rule.checked(name, values))) if count else rule.checked


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def instance(*kinds: type, meaning: str) -> Check:
    def check(name: str, value: object) -> object:
        if not isinstance(value, kinds):
            raise ParameterError(f"{name} must be {meaning}, not {value!r:.80}")
        return value

    return check


def as_given(name: str, value: Any) -> Any:
    """For an argument that is checked where it is read."""
    return value


def address(name: str, value: Any) -> str:
    """The network would take an empty one, or a lone number, for some other machine's."""
    text = str(value).strip() if isinstance(value, str | IPv4Address) else ""
    if not re.fullmatch(r"\d+(\.\d+){3}|[\w.-]*[a-zA-Z][\w.-]*", text):
        raise ParameterError(
            f"{name} must be the robot's IPv4 address or host name, such as 172.16.0.2, "
            f"not {value!r:.80}"
        )
    return text


def _names(name: str, value: Any) -> tuple[str, ...]:
    is_many = np.iterable(value) and not isinstance(value, str | Mapping)
    names = tuple(value) if is_many else (value,)
    if not all(isinstance(each, str) for each in names):
        raise ParameterError(f"{name} must be a list of names, not {value!r:.80}")
    return names


def _threshold(name: str, force: Any) -> float:
    """Zero, as for the parameter of that name, and infinity both stand for none."""
    return force if _is_infinite(force) else number(0, 1000)(name, force) or math.inf


def _tilt(name: str, angle: Any) -> float:
    """A larger number than a half turn, rounded up, is most likely in degrees."""
    return angle if _is_infinite(angle) else number(0.01, 3.5)(f"{name}, in radians,", angle)


def _duration(name: str, seconds: Any) -> float:
    return seconds if _is_infinite(seconds) else number(0, math.inf)(name, seconds)


def _is_infinite(value: Any) -> bool:
    return isinstance(value, float) and value == math.inf


def _law(name: str, law: Any) -> Any:
    if not callable(law):
        raise ParameterError(f"{name} must be a function that takes a state, not {law!r:.80}")
    return law


def postures(name: str, value: Any) -> np.ndarray:
    """Seven angles, or rows of them."""
    rows = *numbers_in(value).shape[:1], 7
    return finite_array(value, "seven joint angles, or rows of seven", (7,), rows)


def _points(name: str, value: Any) -> np.ndarray:
    """A camera's driver may give them as (height, width, 3)."""
    points = value if isinstance(value, np.ndarray) else numbers_in(value)
    if points.dtype.kind not in "fiu" or points.ndim not in (2, 3) or points.shape[-1] != 3:
        is_array = isinstance(value, np.ndarray)
        given = f"{points.shape} of {points.dtype}" if is_array else reprlib.repr(value)
        raise ParameterError(f"{name} must be rows of x, y, z in metres, (n, 3), not {given}")
    if points.size > 3 * MAX_POINTS:
        raise ParameterError(f"a cloud has at most {MAX_POINTS:,} points; thin it out")
    points = points.reshape(-1, 3)
    sizes = np.abs(points[:: len(points) // _SAMPLE + 1].astype(float)).max(axis=1)
    if (sizes := sizes[np.isfinite(sizes)]).size and np.median(sizes) > _FARTHEST_CLOUD:
        raise ParameterError(
            f"most points are over {_FARTHEST_CLOUD:g} m away; give them in metres, not millimetres"
        )
    return points


def _pose(name: str, value: Any) -> np.ndarray:
    return finite_array(value, "a 4x4 pose or a point x, y, z", (4, 4), (3,))


SWITCH, TEXT = instance(bool, np.bool_, meaning="true or false"), instance(str, meaning="text")
PATH = instance(str, os.PathLike, meaning="a file's name")
SPEED, SIDE = number(0.01, 1), Rule(0, "", SIZES, (), live=False).checked
FOR_EACH_JOINT = optional(number(0, math.inf, 7))
GAINS = {name: rule.checked for name, rule in ControllerSettings.rules().items() if rule.live}
# By the name of the argument, unless a call has a check of its own.
CHECKS: dict[str, Check] = {
    **dict.fromkeys(("wait", "enabled", "allow_empty", "fixed", "stepped"), SWITCH),
    **dict.fromkeys(("replace", "linear", "moving"), SWITCH),
    **dict.fromkeys(("namespace", "arm", "name"), TEXT),
    **dict.fromkeys(("scene", "video", "record"), optional(PATH)),
    **dict.fromkeys(("pose", "via"), _pose),
    **dict.fromkeys(("goal", "waypoints"), lambda name, value: as_waypoints(value)),
    **dict.fromkeys(("stiffness", "wrench"), optional(number(-math.inf, math.inf, 6))),
    **dict.fromkeys(("cartesian_stiffness", "cartesian_damping"), optional(number(0, math.inf, 6))),
    **dict.fromkeys(("mass", "payload_mass"), ContactSettings.rules()["payload_mass"].checked),
    "q": lambda name, value: finite_array(value, "seven joint angles", (7,)),
    "displacement": lambda name, value: finite_array(value, "a displacement x, y, z", (3,)),
    "center": optional(GAINS["payload_center"]),
    "collision_force": optional(_threshold),
    "dq": number(-100, 100, 7),
    "duration": optional(_duration),
    "law": _law,
    "max_tilt": optional(_tilt),
    "mode": GAINS["mode"],
    "model": PATH,
    "points": optional(_points),
    "position": number(-math.inf, math.inf),
    "seconds": number(0, math.inf),
    "speed": optional(SPEED),
    "timeout": optional(number(0, 1e9)),
    "quality": optional(Rule("", "", None, QUALITIES, live=False).checked),
    **dict.fromkeys(("touch", "hidden"), _names),
    "twist": number(-100, 100, 6),
    "velocity": number(1e-3, 0.1),
    "width": optional(number(0, math.inf)),
}
MOVE_OPTIONS = {name: CHECKS[name] for name in MoveOptions.__annotations__}


def checked(further: Mapping[str, Check] | None = None, /, **own: Check) -> Callable[[F], F]:
    """Decorate a method, so that it gets only checked values. `further` is for its `**keywords`.

    An argument that has no check fails as the method is defined.
    """

    def decorate(method: F) -> F:
        parameters = list(inspect.signature(method).parameters.values())[1:]
        names = [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]
        checks = {name: own.get(name) or CHECKS[name] for name in names} | dict(further or {})

        @functools.wraps(method)
        def call(self: object, *values: Any, **keywords: Any) -> Any:
            if unknown := keywords.keys() - checks.keys():
                raise ParameterError(f"there is no {min(unknown)}; choose from {', '.join(checks)}")
            first = [checks[name](name, each) for name, each in zip(names, values, strict=False)]
            keywords = {name: checks[name](name, each) for name, each in keywords.items()}
            if keywords.get("timeout") is not None and not keywords.get("wait", True):
                raise ParameterError("with wait=False, give the timeout to the motion's wait()")
            return method(self, *first, *values[len(names) :], **keywords)

        return cast(F, call)

    return decorate
