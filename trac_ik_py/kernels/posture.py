"""Settling: from a solution, along the null space, towards a preferred posture.

A pull towards the posture is added to a Newton step, which cancels whatever part of it would move
the tip. Plain steps then restore the pose. A result that is no nearer is undone.
"""

from panda_core.kernels.jit import kernel
from trac_ik_py.kernels.layout import Record, Records
from trac_ik_py.kernels.limits import turn_towards

MAX_CORRECTIONS = 5  # Newton steps after a pull
MIN_PULL = 0.01
MIN_GAIN = 1e-7  # in squared distance


@kernel
def way_to_posture(variable: Record, limit: Record) -> float:
    """Return the shortest motion that takes a joint to its posture."""
    return float(turn_towards(variable.posture, variable.q, limit) - variable.q)


@kernel
def posture_distance(variables: Records, limits: Records) -> float:
    """Return the squared distance from q to the posture."""
    total = 0.0
    for i in range(len(variables)):
        way = way_to_posture(variables[i], limits[i])
        total += way * way
    return total


@kernel
def pull(search: Record, variables: Records, limits: Records) -> None:
    """Move q towards the posture, and add the predicted effect to the residual."""
    search.stalls = 0
    for i in range(len(variables)):
        variable = variables[i]
        step = search.pull * way_to_posture(variable, limits[i])
        variable.q += step
        for axis in range(6):
            search.residual[axis] += step * variable.column[axis]


@kernel
def retreat(search: Record, variables: Records) -> None:
    """Go back to the last solution, to try a weaker pull from there."""
    search.pull *= 0.25
    search.stalls = -1
    for variable in variables:
        variable.q = variable.best
