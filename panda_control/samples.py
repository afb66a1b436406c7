"""What the controller or the bridge knows of an arm at one instant."""

import math
from typing import NamedTuple

import numpy as np

_UNKNOWN = np.full(7, math.nan)
COMMAND = slice(18, 25)  # Its columns.
_JOINTS = COMMAND.stop  # The column at which they start.


class Sample(NamedTuple):
    """Nothing changes these arrays. The joints' three have the seven, and then any fingers.

    `external` is the estimate of the world's torques, (7,), or None while there is none. `tare`
    is the wrench that counts as zero, and `payload` is a mass and its centre's x, y and z.
    `command` is what a robot that is driven directly last received on top of gravity, or NaN.
    """

    time: float
    payload: tuple[float, ...]
    tare: np.ndarray
    external: np.ndarray | None
    position: np.ndarray
    velocity: np.ndarray
    effort: np.ndarray
    command: np.ndarray = _UNKNOWN

    def as_row(self) -> np.ndarray:
        """All its numbers, as a message or a log holds them."""
        external = _UNKNOWN if self.external is None else self.external
        first = (self.time, *self.payload), self.tare, external, self.command
        return np.concatenate((*first, self.position, self.velocity, self.effort))

    @classmethod
    def from_row(cls, row: np.ndarray) -> "Sample":
        time, *payload = row[:5].tolist()
        external = None if math.isnan(row[11]) else row[11:18]
        q, dq, effort = row[_JOINTS:].reshape(3, -1)
        return cls(time, tuple(payload), row[5:11], external, q, dq, effort, row[COMMAND])


def row_width(joints: int) -> int:
    return _JOINTS + 3 * joints


def joints_in(rows: np.ndarray) -> np.ndarray:
    """The positions, velocities and efforts of many samples' rows, (3, n, joints)."""
    return rows[:, _JOINTS:].reshape(len(rows), 3, -1).swapaxes(0, 1)
