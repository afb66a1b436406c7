"""What a solve returns."""

from dataclasses import dataclass
from enum import Enum

from trac_ik_py.kernels.layout import Array


class Reason(str, Enum):
    """Why a search ended. Each member equals its text."""

    SOLVED = "solved"
    BEYOND_REACH = "beyond reach"
    OUT_OF_TIME = "out of time"

    def __str__(self) -> str:
        return str(self.value)


@dataclass(slots=True, eq=False)
class Result:
    """The outcome of a solve. It is true if the solve succeeded.

    Attributes:
        success: Whether `q` puts the tip within the tolerance.
        q: The solution, or else the closest configuration found. Always inside the limits.
        reason: Why the search ended.
        position_error: Distance from the tip at `q` to the target (m), free axes included.
        rotation_error: Angle between the tip at `q` and the target (rad), free axes included.
        iterations: Configurations tried, over all restarts.
    """

    success: bool
    q: Array
    reason: Reason
    position_error: float
    rotation_error: float
    iterations: int

    def __bool__(self) -> bool:
        return self.success
