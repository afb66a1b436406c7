"""The records that kernels work on.

A chain is an array of SEGMENT and an array of LIMIT. A search is one SEARCH, an array of VARIABLE
and the optimiser's matrices. It holds no other state, so it can stop after any iteration.
"""

import numpy as np

from panda_core.kernels import Array, Record, Records  # noqa: F401 - They go with the layouts.
from panda_core.kernels.formula import WIDTH

# Values of SEGMENT.motion.
FIXED, TURN, SLIDE = range(3)

# One for each moving joint from base to tip, then a FIXED one for the tip. Frames are turned so
# that every joint moves about or along its own z axis, and a tilt about x leads from one to the
# next, which takes far less arithmetic than any rotation would. A FIXED one may also come first.
SEGMENT = np.dtype(
    [
        ("position", "f8", (3,)),  # in the previous segment's frame
        ("tilt", "f8", (2,)),  # the sine and cosine of a turn about x
        ("turn", "f8", (2,)),  # those of one about z, which for a TURN is part of the offset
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
        ("posture", "f8"),  # the value to approach in the null space
        # The optimiser's line search.
        ("pinned", "?"),  # the gradient presses it against a limit
        ("origin", "f8"),
        ("direction", "f8"),
        ("origin_gradient", "f8"),
        ("gradient", "f8"),  # of the objective at q
    ],
    align=True,
)

SEARCH = np.dtype(
    [
        # Settings, which the caller writes.
        ("solver", "i8"),
        ("objective", "i8"),
        ("has_posture", "?"),
        ("first_random_state", "u8"),
        # The goal. Six-vectors are x, y, z and a rotation vector, in the target's frame.
        ("base", "f8", (4, 3)),  # frame of the chain's base in the target's frame
        ("slack", "f8", (6,)),  # the error that costs nothing
        ("needs_rates", "?"),  # the Jacobian must be that of the rotation vector itself
        ("epsilon", "f8"),
        # Progress.
        ("row", "u8"),  # of a batch
        ("status", "i8"),  # of the request's check, and then of the last iteration
        ("iterations", "i8"),
        ("optimising", "?"),  # it is the optimiser's turn
        ("turn_ends", "i8"),  # the iteration after which a restart passes the turn on
        ("warm", "?"),  # this attempt began at a seed that is close to the goal
        ("random_state", "u8"),
        ("stalls", "f8"),  # iterations since the cost last fell well below cost_to_beat
        ("cost_to_beat", "f8"),
        ("best_cost", "f8"),
        ("best_position_error", "f8"),
        ("best_rotation_error", "f8"),
        # The approach to a posture.
        ("settling", "?"),
        ("pull", "f8"),  # the share of the way to the posture that the next step tries
        ("posture_distance", "f8"),  # squared, of the best configuration
        ("distance", "f8"),  # while one is summed over the joints
        # The optimiser.
        ("has_hessian", "?"),
        ("origin_value", "f8"),
        ("step_length", "f8"),
        ("seed_weight", "f8"),
        ("shift", "f8", (6,)),  # the scaled Lagrange multipliers of the JOINT objective
        ("shifted", "f8", (6,)),  # what the residual, unweighted, would be if the error had them
        # Scratch space of one iteration.
        ("residual", "f8", (6,)),
        ("force", "f8", (6,)),
    ],
    align=True,
)


def _in_lanes(record: np.dtype[np.void], names: str) -> np.dtype[np.void]:
    """Some of a record's fields, once for each lane. Numbers have single precision."""
    fields = []
    for name in names.split():
        item, shape = record[name].base, record[name].shape
        fields.append(
            (name, {"f": "f4", "i": "f4", "b": "u1", "u": "u8"}[item.kind], (*shape, WIDTH))
        )
    return np.dtype(fields, align=True)


# What Newton's attempts need, for a row of a batch in each lane.
VARIABLE_LANES = _in_lanes(VARIABLE, "q seed best column next")
SEARCH_LANES = _in_lanes(
    SEARCH,
    "base slack shift shifted residual epsilon iterations stalls cost_to_beat "
    "random_state row warm needs_rates",
)
# Lanes would otherwise spend much of their time on rounding the chain.
SINGLE_SEGMENT = np.dtype(
    [
        (name, "f4", SEGMENT[name].shape)
        if SEGMENT[name].base.kind == "f"
        else (name, SEGMENT[name])
        for name in SEGMENT.names or ()
    ],
    align=True,
)

# Values of SEARCH.solver and SEARCH.objective, and the solve types.
BOTH, NEWTON, OPTIMISER = range(3)
SUM_SQ, L2, DUAL_QUAT, JOINT = range(4)
SPEED, DISTANCE, MANIP1, MANIP2 = range(4)

# What a search reports. SETTLING is a solution too, but one nearer to the posture may follow.
SOLVED, SETTLING, SEARCHING, BAD_POSE, BAD_SEED, BAD_BOUNDS = range(6)
Report = tuple[int, float, float, int]  # status, position error, rotation error, iterations

# Positions (m) and joint values beyond this leave too few digits for an exact answer.
MAX_MAGNITUDE = 1e6
WIDEST_RANGE = 50.0  # Radians or metres. Wider limits, such as ±999999, stand for none.
# How far RᵀR may be from the identity. A rotation printed with three decimals passes.
ROTATION_TOLERANCE = 2e-3
