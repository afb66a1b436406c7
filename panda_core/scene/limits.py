"""How much an object may hold."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import ModelError
from panda_core.meshes.reading import Surface, read_parts, require_within, units_advice

MAX_BYTES = 32 * 2**20
MAX_PARTS = 1000
MAX_FACES = 200_000
MAX_SIZE = 20.0  # Metres.
MAX_LOOSE_MASS = 1000.0


def check_faces(count: int) -> None:
    if count > MAX_FACES:
        raise ModelError(
            f"the object has {count} faces, and the limit is {MAX_FACES}; simplify its mesh"
        )


def check_size(size: float, advice: str = "") -> None:
    if not size <= MAX_SIZE:
        cause = "an endless plane" if size > 1e9 else f"{size:.3g} m across"
        raise ModelError(
            f"the object is {cause}, and the limit is {MAX_SIZE:g} m; use metres{advice}"
        )


class MeshBudget:
    """Reads the mesh files of one object, and refuses too much before any is split."""

    def __init__(self) -> None:
        self._bytes = self._faces = 0

    def read(self, path: Path, scale: ArrayLike, with_materials: bool) -> list[Surface]:
        self._bytes += path.stat().st_size
        require_within(self._bytes, MAX_BYTES)
        parts = [part.scaled(scale) for part in read_parts(path, with_materials)]
        self._faces += sum(len(part.faces) for part in parts)
        check_faces(self._faces)
        used = [part.vertices[part.faces.ravel() if len(part.faces) else ...] for part in parts]
        size = np.ptp(np.vstack(used), axis=0).max()
        check_size(size, units_advice(size))
        return parts
