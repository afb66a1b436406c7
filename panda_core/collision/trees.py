"""Obstacles with many small parts, as trees: a depth camera's points, and height fields."""

import mujoco
import numpy as np

from panda_core.collision.kernels import layout, tree

MAX_POINTS = 20_000_000
_MARGIN = 0.015  # Metres. No point that is farther from a known shape is taken for a part of it.


class Cloud:
    """`points` is (n, 3), in the frame `base`, whose pose in the world is 4x4."""

    def __init__(self, points: np.ndarray, base: np.ndarray) -> None:
        points, keys = np.require(points, float, ["C", "W"]), np.empty(len(points), np.int64)
        tree.write_keys(points, keys)
        keys.sort()
        keys = keys[: keys.searchsorted(tree.NO_POINT)]
        codes = keys >> tree.INDEX_BITS
        starts = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1], True])
        self.base, self.nodes = base, np.zeros(0, layout.NODE)
        if len(keys):
            keys &= (1 << tree.INDEX_BITS) - 1
            self.nodes = _tree_of(points.take(keys, axis=0), starts, codes.take(starts[:-1]))

    @property
    def is_empty(self) -> bool:
        return not len(self.nodes) or bool(self.nodes["is_empty"][0])

    def leave_out(self, shapes: np.ndarray, vertices: np.ndarray, data: mujoco.MjData) -> None:
        """Forget the points that lie on these convex shapes, whose bodies are as in `data`."""
        world = tuple(map(tuple, np.linalg.inv(self.base)[:3].T.tolist()))
        point, bodies = np.zeros(1, layout.SHAPE), (data.xpos, data.xmat)
        tree.drop_near(self.nodes, world, shapes, point, vertices, bodies, _MARGIN)
        tree.fit(self.nodes)


def of_height_field(model: mujoco.MjModel, index: int) -> tuple[np.ndarray, np.ndarray]:
    """The vertices of the two prisms under each cell, as MuJoCo cuts it, and their tree."""
    field = model.hfield(index)
    (rows, columns), (x, y, height, depth) = field.data.shape, field.size
    grid = np.meshgrid(np.linspace(-x, x, columns), np.linspace(-y, y, rows))
    tops = np.stack([*grid, height * field.data], axis=-1)
    a, b, c, d = tops[:-1, :-1], tops[1:, 1:], tops[:-1, 1:], tops[1:, :-1]
    prisms = np.stack([a, b, c, a, b, c, a, b, d, a, b, d], axis=2).reshape(-1, 2, 2, 3, 3)
    prisms[:, :, 1, :, 2] = -depth
    row, column = np.indices((rows - 1, columns - 1)).reshape(2, -1)
    codes = sum((row >> n & 1) << 2 * n + 2 | (column >> n & 1) << 2 * n + 1 for n in range(15))
    order = np.argsort(codes)
    vertices, codes = prisms[order].reshape(-1, 3), np.add.outer(np.take(codes, order), [0, 1])
    return vertices, _tree_of(
        vertices, np.arange(0, len(vertices) + 1, layout.PRISM), codes.ravel()
    )


def _tree_of(points: np.ndarray, starts: np.ndarray, codes: np.ndarray) -> np.ndarray:
    nodes = np.empty(2 * len(codes) - 1, layout.NODE)
    tree.write_leaves(points, starts, codes, nodes)
    tree.fit(nodes)
    return nodes
