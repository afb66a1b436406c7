"""Shows poses, as a video or live."""

import contextlib
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np

from golf_swing.analysis.swing import Swing
from golf_swing.model.anatomy import KEYPOINTS, SEGMENTS
from panda_core.errors import PandaError
from panda_core.model import set_pose
from panda_core.render.video import VideoKind, render
from sim_com_node.display import show

_RATE, _SLOW_MOTION = 30, 3
_SEE_THROUGH, _KEYPOINT_RADIUS = 0.35, 0.03
ANALYSIS_VIDEO = VideoKind("golf-swing analyze")
POLICY_VIDEO = VideoKind("golf-swing play")


class Replay(NamedTuple):
    """`poses` are as `set_pose` takes them, `rate` a second."""

    model: mujoco.MjModel
    poses: np.ndarray
    rate: int

    @classmethod
    def of(cls, swing: Swing) -> "Replay":
        """In slow motion. The mocap bodies show the file's keypoints, or else the fitted ones."""
        skeleton, capture = swing.skeleton, swing.capture
        sites = [skeleton.model.site(name).id for name, *_ in KEYPOINTS]
        keypoints = np.array([skeleton.pose(q).data.site_xpos[sites] for q in swing.motion.q])
        if capture.is_keypoints and len(capture.landmarks) == len(KEYPOINTS):
            keypoints = np.where(np.isnan(capture.points), keypoints, capture.points)
        for name in SEGMENTS:
            skeleton.model.geom(name).rgba[3] = _SEE_THROUGH  # The keypoints lie inside the body.
        is_keypoint = skeleton.model.body_mocapid[skeleton.model.geom_bodyid] >= 0
        skeleton.model.geom_size[is_keypoint, 0] = _KEYPOINT_RADIUS
        poses = np.c_[swing.motion.q, keypoints.reshape(len(keypoints), -1)]
        times = np.arange(swing.time[0], swing.time[-1], 1 / _RATE / _SLOW_MOTION)
        return cls(
            skeleton.model, np.transpose([np.interp(times, swing.time, c) for c in poses.T]), _RATE
        )

    def video(self, kind: VideoKind, path: Path) -> bytes:
        """The content for `path`."""
        try:
            return kind.encode(path.suffix, render(self.model, self.poses, "face_on"), self.rate)
        except PandaError as error:
            raise PandaError(f"{path} cannot be drawn: {error}") from None

    def watch(self, viewer: str) -> None:
        """Over and over, until the viewer is closed."""
        data = mujoco.MjData(self.model)

        def frames() -> Iterator[None]:
            for pose in itertools.cycle(self.poses):
                set_pose(self.model, data, pose)
                yield
                time.sleep(1 / self.rate)

        with contextlib.suppress(KeyboardInterrupt):
            show(viewer, ((self.model, data) for _ in frames()))
