"""How a command names the state that it answers: the stamp, as seconds with a decimal point."""

import re

WITH_GRAVITY = "with_gravity"  # A second label, on a command that is the whole motor torque.
_STAMP = re.compile(r"([0-9]{1,10})\.([0-9]{1,20})")


def label_for(sec: int, nanosec: int) -> str:
    """The text for `layout.dim[0].label`."""
    return f"{sec}.{nanosec:09d}"


def answered_time_ns(label: str) -> int | None:
    """The stamp that `label` names, or None for any other label."""
    if not (match := _STAMP.fullmatch(label)):
        return None
    seconds, fraction = match.groups()
    return int(seconds) * 10**9 + (int(fraction[:10].ljust(10, "0")) + 5) // 10
