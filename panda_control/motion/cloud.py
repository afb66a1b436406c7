"""A depth camera's points, as an obstacle."""

import mujoco
import numpy as np

from panda_control.motion.kernels import cloud, layout
from panda_control.motion.shapes import Shapes, spare_box

MAX_POINTS = 20_000_000
NAME = "cloud"  # In `touch`.
_MARGIN = 0.015  # Metres. No point that is farther from a known shape is taken for a part of it.

_Among = tuple[
    np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray]
]


class Cloud:
    """`points` is (n, 3), in the frame `base`, whose pose in the world is 4x4."""

    def __init__(self, points: np.ndarray, base: np.ndarray) -> None:
        points, keys = np.require(points, float, ["C", "W"]), np.empty(len(points), np.int64)
        cloud.write_keys(points, keys)
        keys.sort()
        keys = keys[: keys.searchsorted(cloud.NO_POINT)]
        codes = keys >> cloud.INDEX_BITS
        starts = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1], True])
        self.nodes = np.empty(2 * len(starts) - 3 if len(keys) else 0, layout.NODE)
        self._box = spare_box()
        if len(keys):
            keys &= (1 << cloud.INDEX_BITS) - 1
            points, frame = points.take(keys, axis=0), base[:3].T.copy()
            cloud.write_leaves(points, starts, codes.take(starts[:-1]), frame, self.nodes)
            cloud.fit(self.nodes)

    @property
    def is_empty(self) -> bool:
        return not len(self.nodes) or bool(self.nodes["is_empty"][0])

    def leave_out(self, shapes: Shapes, data: mujoco.MjData, geoms: np.ndarray) -> None:
        """Forget the points that lie on these geoms."""
        cloud.drop_near(*self._among(shapes, data, geoms), _MARGIN)
        cloud.fit(self.nodes)

    def gaps(
        self, shapes: Shapes, data: mujoco.MjData, geoms: np.ndarray, sight: float
    ) -> np.ndarray:
        """At most each geom's distance, and near to it below `sight`. It is 0 for a touch."""
        gaps = np.empty(len(geoms))
        cloud.write_gaps(*self._among(shapes, data, geoms), sight, gaps)
        return gaps

    def _among(self, shapes: Shapes, data: mujoco.MjData, geoms: np.ndarray) -> _Among:
        places = data.geom_xpos, data.geom_xmat
        return self.nodes, shapes.records, self._box, shapes.vertices, geoms, places
