"""What no arm can report, and so no controller or filter may compute with."""

import numpy as np

from panda_core.errors import CommandError

_QUANTITIES = "position", "velocity", "effort"
# Far above what the simulated arm reaches under its whole torque.
_LARGEST = np.array([[100.0], [1000.0], [10_000.0]])


def require_plausible(joints: np.ndarray) -> None:
    """Raise a CommandError unless `joints`, (3, n), could be positions, velocities and efforts."""
    plausible = np.abs(joints) <= _LARGEST
    if np.count_nonzero(plausible) < plausible.size:
        row, joint = np.argwhere(~plausible)[0]
        raise CommandError(
            f"a joint's {_QUANTITIES[row]} is given as {joints[row, joint]:g}; "
            f"it must be finite and within ±{_LARGEST[row, 0]:g}"
        )
