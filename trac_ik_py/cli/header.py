"""What a table's header says: which column holds which part of a pose, and in what unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from trac_ik_py.cli.cells import ANGLES, LENGTHS
from trac_ik_py.errors import InputError

POSITION = ("x", "y", "z")
QUATERNION = ("qw", "qx", "qy", "qz")
RPY = ("roll", "pitch", "yaw")

ADVICE = (
    "name the columns x, y, z and either qx, qy, qz, qw (in any order) or roll, pitch, yaw, "
    "in the file or with --columns"
)

# Words that say whose pose it is, as in tcp_x or field.pose.position.x.
_OWNER = "(?:field|msg|pose|transform|target|goal|desired|tcp|tool|tip|ee|eef)*"
_POSITION_WORD = "(?:p|t|pos|position|point|trans|translation|coord|coordinate|location)?"
_QUATERNION_WORD = "(?:q|quat|quaternion|o|ori|orient|orientation|r|rot|rotation)"
_ANGLE_WORD = "(?:rpy|euler|angle|ori|orientation|rot|rotation)?"
_SPELLINGS = [
    (prefix, re.compile(f"{_OWNER}(?:{word}({part})|({part}){word}){_OWNER}"))
    for prefix, word, part in [
        ("", _POSITION_WORD, "[xyz]"),
        ("q", _QUATERNION_WORD, "[wxyz]"),
        ("q", "", "w"),
        ("", _ANGLE_WORD, "roll|pitch|yaw"),
    ]
]
_UNITS = "|".join(sorted({**LENGTHS, **ANGLES}, key=len, reverse=True))
_BRACKETED_UNIT = re.compile(r"(.*?)[(\[](?:in )?([^()\[\]]*)[)\]]")
_TRAILING_UNIT = re.compile(rf"(.+?)(?:[ _]in[ _])?({_UNITS})")


@dataclass(frozen=True)
class Column:
    """A column of pose values. `scale` turns them into m or rad, and is None without a unit."""

    index: int
    name: str
    scale: float | None


def is_header(cells: Sequence[str]) -> bool:
    """Whether a row names a position's three columns."""
    return set(POSITION) <= {_meaning(cell)[0] for cell in cells}


def with_units(names: Sequence[str], cells: Sequence[str]) -> list[str] | None:
    """If `cells` is a row of units below the header, return the names with those units added."""
    merged = []
    for name, cell in zip(names, chain(cells, repeat("")), strict=False):
        (part, own), unit = _meaning(name), cell.strip("()[]- ").lower()
        if part and unit:
            scale = units_of(part).get(unit)
            if scale is None or (own and units_of(part).get(own) != scale):
                return None
        merged.append(f"{name} ({unit})" if part and unit and not own else name)
    has_marks = any(cell for name, cell in zip(names, cells, strict=False) if _meaning(name)[0])
    return merged if has_marks else None


def units_of(part: str) -> dict[str, float]:
    """Return the units that a part of a pose may have."""
    return LENGTHS if part in POSITION else ANGLES if part in RPY else {}


def pose_columns(names: Sequence[str], position_only: bool) -> dict[str, Column]:
    """Return the columns of `POSITION`, then those of `QUATERNION` or `RPY` if there are any."""
    found: dict[str, Column] = {}
    for index, name in enumerate(names):
        part, unit = _meaning(name)
        if not part or (position_only and part not in POSITION):
            continue
        if part in found:
            raise InputError(f"'{found[part].name}' and '{name}' both mean {part}; {ADVICE}")
        if unit and part not in QUATERNION and unit not in units_of(part):
            allowed = "m, cm, mm, in" if part in POSITION else "rad, deg"
            raise InputError(f"column '{name}' has unit '{unit}'; allowed: {allowed}")
        found[part] = Column(index, name, units_of(part).get(unit))
    groups = [group for group in (POSITION, QUATERNION, RPY) if found.keys() & group]
    for group in groups or [POSITION]:
        _check_group(group, found)
    if groups[0] is not POSITION:
        _check_group(POSITION, found)
    if len(groups) == 3:
        raise InputError("there is both a quaternion and roll, pitch, yaw; keep one of them")
    return {part: found[part] for group in groups for part in group}


def _check_group(group: Sequence[str], found: dict[str, Column]) -> None:
    present = [found[part] for part in group if part in found]
    names = ", ".join(column.name for column in present)
    if missing := [part for part in group if part not in found]:
        beside = f" to go with {names}" if names else ""
        raise InputError(f"there is no column {', '.join(missing)}{beside}; {ADVICE}")
    if len({column.scale is None for column in present}) > 1:
        raise InputError(f"only some of the columns {names} have a unit; give one to each")


def _meaning(name: str) -> tuple[str, str]:
    """Return the part of a pose that a column's name stands for, and its unit; or empty strings."""
    name = name[:100].lower().strip()
    readings = [(name, "")]
    for pattern in _BRACKETED_UNIT, _TRAILING_UNIT:
        if match := pattern.fullmatch(name):
            readings.insert(0, (match[1], match[2].strip(" -")))
    for stem, unit in readings:
        letters = re.sub(r"[\W_]", "", stem)
        for prefix, spelling in _SPELLINGS:
            if match := spelling.fullmatch(letters):
                return prefix + (match[1] or match[2]), unit
    return "", ""
