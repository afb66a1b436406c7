"""The process that splits a mesh into convex parts. It answers with their corners.

The libraries cannot be interrupted, and some meshes crash them, so they do not run in the caller.
"""

import contextlib
import os
import resource
import sys
from multiprocessing.connection import Connection

import numpy as np

_MOST_SECONDS = 120  # Of processor time, which a busy machine does not use up.


def _by_coacd(vertices: np.ndarray, faces: np.ndarray, tolerance: float) -> list:
    import coacd

    coacd.set_log_level("off")
    return coacd.run_coacd(
        coacd.Mesh(vertices, faces),
        threshold=2 * tolerance,  # CoACD makes the mesh 2 long.
        preprocess_mode="off",
        mcts_iterations=60,
        mcts_max_depth=2,
        seed=0,
    )


def _by_vhacd(vertices: np.ndarray, faces: np.ndarray, tolerance: float) -> list:
    """It works on voxels, and cannot be given a tolerance."""
    import vhacdx

    counted = np.c_[np.full(len(faces), 3), faces].astype(np.uint32).ravel()
    return vhacdx.compute_vhacd(vertices, counted, maxNumVerticesPerCH=32, asyncACD=False)


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"  # The parts must not depend on the number of cores.
    for kind, limit in (resource.RLIMIT_CPU, _MOST_SECONDS), (resource.RLIMIT_CORE, 0):
        with contextlib.suppress(ValueError):  # The user's own limit is lower.
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
    connection = Connection(int(sys.argv[1]))
    split = {"coacd": _by_coacd, "vhacdx": _by_vhacd}[sys.argv[2]]
    with contextlib.suppress(EOFError, ConnectionError):
        # Plain values, since the caller's NumPy may be another version.
        vertices, faces, tolerance = connection.recv()
        parts = split(np.array(vertices), np.array(faces), tolerance)
        connection.send([corners.tolist() for corners, _ in parts])


if __name__ == "__main__":
    main()
