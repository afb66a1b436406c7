"""What all the searches of one solver share: its chain, its settings and its kernels."""

import functools
import math
from collections.abc import Callable

import numpy as np

from panda_core.kernels.jit import compiled
from trac_ik_py.chain import Chain
from trac_ik_py.errors import ChainError
from trac_ik_py.inputs import as_choice, as_positive
from trac_ik_py.kernels import layout
from trac_ik_py.kernels.layout import Array, Records, Report
from trac_ik_py.kernels.ranking import improve
from trac_ik_py.kernels.search import advance

# In the order of their numbers in `layout`.
SOLVE_TYPES = ("speed", "distance", "manip1", "manip2")
SOLVERS = ("both", "newton", "optimiser")
OBJECTIVES = ("sum_sq", "l2", "dual_quat", "joint")

# Iterations between looks at the clock. Most solves end within the first slice, and never look.
SLICE = 256

# The optimiser's steps cost the cube of the joint count. Beyond this, one turn outlasts a timeout.
MAX_JOINTS_FOR_BOTH = 32

NO_BOUNDS = np.zeros(6)

# One SEARCH, the VARIABLEs, and the optimiser's matrices, without which that is not compiled.
Workspace = tuple[Records, Records, Array | None]


class Problem:
    """A chain with checked settings, which `TracIK` describes."""

    def __init__(
        self,
        chain: Chain,
        timeout: float,
        epsilon: float,
        solve_type: str,
        solver: str,
        objective: str,
    ) -> None:
        if not chain.joint_names:
            raise ChainError(f"no joint moves between '{chain.base_link}' and '{chain.tip_link}'")
        self.chain = chain
        self.timeout = as_positive(timeout, "timeout")
        self.epsilon = as_positive(epsilon, "epsilon")
        self.solve_type = as_choice(solve_type, SOLVE_TYPES, "solve_type")
        self.solver = as_choice(solver, SOLVERS, "solver")
        self.objective = as_choice(objective, OBJECTIVES, "objective")
        self.size = len(chain.joint_names)
        self.shape = (self.size,)
        self.mid_range = chain.mid_range()
        self._reach = chain.reach()
        too_long = self.solver == "both" and self.size > MAX_JOINTS_FOR_BOTH
        self.optimises = self.solver != "newton" and not too_long
        self._state = np.zeros(1, layout.SEARCH)
        self._state["solver"] = SOLVERS.index(self.solver if self.optimises else "newton")
        self._state["objective"] = OBJECTIVES.index(self.objective)

    def workspace(self) -> Workspace:
        """Make the memory for one search at a time."""
        matrices = np.zeros((2, self.size, self.size)) if self.optimises else None
        return self._state.copy(), np.zeros(self.size, layout.VARIABLE), matrices

    def bound_advance(self) -> Callable[..., Report]:
        """Return the search's kernel, with the chain and a new workspace filled in."""
        chain, kernel = self.chain, compiled_advance(self.optimises)
        return functools.partial(kernel, chain.segments, chain.limits, *self.workspace())

    def is_beyond_reach(self, pose: Array, bounds: Array) -> bool:
        """Tell whether a target is farther away than the links are long."""
        centre, radius = self._reach
        slack = math.hypot(*bounds[:3].tolist()) + self.epsilon
        return math.dist(pose[:3, 3].tolist(), centre.tolist()) > radius + slack


@functools.cache
def compiled_advance(optimises: bool) -> Callable[..., Report]:
    """Return the kernel of every search. Call this before starting a clock."""
    return compiled(advance, *_example_arguments(optimises), 0.0, True, 0)


@functools.cache
def compiled_improve(optimises: bool) -> Callable[..., tuple[Report, float]]:
    """Return the kernel that ranks solutions. Call this before starting a clock."""
    return compiled(improve, *_example_arguments(optimises), np.zeros(1, layout.LIMIT), 0, 0.0, 0)


def _example_arguments(optimises: bool) -> list[Records]:
    kinds = layout.SEGMENT, layout.LIMIT, layout.SEARCH, layout.VARIABLE
    records, matrices = [np.zeros(1, kind) for kind in kinds], np.zeros((1, 1, 1))
    return [*records, matrices if optimises else None, np.zeros(1), np.eye(4), NO_BOUNDS]
