"""Settling: from a solution, along the null space, towards a preferred posture.

A pull towards the posture is added to a Newton step, which cancels whatever part of it would move
the tip. Plain steps then restore the pose. A result that is no nearer is undone.
"""

from panda_core.kernels.formula import formula
from panda_core.kernels.memory import indices
from trac_ik_py.kernels.layout import Record, Records
from trac_ik_py.kernels.limits import turn_towards

MAX_CORRECTIONS = 5  # Newton steps after a pull
MIN_PULL = 0.01
MIN_GAIN = 1e-7  # in squared distance


def _way_to_posture(variable: Record, limit: Record) -> float:
    """Return the shortest motion that takes a joint to its posture."""
    return turn_towards(variable.posture, variable.q, limit) - variable.q


@formula
def posture_distance(search: Record, variables: Records, limits: Records) -> float:
    """Return the squared distance from q to the posture."""
    search.distance = 0.0
    for i in indices(variables):
        way = _way_to_posture(variables[i], limits[i])
        search.distance += way * way
    return search.distance


@formula
def pull(search: Record, variables: Records, limits: Records) -> None:
    """Move q towards the posture, and add the predicted effect to the residual."""
    search.stalls = 0
    for i in indices(variables):
        variable = variables[i]
        step = search.pull * _way_to_posture(variable, limits[i])
        variable.q += step
        pairs = zip(search.residual, variable.column, strict=True)
        search.residual = tuple(r + step * c for r, c in pairs)


@formula
def retreat(search: Record, variables: Records) -> None:
    """Go back to the last solution, to try a weaker pull from there."""
    search.pull *= 0.25
    search.stalls = -1
    for variable in variables:
        variable.q = variable.best
