"""`TracIK`: inverse kinematics for one chain, after Beeson and Ames' TRAC-IK (2015)."""

import math
import time

import numpy as np
from numpy.typing import ArrayLike

from trac_ik_py import inputs
from trac_ik_py.chain import Chain
from trac_ik_py.errors import ChainError, InputError
from trac_ik_py.inputs import as_array, as_positive
from trac_ik_py.kernels import layout
from trac_ik_py.kernels.layout import SEARCHING, SOLVED, Array, Records
from trac_ik_py.kernels.search import begin, resume
from trac_ik_py.result import Reason, Result
from trac_ik_py.urdf import UrdfSource, read_urdf

SOLVE_TYPES = ("speed",)

# Iterations between looks at the clock. Most solves end within the first slice, and never look.
SLICE = 256

_NO_BOUNDS = np.zeros(6)
_REASON_SOLVED = Reason.SOLVED  # An enum's members are slow to look up.


class TracIK:
    """Solves for the joint positions that put a chain's tip at a pose.

    Poses are 4x4 arrays in the base link's frame, in metres. Threads may share one solver.

    Args:
        chain: What to solve for.
        timeout: Seconds of search before a solve gives up. It counts the calling thread's
            processor time, so a pause or a busy machine takes nothing from it.
        epsilon: The largest distance (m) and angle (rad) from the target that count as solved.
        solve_type: "speed" returns the first solution found.
    """

    def __init__(
        self,
        chain: Chain,
        timeout: float = 0.005,
        epsilon: float = 1e-5,
        solve_type: str = "speed",
    ) -> None:
        if not chain.joint_names:
            raise ChainError(f"no joint moves between '{chain.base_link}' and '{chain.tip_link}'")
        if str(solve_type).lower() not in SOLVE_TYPES:
            raise InputError(f"solve_type is {solve_type!r}; allowed: {', '.join(SOLVE_TYPES)}")
        self._chain = chain
        self._timeout = as_positive(timeout, "timeout")
        self._epsilon = as_positive(epsilon, "epsilon")
        self._solve_type = solve_type.lower()
        self._mid_range = chain.mid_range()
        self._reach = chain.reach()
        # A solve takes a workspace from here and puts it back, so no two threads share one.
        self._idle: list[tuple[Records, Records]] = []

    @classmethod
    def from_urdf(
        cls,
        urdf: UrdfSource,
        base_link: str,
        tip_link: str,
        timeout: float = 0.005,
        epsilon: float = 1e-5,
        solve_type: str = "speed",
    ) -> "TracIK":
        """Make a solver for the chain between two links of a URDF, given as a path or as XML."""
        return cls(Chain(read_urdf(urdf), base_link, tip_link), timeout, epsilon, solve_type)

    @property
    def chain(self) -> Chain:
        """The chain that is solved for."""
        return self._chain

    @property
    def timeout(self) -> float:
        """Seconds of processor time before a solve gives up."""
        return self._timeout

    @property
    def epsilon(self) -> float:
        """The tolerance, in metres and radians."""
        return self._epsilon

    @property
    def solve_type(self) -> str:
        """Which solution a solve returns."""
        return self._solve_type

    @property
    def joint_names(self) -> list[str]:
        """The independent joints from base to tip: the order of every `q`."""
        return list(self._chain.joint_names)

    @property
    def lower(self) -> Array:
        """The lower limits, read-only; minus infinity for a continuous joint."""
        return self._chain.lower

    @property
    def upper(self) -> Array:
        """The upper limits, read-only; infinity for a continuous joint."""
        return self._chain.upper

    def fk(self, q: ArrayLike) -> Array:
        """Return the tip's pose at `q`."""
        return self._chain.fk(q)

    def jacobian(self, q: ArrayLike) -> Array:
        """Return the 6xN Jacobian: the tip's linear, then angular velocity, in the base's axes."""
        return self._chain.jacobian(q)

    def solve(
        self,
        pose: ArrayLike,
        seed: ArrayLike | None = None,
        bounds: ArrayLike | None = None,
        *,
        timeout: float | None = None,
    ) -> Result:
        """Find joint positions, inside the limits, that put the tip at `pose`.

        The same request gives the same answer, unless the timeout cuts the search short.

        Args:
            pose: The target, 4x4. A rotation that is off by rounding counts as the nearest one.
            seed: Where the search starts; mid-range by default. It may be outside the limits.
            bounds: Six tolerances in the target's frame: x, y, z (m), then the components of a
                rotation vector (rad). Infinity frees an axis; one below epsilon counts as epsilon.
            timeout: Replaces the solver's timeout for this call.

        Raises:
            InputError: if an argument is malformed. A pose out of reach is a `Result` instead.
        """
        chain = self._chain
        pose = as_array(pose, (4, 4), "pose")
        q = self._mid_range.copy() if seed is None else as_array(seed, chain.limits.shape, "seed")
        bounds = _NO_BOUNDS if bounds is None else as_array(bounds, (6,), "bounds")
        timeout = self._timeout if timeout is None else as_positive(timeout, "timeout")
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = np.zeros(1, layout.SEARCH), np.zeros(len(q), layout.VARIABLE)

        state, variables = workspace
        status, position_error, rotation_error, iterations = begin(
            chain.segments, chain.limits, state, variables, SLICE, q, pose, bounds, self._epsilon
        )
        if status == SOLVED:
            result = Result(True, q, _REASON_SOLVED, position_error, rotation_error, iterations)
        elif status != SEARCHING:
            raise _refusal(status, pose, q, bounds)
        elif self._is_beyond_reach(pose, bounds):
            reason = Reason.BEYOND_REACH
            result = Result(False, q, reason, position_error, rotation_error, iterations)
        else:
            result = self._keep_searching(state, variables, q, timeout)
        self._idle.append(workspace)
        return result

    def _is_beyond_reach(self, pose: Array, bounds: Array) -> bool:
        centre, radius = self._reach
        return math.dist(pose[:3, 3], centre) > radius + math.hypot(*bounds[:3]) + self._epsilon

    def _keep_searching(
        self, state: Records, variables: Records, q: Array, timeout: float
    ) -> Result:
        chain = self._chain
        deadline = time.thread_time() + timeout
        while True:
            status, position_error, rotation_error, iterations = resume(
                chain.segments, chain.limits, state, variables, SLICE, q
            )
            solved = status == SOLVED
            if solved or time.thread_time() >= deadline:
                reason = Reason.SOLVED if solved else Reason.OUT_OF_TIME
                return Result(solved, q, reason, position_error, rotation_error, iterations)


def _refusal(status: int, pose: Array, seed: Array, bounds: Array) -> InputError:
    if status == layout.BAD_POSE:
        return inputs.pose_error(pose)
    if status == layout.BAD_SEED:
        return inputs.configuration_error(seed, "seed")
    return inputs.bounds_error(bounds)
