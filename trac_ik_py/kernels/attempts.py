"""When Newton's attempts begin and end, for one search or for one in each lane."""

import math

from panda_core.kernels.formula import formula
from panda_core.kernels.lanes import Mask, where
from panda_core.kernels.memory import indices
from trac_ik_py.kernels.layout import Array, Record, Records
from trac_ik_py.kernels.limits import clamp, draw, wrap

# An attempt is stuck after PATIENCE iterations that fail to cut the cost to PROGRESS times what
# it was. Near a solution slow progress means a singularity or a limit, and is worth waiting for.
PROGRESS = 0.8
PATIENCE = 2
NEAR_COST = 1e-4
NEAR_PATIENCE = 10
# A seed whose cost is below WARM_COST probably has a solution nearby, which a restart would lose.
WARM_COST = 5e-3
WARM_PATIENCE = 20


@formula
def first_attempt(search: Record, variables: Records, limits: Records, seed: Array) -> None:
    """Start from the seed, brought inside the limits."""
    for i in indices(variables):
        variable, limit = variables[i], limits[i]
        variable.q = variable.seed = variable.best = clamp(wrap(seed[i], limit), limit)
    search.iterations = search.stalls = search.random_state = 0
    search.cost_to_beat, search.warm = math.inf, True


@formula
def next_attempt(search: Record, variables: Records, limits: Records) -> None:
    """Start from the next configuration of a fixed random sequence."""
    search.cost_to_beat, search.warm = math.inf, False
    for i in indices(variables):
        variables[i].q = draw(search, limits[i], variables[i].seed)


@formula
def count_iteration(search: Record, cost: float) -> None:
    """The first one shows whether the seed is warm."""
    search.warm &= (search.iterations > 0) | (cost < WARM_COST)
    search.iterations += 1


@formula
def is_stuck(search: Record, cost: float, more_patience: float) -> Mask:
    """Record an iteration's cost, and tell whether to give this attempt up."""
    is_progress = cost < search.cost_to_beat
    search.cost_to_beat = where(is_progress, PROGRESS * cost, search.cost_to_beat)
    search.stalls = stalls = where(is_progress, 0.0, search.stalls + 1.0)
    patience = where(search.warm, WARM_PATIENCE, where(cost < NEAR_COST, NEAR_PATIENCE, PATIENCE))
    return stalls >= patience + more_patience
