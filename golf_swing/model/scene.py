"""The whole model: the golfer at address, and the ball on its tee."""

from xml.etree import ElementTree

import numpy as np

from golf_swing.model import mjcf
from golf_swing.model.anatomy import KEYPOINTS
from golf_swing.model.postures import address_pose
from golf_swing.model.skeleton import ROOT, Skeleton
from golf_swing.model.subject import Subject
from panda_core.files import starts_with

_BEHIND_BALL = 0.015  # Metres between the face and the ball, at address.
_HEADER = (
    "<!-- Written by `golf-swing model`, which makes other subjects too. See docs/golf.md. -->\n"
)
is_scene = starts_with(_HEADER.partition(",")[0])


def free_coordinates(skeleton: Skeleton, q: np.ndarray) -> np.ndarray:
    """The same pose with a free pelvis: its position and quaternion, then the joints."""
    skeleton.pose(q)
    pelvis = skeleton.data.body("pelvis")
    return np.r_[pelvis.xpos, pelvis.xquat, q[ROOT:]]


def scene_xml(subject: Subject, sweeps: bool = False) -> str:
    """If the caller `sweeps` the face to find the strike, the club has no contact with the ball."""
    skeleton = Skeleton(subject)
    qpos = free_coordinates(skeleton, address_pose(skeleton))
    root = mjcf.golfer(subject, free=True)
    x, y, _ = skeleton.data.site("face").xpos
    y += subject.forward * (mjcf.BALL_RADIUS + _BEHIND_BALL)
    mjcf.add_ball(root, x, y)
    if subject.club and not sweeps:
        mjcf.add_strike(root, subject.club.restitution)
    ball = x, y, mjcf.TEE_HEIGHT + mjcf.BALL_RADIUS, 1, 0, 0, 0
    for name, *_ in KEYPOINTS:
        (marker,) = root.iterfind(f".//body[@name='keypoint_{name}']")
        marker.set("pos", mjcf.numbers(skeleton.data.site(name).xpos, 4))
    (pelvis,) = root.iterfind(".//body[@name='pelvis']")
    pelvis.set("pos", mjcf.numbers(qpos[:3], 4))
    mjcf.add(mjcf.add(root, "keyframe"), "key", name="address", qpos=np.r_[qpos, ball])
    ElementTree.indent(root)
    return f"{_HEADER}{ElementTree.tostring(root, encoding='unicode')}\n"
