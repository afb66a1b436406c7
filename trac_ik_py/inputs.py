"""Turn a caller's values into the arrays that kernels take, or say what is wrong with them."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from trac_ik_py.errors import InputError
from trac_ik_py.kernels.layout import MAX_MAGNITUDE, ROTATION_TOLERANCE, Array


def as_array(values: ArrayLike, shape: tuple[int, ...], name: str) -> Array:
    """Copy `values` to a float64 array in C order: any other kind would compile a new kernel."""
    try:
        array = np.array(values, float, order="C")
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
