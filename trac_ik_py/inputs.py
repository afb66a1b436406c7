"""Turn a caller's values into the arrays that kernels take, or say what is wrong with them."""

import math
from numbers import Integral, Real
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from trac_ik_py.errors import InputError
from trac_ik_py.kernels import layout
from trac_ik_py.kernels.layout import MAX_MAGNITUDE, ROTATION_TOLERANCE, Array


def as_array(values: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    """Copy `values` to an array that kernels can read and write."""
    return as_readable(values, shape, name).copy()


def as_readable(values: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    """Return a float64 array in C order, as kernels need. One that is such is not copied."""
    try:
        array = np.asarray(values, float, "C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be numbers of shape {shape}: {error}") from None
    if array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def as_positive(value: float, name: str) -> float:
    """Check a setting that must be a finite number above zero."""
    if not (isinstance(value, Real) and 0.0 < float(value) < math.inf):
        raise InputError(f"{name} must be a finite number above zero, not {value!r}")
    return float(value)


def as_count(value: int, name: str) -> int:
    """Check a setting that must be a whole number above zero."""
    if not (isinstance(value, Integral) and value > 0):
        raise InputError(f"{name} must be a whole number above zero, not {value!r}")
    return int(value)


def as_choice(value: str, choices: tuple[str, ...], name: str) -> str:
    """Check a setting that must be one of a few words, in any letter case."""
    if str(value).lower() not in choices:
        raise InputError(f"{name} is {value!r}; allowed: {', '.join(choices)}")
    return str(value).lower()


def as_configuration(values: ArrayLike, size: int, name: str) -> Array:
    """Copy and check one value for each joint."""
    q = as_array(values, (size,), name)
    if not np.abs(q).max() <= MAX_MAGNITUDE:
        raise configuration_error(q, name)
    return q


def as_poses(values: ArrayLike) -> Array:
    """Return an Nx4x4 array that kernels can read. One that already is such is not copied."""
    poses = _as_numbers(values, "poses")
    if poses.shape == (0,):
        return poses.reshape(0, 4, 4)
    if poses.shape[1:] != (4, 4):
        raise InputError(f"poses must have shape (N, 4, 4), not {poses.shape}")
    return poses


def as_rows(values: ArrayLike, shape: tuple[int, int], name: str) -> Array:
    """Return a table that kernels can read. A single row, which serves all, stays single."""
    rows = _as_numbers(values, name)
    if rows.shape not in (shape, shape[1:]):
        raise InputError(f"{name} must have shape {shape[1:]} or {shape}, not {rows.shape}")
    return rows.reshape(-1, shape[1])


def as_steps(max_step: ArrayLike, size: int) -> Array:
    """Return each joint's largest step, given one for all or one for each."""
    steps = _as_numbers(max_step, "max_step")
    if steps.shape not in ((), (size,)) or not steps.min() >= 0.0:
        raise InputError(f"max_step must be one number or {size}, none negative, not {max_step!r}")
    return steps


def _as_numbers(values: ArrayLike, name: str) -> Array:
    try:
        return np.require(values, float, ("C", "A", "W", "E"))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers{_odd_row(values)}: {error}") from None


def _odd_row(rows: object) -> str:
    """Name the first row of a list that is not numbers, or not of the first row's shape."""
    for index, row in enumerate(rows if isinstance(rows, list | tuple) else ()):
        try:
            as_array(row, np.shape(cast(list[ArrayLike], rows)[0]), "row")
        except ValueError:
            return f" (see row {index})"
    return ""


def refusal(status: int, pose: Array, seed: Array, bounds: Array) -> InputError:
    """Explain the status with which a kernel refused a request."""
    if status == layout.BAD_POSE:
        return pose_error(pose)
    if status == layout.BAD_SEED:
        return configuration_error(seed, "seed")
    return bounds_error(bounds)


def configuration_error(q: Array, name: str) -> InputError:
    """Explain why joint values were refused."""
    return InputError(f"{name} must be finite and within ±{MAX_MAGNITUDE:g}, not {q.tolist()}")


def bounds_error(bounds: Array) -> InputError:
    """Explain why bounds were refused."""
    return InputError(f"bounds must be zero, positive or infinity, not {bounds.tolist()}")


def pose_error(pose: Array) -> InputError:
    """Explain why a 4x4 matrix was refused as a pose."""
    rotation = pose[:3, :3]
    if not np.isfinite(pose).all():
        return InputError("pose holds NaN or infinity")
    if np.abs(pose[3] - (0, 0, 0, 1)).max() > ROTATION_TOLERANCE:
        return InputError(
            f"pose's last row must be [0, 0, 0, 1], not {pose[3].tolist()}; is it transposed?"
        )
    if math.hypot(*pose[:3, 3]) > MAX_MAGNITUDE:
        return InputError(f"pose's position must be within {MAX_MAGNITUDE:g} m of the base")
    with np.errstate(all="ignore"):
        orthonormal = np.abs(rotation.T @ rotation - np.eye(3)).max() <= ROTATION_TOLERANCE
    cause = "it is a reflection" if orthonormal else "its columns are not orthonormal"
    return InputError(f"pose's upper left 3x3 block is no rotation: {cause}")
