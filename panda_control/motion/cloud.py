"""A depth camera's points, as an obstacle."""

import numpy as np

from panda_control.motion.kernels import cloud, layout
from panda_control.motion.shapes import spare_box

MAX_POINTS = 20_000_000
NAME = "cloud"  # In `touch`.
_MARGIN = 0.015  # Metres. No point that is farther from a known shape is taken for a part of it.


class Cloud:
    """`points` is (n, 3), in the frame `base`, whose pose in the world is 4x4.

    Shapes come with their frames in the world, and with the vertices of their hulls.
    """

    def __init__(self, points: np.ndarray, base: np.ndarray) -> None:
        points, keys = np.require(points, float, "CW"), np.empty(len(points), np.int64)
        cloud.write_keys(points, keys)
        keys.sort()
        keys = keys[: keys.searchsorted(cloud.NO_POINT)]
        cells = keys.view(np.int32)[np.little_endian :: 2]
        starts = np.flatnonzero(np.r_[True, cells[1:] != cells[:-1], True])
        self.nodes = np.empty(2 * len(starts) - 3 if len(keys) else 0, layout.NODE)
        self._box = spare_box()
        if len(keys):
            cloud.write_leaves(points, keys, starts, base[:3].T.copy(), self.nodes)
            cloud.fit(self.nodes)

    @property
    def is_empty(self) -> bool:
        return not len(self.nodes) or bool(self.nodes["is_empty"][0])

    def leave_out(self, shapes: np.ndarray, vertices: np.ndarray) -> None:
        """Forget the points that lie on these shapes."""
        cloud.drop_near(self.nodes, shapes, self._box, vertices, _MARGIN)
        cloud.fit(self.nodes)

    def gaps(self, shapes: np.ndarray, vertices: np.ndarray, sight: float) -> np.ndarray:
        """At most each shape's distance, and near to it below `sight`. It is 0 for a touch."""
        gaps = np.empty(len(shapes))
        cloud.write_gaps(self.nodes, shapes, self._box, vertices, sight, gaps)
        return gaps
