"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # Fused multiply-add only: the other fast-math flags would drop the checks for NaN.
    "fastmath": {"contract"},
    # Without numba's runtime nothing counts references, and a kernel that allocates won't compile.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile a function that kernels call. It is inlined, and cached, with them."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, when first called, and cache it on disk.

    numba looks for changes only in the function's own file, and names the cache after the
    function. With a digest of this whole folder in that name, stale code is never found.
    """
    function.__qualname__ += f"_{_DIGEST}"
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
