"""Keeps arrays that are slow to make in the user's cache folder."""

import contextlib
import hashlib
import io
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import numpy as np

from panda_core.files import OutputError, Outputs

Arrays = dict[str, np.ndarray]
T = TypeVar("T")

_logger = logging.getLogger(__name__)
_unwritten: dict[Path, Arrays] = {}


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "panda_mujoco")


def file_for(kind: str, *contents: bytes) -> Path:
    """Where the result for these contents is kept. `kind` changes with how it is made."""
    digest = hashlib.sha256()
    for content in contents:
        digest.update(len(content).to_bytes(8, "little") + content)
    return cache_folder() / kind / f"{digest.hexdigest()}.npz"


def read_arrays(path: Path, unpack: Callable[[Arrays], T]) -> T | None:
    """None if the file is absent or damaged, which its checksums or a missing name show."""
    with contextlib.suppress(Exception), path.open("rb") as file, np.load(file) as arrays:
        return unpack(arrays)
    return unpack(_unwritten[path]) if path in _unwritten else None


def write_arrays(path: Path, arrays: Arrays) -> None:
    """Whole or not at all, so processes may race. If it cannot be written, this one remembers."""
    np.savez(content := io.BytesIO(), **cast(dict, arrays))
    try:
        # The folder is ours alone, so whatever is there is a damaged cache.
        Outputs({path: lambda _: True}, make_folders=True).write({path: content.getvalue()})
    except OutputError as error:
        _unwritten[path] = arrays
        _logger.warning("Cannot cache the meshes (%s); set XDG_CACHE_HOME to start faster.", error)


def cached(path: Path, make: Callable[[], Arrays], unpack: Callable[[Arrays], T]) -> T:
    if (result := read_arrays(path, unpack)) is None:
        write_arrays(path, arrays := make())
        return unpack(arrays)
    return result
