"""One request for a solution, with its arguments checked and its limits narrowed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from trac_ik_py.errors import InputError
from trac_ik_py.inputs import as_array, as_configuration, as_positive, as_steps
from trac_ik_py.kernels.layout import WIDEST_RANGE, Array, Records
from trac_ik_py.problem import NO_BOUNDS, Problem

Limits = tuple[ArrayLike, ArrayLike]
Validity = Callable[[Array], bool]


@dataclass(slots=True)
class Request:
    """The arguments of `TracIK.solve`, as kernels take them. Those check the pose and bounds."""

    pose: Array
    seed: Array
    bounds: Array
    timeout: float
    limits: Records
    posture: Array | None = None
    is_valid: Validity | None = None


def make_request(
    problem: Problem,
    pose: ArrayLike,
    seed: ArrayLike | None,
    bounds: ArrayLike | None,
    timeout: float | None,
    limits: Limits | None,
    max_step: ArrayLike | None,
    posture: ArrayLike | None,
    is_valid: Validity | None,
) -> Request:
    """Check a caller's arguments, and fill in the defaults."""
    size, allowed, start = problem.size, problem.chain.limits, problem.mid_range
    if limits is not None:
        allowed = narrowed_to(problem, limits)
        start = _middle(allowed, start)
    if seed is not None:
        start = as_configuration(seed, size, "seed")
    if max_step is not None:
        allowed = within_step(problem, allowed, start, as_steps(max_step, size))
    return Request(
        as_array(pose, (4, 4), "pose"),
        start,
        NO_BOUNDS if bounds is None else as_array(bounds, (6,), "bounds"),
        problem.timeout if timeout is None else as_positive(timeout, "timeout"),
        allowed,
        None if posture is None else as_configuration(posture, size, "posture"),
        as_validity(is_valid),
    )


def narrowed_to(problem: Problem, limits: Limits | None) -> Records:
    """The chain's limits, within a caller's."""
    if limits is None:
        return problem.chain.limits
    lower, upper = as_array(cast(ArrayLike, limits), (2, problem.size), "limits")
    return _narrowed(problem, problem.chain.limits, lower, upper, "limits leave")


def as_validity(is_valid: Validity | None) -> Validity | None:
    """Check a caller's validity test."""
    if is_valid is not None and not callable(is_valid):
        raise InputError(f"is_valid must be a function of q, not {is_valid!r}")
    return is_valid


def within_step(problem: Problem, limits: Records, q: Array, steps: Array) -> Records:
    """Narrow limits to a step from q. The ends are rounded inwards, so it is never exceeded."""
    lower, upper = np.nextafter(q - steps, q), np.nextafter(q + steps, q)
    return _narrowed(problem, limits, lower, upper, "max_step from the seed leaves")


def _narrowed(problem: Problem, limits: Records, lower: Array, upper: Array, cause: str) -> Records:
    narrowed = limits.copy()
    narrowed["lower"] = low = np.maximum(limits["lower"], lower)
    narrowed["upper"] = high = np.minimum(limits["upper"], upper)
    possible = np.maximum(low, -WIDEST_RANGE) <= np.minimum(high, WIDEST_RANGE)
    if not possible.all():
        i = int(possible.argmin())
        raise InputError(
            f"{cause} '{problem.chain.joint_names[i]}' no position: [{lower[i]:g}, {upper[i]:g}] "
            f"has none within [{limits['lower'][i]:g}, {limits['upper'][i]:g}]"
        )
    return narrowed


def _middle(limits: Records, otherwise: Array) -> Array:
    ranges = zip(limits["lower"].tolist(), limits["upper"].tolist(), otherwise, strict=True)
    return np.array(
        [(a + b) / 2 if b - a <= WIDEST_RANGE else min(max(q, a), b) for a, b, q in ranges]
    )
