"""How kernels are compiled and cached."""

import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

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

_ANNOUNCEMENTS: dict[object, str] = {}
_TYPES: dict[object, tuple[Any, ...]] = {}


def kernel(function: Function) -> Function:
    """Compile a function that kernels call. It is inlined, and cached, with them."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def subroutine(function: Function) -> Function:
    """Compile a large function that kernels call in several places, where inlining costs time."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


@functools.cache
def _digest(folder: Path) -> str:
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> tuple[Any, bool]:
    """Return the function, to be compiled when first called, and whether it will be cached.

    numba looks for changes only in the function's own file, and names the cache after the
    function. With a digest of its folder and this one in that name, stale code is never found.
    """
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename).parent)}"
    dispatcher = numba.njit(**options)(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return dispatcher, False
    return dispatcher, True


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, when first called, and cache it on disk."""
    dispatcher, is_cached = _cached(function, _OPTIONS)
    advice = "set NUMBA_CACHE_DIR to a writable folder to keep the result"
    note = "the result is cached" if is_cached else advice
    package = function.__module__.partition(".")[0]
    _ANNOUNCEMENTS[dispatcher] = f"{package}: compiling '{function.__name__}' (seconds; {note})"
    return cast(Function, dispatcher)


def array_function(function: Function) -> Function:
    """Compile and cache a small function that Python calls, and that may make new arrays."""
    return cast(Function, _cached(function, {"nogil": True})[0])


def types_of(arguments: tuple[object, ...]) -> tuple[Any, ...]:
    """numba's types. It takes a millisecond to find that of a record, so they are remembered."""
    key = _fingerprint(arguments)
    if key not in _TYPES:
        _TYPES[key] = tuple(map(numba.typeof, arguments))
    return _TYPES[key]


def _fingerprint(value: object) -> object:
    if isinstance(value, tuple):
        return type(value), *map(_fingerprint, value)
    if isinstance(value, np.ndarray | np.void):
        return type(value), value.dtype, value.ndim, value.flags.num
    return numba.typeof(value)


def compiled(function: Function, *arguments: object) -> Function:
    """Compile an entry point, or load it, now, for arguments of the same types as these.

    The result checks no types, which saves a microsecond a call: give it no others.
    """
    return cast(Function, cast(Any, function).compile(types_of(arguments)))


class _Announcer(event.Listener):
    """Explains the wait when an entry point is not in the cache."""

    def on_start(self, compilation: Any) -> None:
        if message := _ANNOUNCEMENTS.get(compilation.data["dispatcher"]):
            logging.getLogger(message.partition(":")[0]).warning(message)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
