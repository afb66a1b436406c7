"""How `distance`, `manip1` and `manip2` score solutions. Higher is better."""

import math

from panda_core.kernels.jit import entry_point, kernel
from panda_core.kernels.spatial import IDENTITY
from trac_ik_py.kernels.kinematics import forward
from trac_ik_py.kernels.layout import (
    DISTANCE,
    MANIP1,
    SEARCHING,
    WIDEST_RANGE,
    Array,
    Record,
    Records,
    Report,
)
from trac_ik_py.kernels.limits import turn_towards
from trac_ik_py.kernels.search import advance

MAX_SWEEPS = 30


@kernel
def orthogonalise(variables: Records, a: int, b: int) -> bool:
    """Rotate two rows of the Jacobian until they are orthogonal. Tell whether they already were."""
    aa = bb = ab = 0.0
    for variable in variables:
        aa += variable.column[a] * variable.column[a]
        bb += variable.column[b] * variable.column[b]
        ab += variable.column[a] * variable.column[b]
    if ab * ab <= 1e-20 * aa * bb or min(aa, bb) < 1e-30:
        return True
    ratio = (bb - aa) / (2.0 * ab)
    tan = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(1.0 + ratio * ratio))
    cos = 1.0 / math.sqrt(1.0 + tan * tan)
    for variable in variables:
        x, y = variable.column[a], variable.column[b]
        variable.column[a], variable.column[b] = cos * (x - tan * y), cos * (y + tan * x)
    return False


@kernel
def singular_values(variables: Records, values: Array) -> None:
    """Write the Jacobian's six singular values, largest first, by one-sided Jacobi rotations."""
    for _ in range(MAX_SWEEPS):
        orthogonal = True
        for a in range(6):
            for b in range(a):
                orthogonal &= orthogonalise(variables, a, b)
        if orthogonal:
            break
    for row in range(6):
        square = 0.0
        for variable in variables:
            square += variable.column[row] * variable.column[row]
        values[row] = math.sqrt(square)
        for i in range(row, 0, -1):
            if values[i] > values[i - 1]:
                values[i], values[i - 1] = values[i - 1], values[i]


@kernel
def is_limited(limit: Record) -> bool:
    """Tell whether a joint has a finite range."""
    return bool(0.0 < limit.upper - limit.lower <= WIDEST_RANGE)


@kernel
def limit_penalty(q: Array, limits: Records) -> float:
    """Return a factor that falls to zero as any joint nears a limit."""
    product = 1.0
    for i in range(len(q)):
        lower, upper = limits[i].lower, limits[i].upper
        if is_limited(limits[i]):
            product *= (q[i] - lower) * (upper - q[i]) / ((upper - lower) * (upper - lower))
    return -math.expm1(-product)


@kernel
def manipulability(
    segments: Records, search: Record, variables: Records, q: Array, solve_type: int
) -> float:
    """Return the product of the singular values at q, or the smallest over the largest."""
    for i in range(len(q)):
        variables[i].next, variables[i].q = variables[i].q, q[i]
    forward(segments, variables, IDENTITY, 1.0)
    for variable in variables:
        variable.q = variable.next
    values, count = search.force, min(len(q), 6)
    singular_values(variables, values)
    if solve_type != MANIP1:
        return float(values[count - 1] / values[0]) if values[0] > 0.0 else 0.0
    product = 1.0
    for i in range(count):
        product *= values[i]
    return product


@kernel
def closeness(variables: Records, q: Array) -> float:
    """Return minus the squared distance from the seed."""
    total = 0.0
    for i in range(len(q)):
        total -= (q[i] - variables[i].seed) * (q[i] - variables[i].seed)
    return total


@kernel
def turn_from_limits(q: Array, limits: Records, own_limits: Records) -> None:
    """Of the whole turns that give the same pose, take those with the least penalty."""
    for i in range(len(q)):
        if is_limited(own_limits[i]):
            q[i] = turn_towards(q[i], 0.5 * (own_limits[i].lower + own_limits[i].upper), limits[i])


@entry_point
def improve(
    segments: Records,
    limits: Records,
    state: Records,
    variables: Records,
    matrices: Array | None,
    q: Array,
    pose: Array,
    bounds: Array,
    own_limits: Records,
    solve_type: int,
    score_to_beat: float,
    count: int,
) -> tuple[Report, float]:
    """Resume a search as `advance` does, but pass over solutions that do not beat a score.

    `own_limits` are the chain's, which the penalty refers to even if `limits` are narrower.
    """
    search = state[0]
    end = search.iterations + count
    is_new = count < 0  # False, but as a literal it would compile `advance` a second time.
    while True:
        left = end - search.iterations
        report = advance(
            segments, limits, state, variables, matrices, q, pose, bounds, 0.0, is_new, left
        )
        if report[0] == SEARCHING:
            return report, -math.inf
        if solve_type == DISTANCE:
            score = closeness(variables, q)
        else:
            turn_from_limits(q, limits, own_limits)
            score = manipulability(segments, search, variables, q, solve_type)
            score *= limit_penalty(q, own_limits)
        if score > score_to_beat:
            return report, score
