"""Numbers and units, as people write them in a table."""

import math
import re
from collections.abc import Collection

from trac_ik_py.errors import InputError

LENGTHS = {
    **dict.fromkeys(["m", "meter", "meters", "metre", "metres"], 1.0),
    **dict.fromkeys(["cm", "centimeters", "centimetres"], 0.01),
    **dict.fromkeys(["mm", "millimeter", "millimeters", "millimetre", "millimetres"], 0.001),
    **dict.fromkeys(["in", "inch", "inches"], 0.0254),
}
ANGLES = {
    **dict.fromkeys(["rad", "rads", "radian", "radians"], 1.0),
    **dict.fromkeys(["deg", "degs", "degree", "degrees", "°", "º"], math.pi / 180),
}

_NUMBER = re.compile(r"([+-]?)([0-9.,]*[0-9][.,]?)(e[+-]?[0-9]+)?\s*([a-z°º]*)")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}(?:\1[0-9]{3})*(?!\1)[.,][0-9]+")
_COULD_BE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_THOUSANDS_SPACE = re.compile(r"(?<=[0-9])[\u00a0\u202f'’](?=[0-9]{3}(?![0-9]))")
_MAX_LENGTH = 100


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, with or without a unit."""
    return _split(cell) is not None


def decimal_mark(cell: str) -> str:
    """Return the decimal mark that a cell proves to be in use, or an empty string."""
    parts = _split(cell)
    if parts is None or _COULD_BE_THOUSANDS.fullmatch(parts[1]):
        return ""
    return parts[1].rstrip("0123456789")[-1:]


def read_number(cell: str, marks: Collection[str]) -> tuple[float, str]:
    """Return a cell's finite value and its unit, if any. `marks` are the file's decimal marks."""
    parts = _split(cell)
    if parts is None:
        raise InputError(f"is {cell[:40]!r}, not a number" if cell else "is empty")
    sign, digits, exponent, unit = parts
    if not exponent and _COULD_BE_THOUSANDS.fullmatch(digits):
        if set(marks) != {digits[-4]}:
            raise InputError(
                f"is {cell!r}, where '{digits[-4]}' may mark decimals or thousands; "
                "use one decimal mark throughout, and no thousands separators"
            )
    elif grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[1], "")
    try:
        value = float(sign + digits.replace(",", ".") + exponent)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"is {cell[:40]!r}, not a number")
    return value, unit


def _split(cell: str) -> tuple[str, ...] | None:
    if len(cell) > _MAX_LENGTH:
        return None
    match = _NUMBER.fullmatch(_THOUSANDS_SPACE.sub("", cell.lower().replace("−", "-")))
    return match.groups("") if match else None
