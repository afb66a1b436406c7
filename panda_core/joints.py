"""The joints of a real arm, and the file that holds those of one's own. See docs/own-arm.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from panda_core.errors import ModelError, ParameterError
from panda_core.parameters import Parameters, parameter
from panda_core.robot import ROBOTS
from panda_core.spelling import nearest

IDEAL, IDENTIFIED = "ideal", "identified"
VERSION = 1
_LARGEST_FILE = 2**16  # Bytes.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # libyaml takes tabs after a colon.


@dataclass(frozen=True)
class JointParameters(Parameters):
    """The defaults are the `identified` joints.

    The first three are what a torque command meets, after the robot's own compensation.
    """

    dry_friction: tuple[float, ...] = parameter(
        (0.79, 0.73, 0.46, 1.09, 0.75, 0.60, 0.47), "N·m", limits=(0, 4)
    )
    damping: tuple[float, ...] = parameter(
        (1.33, 1.33, 1.33, 1.33, 0.88, 0.88, 0.88), "N·m·s/rad", limits=(0, 5)
    )
    armature: tuple[float, ...] = parameter(
        (0.21, 0.21, 0.21, 0.21, 0.10, 0.10, 0.10), "kg·m²", limits=(0.02, 1)
    )
    sensor_offset: tuple[float, ...] = parameter((0.0,) * 7, "N·m", limits=(-5, 5))
    sensor_friction: tuple[float, ...] = parameter(
        (0.27, 0.44, 0.32, 0.64, 0.42, 0.15, 0.28), "N·m", limits=(0, 2)
    )


def find_joints(joints: str | Path) -> str:
    """`IDEAL`, `IDENTIFIED` or a file's whole path."""
    if (word := str(joints).strip().lower()) in (IDEAL, IDENTIFIED):
        return word
    if not (path := Path(joints).expanduser()).is_file():
        raise ParameterError(
            f"joints must be {IDEAL}, {IDENTIFIED} or a file from panda-identify, not '{joints}'"
        )
    return str(path.resolve())


def read_joints(path: Path) -> tuple[JointParameters, str]:
    """With them comes the name of the robot that they were measured on, if the file has it."""
    try:
        fields = _fields(path)
        version, robot = fields.pop("version", None), _text(fields.pop("robot", "")).lower()
        if version not in (str(VERSION), f"{VERSION}.0"):
            found = "no version" if version is None else f"version {_text(version):.20}"
            raise ParameterError(f"it has {found}, and this release reads `version: {VERSION}`")
        if robot and robot not in ROBOTS:
            raise ParameterError(f"robot must be {' or '.join(ROBOTS)}, not {robot!r:.40}")
        fields.pop("uncertainty", None)
        if unknown := fields.keys() - JointParameters.rules().keys():
            word, known = min(unknown), [*JointParameters.rules(), "robot", "uncertainty"]
            raise ParameterError(f"there is no {word!r:.60}; the nearest is {nearest(word, known)}")
        return JointParameters.parsed({name: _text(value) for name, value in fields.items()}), robot
    except (ParameterError, OSError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())[:400]
        raise ModelError(f"cannot read the joints in {path}: {cause}") from None


def joints_text(joints: JointParameters, robot: str, uncertainty: Mapping[str, np.ndarray]) -> str:
    """The file's content. An uncertainty of NaN marks a value that has kept its default."""

    def row(values: tuple[float, ...] | np.ndarray) -> str:
        return f"[{', '.join('null' if np.isnan(each) else f'{each:.4f}' for each in values)}]"

    lines = [
        "# The joints of one arm, from panda-identify.",
        f"version: {VERSION}",
        f"robot: {robot}",
    ]
    for name, rule in JointParameters.rules().items():
        limits = "from {:g} to {:g}".format(*rule.limits or ())
        lines.append(f"{name}: {row(getattr(joints, name))}  # {rule.description}, {limits}")
    lines += ["# These are 95% bounds. With null, the value is the default.", "uncertainty:"]
    return "\n".join(
        [*lines, *(f"  {name}: {row(each)}" for name, each in uncertainty.items()), ""]
    )


def _fields(path: Path) -> dict[str, object]:
    """Numbers stay text, since YAML takes `5e-2` for text anyway, and `010` for eight."""
    if path.stat().st_size > _LARGEST_FILE:
        raise ParameterError(f"it is larger than the limit of {_LARGEST_FILE // 1024} kB")
    content = path.read_bytes()
    if max(map(content.count, (b"[", b"{", b"- ", b"? "))) > 500:  # libyaml would overflow.
        raise ParameterError("it has far more lists than seven joints need")
    if not isinstance(root := yaml.compose(content, _LOADER), yaml.MappingNode):
        raise ParameterError("it must hold `name: value` lines, as panda-identify writes them")
    fields: dict[str, object] = {}
    for key, node in root.value:
        name = _text(key.value).lower().replace("-", "_").replace(" ", "_")
        if name in fields:
            raise ParameterError(f"it has {name!r:.60} twice; keep one")
        fields[name] = node.value
    return fields


def _text(value: object) -> str:
    """A scalar, or a list of them, as it would be typed on one line."""
    if isinstance(value, str):
        return value
    if not (isinstance(value, list) and all(isinstance(each, yaml.ScalarNode) for each in value)):
        raise ParameterError("a name takes a list of seven numbers, with no further level")
    return f"[{', '.join(each.value for each in value)}]"
