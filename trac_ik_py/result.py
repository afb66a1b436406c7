"""What a solve returns."""

from dataclasses import dataclass
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from trac_ik_py.kernels.layout import Array


class Reason(str, Enum):
    """Why a search ended. Each member equals its text."""

    SOLVED = "solved"
    BEYOND_REACH = "beyond reach"
    OUT_OF_TIME = "out of time"
    IN_COLLISION = "in collision"  # `is_valid` rejected every solution that was found
    STEP_TOO_LARGE = "step too large"  # a path's pose has a solution, but not within `max_step`
    SEARCHING = "searching"  # a stepped search has neither a solution nor run out of time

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


@dataclass(slots=True, eq=False)
class BatchResult:
    """The fields of `Result` as arrays, with one row for each pose. `reason` holds strings."""

    success: NDArray[np.bool_]
    q: Array
    reason: NDArray[np.str_]
    position_error: Array
    rotation_error: Array
    iterations: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.success)

    def __bool__(self) -> bool:
        return bool(self.success.all())


@dataclass(slots=True, eq=False)
class PathResult:
    """The outcome of following a path. It is true if every pose was reached.

    Attributes:
        success: Whether every pose was reached.
        q: One row for each pose before the break.
        broke_at: The index of the first pose that was not reached, or None.
        reason: Why it was not.
    """

    success: bool
    q: Array
    broke_at: int | None
    reason: Reason

    def __bool__(self) -> bool:
        return self.success
