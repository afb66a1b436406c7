"""The records that kernels work on.

A chain is an array of SEGMENT and an array of LIMIT. A search is one SEARCH and an array of
VARIABLE, and holds no other state, so it can stop after any iteration and go on later.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
# Inside a kernel a record's fields are attributes, which NumPy's own types cannot express.
Record = Any
Records = Any

# Values of SEGMENT.motion.
FIXED, TURN, SLIDE = range(3)

# One for each moving joint from base to tip, then a FIXED one for the tip. Frames are turned so
# that every joint moves about or along its own z axis.
SEGMENT = np.dtype(
    [
        ("origin", "f8", (4, 4)),  # pose in the previous segment's frame, before the motion
        ("motion", "i8"),
        ("variable", "u8"),  # the joint is at multiplier * q[variable] + offset
        ("multiplier", "f8"),
        ("offset", "f8"),
    ],
    align=True,
)

# One for each independent joint.
LIMIT = np.dtype(
    [
        ("lower", "f8"),
        ("upper", "f8"),
        ("periodic", "?"),  # a whole turn changes no pose
    ],
    align=True,
)

# One for each independent joint.
VARIABLE = np.dtype(
    [
        ("q", "f8"),
        ("seed", "f8"),
        ("best", "f8"),
        ("column", "f8", (6,)),  # of the Jacobian at q: linear, then angular
        ("next", "f8"),  # where the step in progress takes q
        ("pinned", "?"),  # the step in progress has run it into a limit
    ],
    align=True,
)

SEARCH = np.dtype(
    [
        # The goal. Six-vectors are x, y, z and a rotation vector, in the target's frame.
        ("base", "f8", (4, 4)),  # pose of the chain's base in the target's frame
        ("slack", "f8", (6,)),  # the error that costs nothing
        ("has_slack", "?"),
        ("epsilon", "f8"),
        # Progress.
        ("solved", "?"),
        ("iterations", "i8"),
        ("restarts", "i8"),
        ("random_state", "u8"),
        ("stalls", "i8"),  # iterations since the cost last fell well below cost_to_beat
        ("cost_to_beat", "f8"),
        ("best_cost", "f8"),
        ("best_position_error", "f8"),
        ("best_rotation_error", "f8"),
        # Scratch space of one iteration.
        ("residual", "f8", (6,)),
        ("normal", "f8", (6, 6)),
        ("factor", "f8", (6, 6)),
        ("force", "f8", (6,)),
    ],
    align=True,
)

# What a search reports.
SOLVED, SEARCHING, BAD_POSE, BAD_SEED, BAD_BOUNDS = range(5)

# Positions (m) and joint values beyond this leave too few digits for an exact answer.
MAX_MAGNITUDE = 1e6
# How far RᵀR may be from the identity. A rotation printed with three decimals passes.
ROTATION_TOLERANCE = 2e-3
