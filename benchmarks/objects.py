"""What adding a concave mesh costs, the first time and once its convex parts are cached."""

import os
import runpy
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import trimesh

from benchmarks.figures import Figure
from panda_control import Box, Mesh, Panda
from panda_core.paths import EXAMPLES_DIR
from panda_core.scene.objects import Source

_ROUNDS = 15


def _milliseconds(arm: Panda, source: Source) -> float:
    start = time.perf_counter()
    arm.world.add("thing", source, (0.6, 0, 0.01))
    taken = time.perf_counter() - start
    arm.world.remove("thing")
    return 1000 * taken


def _round_bowl() -> trimesh.Trimesh:
    """In millimetres. The example's meshes have so few sides that they need no library."""
    angles = np.linspace(0, 1.3, 12)
    outer, inner = (
        np.c_[40 + (70 - depth) * np.sin(angles), 80 - (80 - depth) * np.cos(angles)]
        for depth in (0, 4)
    )
    return trimesh.creation.revolve([(0, 0), *outer, *inner[::-1], (0, 4)], sections=48)


def run() -> Iterator[Figure]:
    with (
        Panda.simulated() as arm,
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, XDG_CACHE_HOME=folder),
    ):
        runpy.run_path(str(EXAMPLES_DIR / "clear_bin.py"))["write_meshes"](Path(folder))
        box = statistics.median(_milliseconds(arm, Box(0.1, 0.1, 0.01)) for _ in range(_ROUNDS))
        yield Figure("adding a box, ms", box)
        _round_bowl().export(Path(folder, "round bowl.stl"))
        for name in "bin", "bowl", "mug", "round bowl":
            mesh = Mesh(Path(folder, f"{name}.stl"), scale=0.001)
            yield Figure(f"adding the {name} for the first time, ms", _milliseconds(arm, mesh))
            cached = statistics.median(_milliseconds(arm, mesh) for _ in range(_ROUNDS))
            yield Figure(f"adding the cached {name}, ms", cached, at_most=100)
