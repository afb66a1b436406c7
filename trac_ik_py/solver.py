"""`TracIK`: inverse kinematics for one chain, after Beeson and Ames' TRAC-IK (2015)."""

from collections.abc import Callable

from numpy import array, asarray, dtype, float64
from numpy.typing import ArrayLike

from trac_ik_py.batch import Batch, replace_invalid
from trac_ik_py.chain import Chain
from trac_ik_py.differential import velocities_for
from trac_ik_py.inputs import as_positive, as_readable
from trac_ik_py.kernels.layout import SOLVED, Array, Report
from trac_ik_py.path import MAX_STEP, Path
from trac_ik_py.problem import NO_BOUNDS, SLICE, Problem
from trac_ik_py.request import Limits, Validity, make_request
from trac_ik_py.result import BatchResult, PathResult, Reason, Result
from trac_ik_py.search import Search
from trac_ik_py.urdf import UrdfSource, read_urdf

_REASON_SOLVED = Reason.SOLVED  # An enum's members are slow to look up.
_FLOAT = dtype(float64)


class TracIK:
    """Solves for the joint positions that put a chain's tip at a pose.

    Poses are 4x4 arrays in the base link's frame, in metres. Threads may share one solver.

    Args:
        chain: What to solve for.
        timeout: Seconds of search before a solve gives up. It counts the calling thread's
            processor time, so a pause or a busy machine takes nothing from it.
        epsilon: The largest distance (m) and angle (rad) from the target that count as solved.
        solve_type: "speed" returns the first solution. The others search for the whole timeout:
            "distance" for the one nearest the seed, "manip1" for the largest product of the
            Jacobian's singular values, and "manip2" for the largest ratio of least to greatest.
        solver: "newton", "optimiser", or "both", which take turns.
        objective: What the optimiser minimises: "sum_sq", "l2", "dual_quat" or "joint".
    """

    def __init__(
        self,
        chain: Chain,
        timeout: float = 0.005,
        epsilon: float = 1e-5,
        solve_type: str = "speed",
        *,
        solver: str = "both",
        objective: str = "sum_sq",
    ) -> None:
        self._chain = chain
        self._problem = Problem(chain, timeout, epsilon, solve_type, solver, objective)
        # A solve takes a kernel, with its workspace, from here and puts it back, so no two
        # threads share one.
        self._idle: list[Callable[..., Report]] = []

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_idle": []}  # A compiled kernel cannot be pickled.

    @classmethod
    def from_urdf(
        cls,
        urdf: UrdfSource,
        base_link: str,
        tip_link: str,
        timeout: float = 0.005,
        epsilon: float = 1e-5,
        solve_type: str = "speed",
        *,
        solver: str = "both",
        objective: str = "sum_sq",
    ) -> "TracIK":
        """Make a solver for the chain between two links of a URDF, given as a path or as XML."""
        chain = Chain(read_urdf(urdf), base_link, tip_link)
        return cls(chain, timeout, epsilon, solve_type, solver=solver, objective=objective)

    @property
    def chain(self) -> Chain:
        """The chain that is solved for."""
        return self._chain

    @property
    def timeout(self) -> float:
        """Seconds of processor time before a solve gives up."""
        return self._problem.timeout

    @property
    def epsilon(self) -> float:
        """The tolerance, in metres and radians."""
        return self._problem.epsilon

    @property
    def solve_type(self) -> str:
        """Which solution a solve returns."""
        return self._problem.solve_type

    @property
    def solver(self) -> str:
        """Which of the two solvers search."""
        return self._problem.solver

    @property
    def objective(self) -> str:
        """What the optimiser minimises."""
        return self._problem.objective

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

    def fk(self, q: ArrayLike, link: str | None = None) -> Array:
        """Return the pose of the tip, or of another link, at `q`."""
        return self._chain.fk(q, link)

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
        limits: Limits | None = None,
        max_step: ArrayLike | None = None,
        posture: ArrayLike | None = None,
        is_valid: Validity | None = None,
    ) -> Result:
        """Find joint positions, inside the limits, that put the tip at `pose`.

        The same request gives the same answer, unless the timeout cuts the search short.

        Args:
            pose: The target, 4x4. A rotation that is off by rounding counts as the nearest one.
            seed: Where the search starts; mid-range by default. It may be outside the limits.
            bounds: Six tolerances in the target's frame: x, y, z (m), then the components of a
                rotation vector (rad). Infinity frees an axis; one below epsilon counts as epsilon.
            timeout: Replaces the solver's timeout for this call.
            limits: (lower, upper), which narrow the chain's limits for this call.
            max_step: The farthest that a joint may end from the seed: one for all, or one each.
            posture: A configuration to approach, as far as the pose leaves freedom.
            is_valid: A test of a solution, such as for collisions. After a rejection the search
                goes on. Its time counts against the timeout, but one solution is always judged.

        Raises:
            InputError: if an argument is malformed. A pose out of reach is a `Result` instead.
        """
        problem = self._problem
        plain = limits is None and max_step is None and posture is None and is_valid is None
        if plain and problem.solve_type == "speed":
            # Nearly all such requests end in their first slice, which needs no `Search`.
            if timeout is not None:
                as_positive(timeout, "timeout")
            # This is written out, because each call of a helper costs a few percent.
            try:
                pose = asarray(pose, _FLOAT, "C")
                q = problem.mid_range.copy() if seed is None else array(seed, _FLOAT)
                is_well_formed = pose.shape == (4, 4) and q.shape == problem.shape
            except (TypeError, ValueError, OverflowError):
                is_well_formed = False
            if not is_well_formed:
                return self.start(pose, seed).finish()  # It raises, and says what is wrong.
            slack = NO_BOUNDS if bounds is None else as_readable(bounds, (6,), "bounds")
            try:
                advance = self._idle.pop()
            except IndexError:
                advance = problem.bound_advance()
            status, position_error, rotation_error, iterations = advance(
                q, pose, slack, problem.epsilon, True, SLICE
            )
            self._idle.append(advance)
            if status == SOLVED:
                return Result(True, q, _REASON_SOLVED, position_error, rotation_error, iterations)
        request = make_request(
            problem, pose, seed, bounds, timeout, limits, max_step, posture, is_valid
        )
        return Search(problem, request, problem.solve_type).finish()

    def start(
        self,
        pose: ArrayLike,
        seed: ArrayLike | None = None,
        bounds: ArrayLike | None = None,
        *,
        timeout: float | None = None,
        limits: Limits | None = None,
        max_step: ArrayLike | None = None,
        posture: ArrayLike | None = None,
        is_valid: Validity | None = None,
    ) -> Search:
        """Prepare the search that `solve` would run, to be stepped by the caller."""
        problem = self._problem
        request = make_request(
            problem, pose, seed, bounds, timeout, limits, max_step, posture, is_valid
        )
        return Search(problem, request, problem.solve_type)

    def solve_batch(
        self,
        poses: ArrayLike,
        seeds: ArrayLike | None = None,
        bounds: ArrayLike | None = None,
        *,
        threads: int | None = None,
        are_valid: Callable[[Array], ArrayLike] | None = None,
    ) -> BatchResult:
        """Solve Nx4x4 poses, eight at a time, on every core or on `threads` threads.

        `seeds` and `bounds` are one row for all poses, or one for each. `are_valid` judges Nxn
        solutions at once, such as for collisions, and those that it rejects get other seeds.

        Raises:
            InputError: before any work, with the index of the first malformed row.
        """
        result = Batch(self._problem, poses, seeds, bounds).solve(threads)
        if are_valid is None:
            return result
        return replace_invalid(self._problem, result, poses, bounds, threads, are_valid)

    def solve_path(
        self,
        poses: ArrayLike,
        seed: ArrayLike | None = None,
        bounds: ArrayLike | None = None,
        *,
        max_step: ArrayLike = MAX_STEP,
        is_valid: Validity | None = None,
        limits: Limits | None = None,
        steer: bool = True,
    ) -> PathResult:
        """Follow Nx4x4 closely spaced poses, with no joint moving over `max_step` between two.

        `seed` is where the robot is, so the first row is within `max_step` of it too. Without
        one the path may start anywhere. Each pose has the timeout; the solve type plays no part.
        `limits` narrow the chain's. With `steer`, spare freedom keeps the joints from their ends.
        """
        return Path(self._problem, poses, bounds, max_step, is_valid, limits, steer).solve(seed)

    def step(
        self, q: ArrayLike, twist: ArrayLike, dt: float, max_velocity: ArrayLike | None = None
    ) -> Array:
        """Return the joint velocities that come nearest to a twist of the tip, in the base's axes.

        Kept up for `dt` seconds, they take no joint past a limit. `max_velocity` is one number,
        or one for each joint. Where a limit binds, the other joints make up for it if they can.
        """
        return velocities_for(self._chain, q, twist, dt, max_velocity)
