"""One step of differential IK: the joint velocities for a twist, within the limits."""

import numpy as np
from numpy.typing import ArrayLike

from trac_ik_py.chain import Chain
from trac_ik_py.errors import InputError
from trac_ik_py.inputs import as_array, as_configuration, as_positive
from trac_ik_py.kernels.layout import MAX_MAGNITUDE, Array

_DAMPING = 1e-4  # Squared. It bounds the velocities at a singularity.


def velocities_for(
    chain: Chain, q: ArrayLike, twist: ArrayLike, dt: float, max_velocity: ArrayLike | None
) -> Array:
    """See `TracIK.step`."""
    size = len(chain.joint_names)
    q, twist = as_configuration(q, size, "q"), as_array(twist, (6,), "twist")
    dt, fastest = as_positive(dt, "dt"), _speeds(max_velocity, size)
    if not np.all(np.abs(twist) <= MAX_MAGNITUDE):
        raise InputError(f"twist must be finite, not {twist.tolist()}")
    # A joint that is past a limit may stay, or come back.
    lowest = np.clip((chain.lower - q) / dt, -fastest, 0)
    highest = np.clip((chain.upper - q) / dt, 0, fastest)
    jacobian = chain.jacobian(q)
    return _least_squares_in_box(
        jacobian.T @ jacobian + _DAMPING * np.eye(size), twist @ jacobian, lowest, highest
    )


def _speeds(max_velocity: ArrayLike | None, size: int) -> Array:
    if max_velocity is None:
        return np.full(size, np.inf)
    shape = (size,) if np.ndim(max_velocity) else ()
    speeds = np.broadcast_to(as_array(max_velocity, shape, "max_velocity"), size)
    if not np.all(speeds >= 0):
        raise InputError(f"max_velocity must be 0 or more, not {speeds.tolist()}")
    return speeds


def _least_squares_in_box(matrix: Array, vector: Array, lowest: Array, highest: Array) -> Array:
    """Minimise x·Ax/2 - b·x by active sets, from zero, which is inside the box."""
    x, is_free = np.zeros(len(vector)), lowest < highest
    for _ in range(10 * len(x)):
        way = np.zeros(len(x))
        way[is_free] = np.linalg.solve(matrix[is_free][:, is_free], (vector - matrix @ x)[is_free])
        ends = np.where(way > 0, highest, lowest)
        shares = np.divide(ends - x, way, out=np.full(len(x), np.inf), where=way != 0)
        if shares[first := shares.argmin()] < 1:
            x += shares[first] * way
            x[first], is_free[first] = ends[first], False
            continue
        x += way
        pull = vector - matrix @ x
        inwards = np.abs(pull) * (~is_free & np.where(pull > 0, x < highest, x > lowest))
        if inwards.max() < 1e-12:
            break
        is_free[inwards.argmax()] = True
    return x.clip(lowest, highest)
