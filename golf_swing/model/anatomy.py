"""The body's segments and joints, for a man of 1.741 m. The left side is given; +y is its outside.

Lengths, masses and centres of mass follow de Leva (1996). With every joint at zero, the golfer
stands upright with palms to the thighs, and all frames are parallel to the world's.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from golf_swing.model.subject import Subject

REFERENCE_HEIGHT = 1.741
ANKLE_HEIGHT = 0.075
SIDES = {"left": 1, "right": -1}
LENGTHS = "trunk", "shoulders", "upper_arm", "forearm", "hips", "thigh", "shank"
Vector = tuple[float, float, float]
X, Y, Z = (1, 0, 0), (0, 1, 0), (0, 0, 1)
BACK_X, BACK_Y, BACK_Z = (-1, 0, 0), (0, -1, 0), (0, 0, -1)


class Joint(NamedTuple):
    name: str
    axis: Vector
    degrees: tuple[float, float]
    torque: float


class Segment(NamedTuple):
    """`stretch` names the lengths that scale this segment's y and z, with all that lies in it."""

    name: str
    parent: str
    origin: Vector
    percent: float
    center: Vector
    half_size: Vector
    stretch: tuple[str, str]
    joints: tuple[Joint, ...]


def _spine(
    name: str, flexion: tuple[float, float], turn: float, torque: float
) -> tuple[Joint, ...]:
    return (
        Joint(f"{name}_flexion", Y, flexion, torque),
        Joint(f"{name}_bend", X, (-45, 45), torque),
        Joint(f"{name}_rotation", Z, (-turn, turn), torque),
    )


# fmt: off
_TRUNK = [
    Segment("pelvis", "", (0, 0, 0), 11.17, (0, 0, 0.057), (0.11, 0.165, 0.11),
            ("hips", "trunk"), ()),
    Segment("abdomen", "pelvis", (0, 0, 0.146), 16.33, (0, 0, 0.119), (0.11, 0.15, 0.16),
            ("", "trunk"),
            _spine("lumbar", (-40, 60), 45, 150)),
    # Each shoulder girdle takes 1.5% from the upper trunk's 15.96.
    Segment("thorax", "abdomen", (0, 0, 0.216), 12.96, (0, 0, 0.11), (0.115, 0.165, 0.125),
            ("", "trunk"),
            _spine("thoracic", (-40, 40), 45, 150)),
    Segment("head", "thorax", (0, 0, 0.19), 6.94, (0.01, 0, 0.145), (0.095, 0.08, 0.115),
            ("", ""),
            _spine("neck", (-50, 60), 100, 50)),
]
_LIMBS = [
    Segment("girdle", "thorax", (0, 0.02, 0.15), 1.5, (0, 0.1, -0.01), (0.055, 0.11, 0.05),
            ("shoulders", ""),
            (Joint("girdle_elevation", X, (-20, 40), 100),
             Joint("girdle_protraction", BACK_Z, (-30, 45), 100))),
    Segment("upper_arm", "girdle", (0, 0.165, -0.018), 2.71, (0, 0, -0.163), (0.043, 0.043, 0.141),
            ("", "upper_arm"),
            (Joint("shoulder_flexion", BACK_Y, (-60, 180), 100),
             Joint("shoulder_abduction", X, (-80, 180), 100),
             Joint("shoulder_rotation", BACK_Z, (-130, 110), 100))),
    Segment("forearm", "upper_arm", (0, 0, -0.282), 1.62, (0, 0, -0.123), (0.034, 0.034, 0.135),
            ("", "forearm"),
            (Joint("elbow", BACK_Y, (-10, 150), 80),
             Joint("forearm_rotation", BACK_Z, (-110, 110), 80))),
    Segment("hand", "forearm", (0, 0, -0.269), 0.61, (0, 0, -0.068), (0.042, 0.028, 0.06),
            ("", ""),
            (Joint("wrist_flexion", BACK_X, (-80, 80), 50),
             Joint("wrist_deviation", BACK_Y, (-55, 60), 50))),
    Segment("thigh", "pelvis", (0, 0.09, 0), 14.16, (0, 0, -0.173), (0.072, 0.072, 0.211),
            ("", "thigh"),
            (Joint("hip_flexion", BACK_Y, (-35, 120), 150),
             Joint("hip_abduction", X, (-45, 45), 150),
             Joint("hip_rotation", BACK_Z, (-65, 65), 150))),
    Segment("shank", "thigh", (0, 0, -0.422), 4.33, (0, 0, -0.194), (0.048, 0.048, 0.217),
            ("", "shank"),
            (Joint("knee", Y, (-10, 135), 150),)),
    Segment("foot", "shank", (0, 0, -0.434), 1.37, (0.054, 0, -0.045), (0.129, 0.05, 0.03),
            ("", ""),
            (Joint("ankle_flexion", BACK_Y, (-50, 50), 60),
             Joint("ankle_roll", BACK_X, (-45, 45), 60),
             Joint("ankle_rotation", BACK_Z, (-40, 40), 60))),
]
# VideoPose3D's keypoints, in its order: name, body and place.
KEYPOINTS: list[tuple[str, str, Vector]] = [
    ("pelvis", "pelvis", (0, 0, 0)),
    *((f"{side}_{name}", f"{side}_{body}", (0, 0, 0)) for side in ("right", "left")
      for name, body in (("hip", "thigh"), ("knee", "shank"), ("ankle", "foot"))),
    ("spine", "abdomen", (0, 0, 0.1)),
    ("thorax", "thorax", (0, 0, 0.15)),
    ("nose", "head", (0.08, 0, 0.09)),
    ("head", "head", (0.01, 0, 0.2)),
    *((f"{side}_{name}", f"{side}_{body}", (0, 0, 0)) for side in ("left", "right")
      for name, body in (("shoulder", "upper_arm"), ("elbow", "forearm"), ("wrist", "hand"))),
]
# fmt: on


def mirrored(vector: Vector, sign: int) -> Vector:
    return vector[0], sign * vector[1], vector[2]


def _on_both_sides() -> Iterator[Segment]:
    limbs = {segment.name for segment in _LIMBS}
    for side, sign in SIDES.items():
        for segment in _LIMBS:
            # An axis mirrors the other way, so that an angle means the same on both sides.
            joints = [
                joint._replace(name=f"{side}_{joint.name}", axis=(sign * x, y, sign * z))
                for joint in segment.joints
                for x, y, z in [joint.axis]
            ]
            yield segment._replace(
                name=f"{side}_{segment.name}",
                parent=f"{side}_{segment.parent}" if segment.parent in limbs else segment.parent,
                origin=mirrored(segment.origin, sign),
                center=mirrored(segment.center, sign),
                joints=tuple(joints),
            )


SEGMENTS = {segment.name: segment for segment in (*_TRUNK, *_on_both_sides())}


def scale_of(subject: Subject, body: str) -> np.ndarray:
    """The factors (3,) from the reference man's places in a body to the subject's."""
    across, along = (subject.proportions.get(name, 1.0) for name in SEGMENTS[body].stretch)
    return subject.height / REFERENCE_HEIGHT * np.array([1, across, along])


def origin_of(subject: Subject, body: str) -> np.ndarray:
    """In its parent."""
    segment = SEGMENTS[body]
    return (
        np.array(segment.origin) * scale_of(subject, segment.parent)
        if segment.parent
        else np.zeros(3)
    )


def hip_height(subject: Subject) -> float:
    leg = origin_of(subject, "left_shank") + origin_of(subject, "left_foot")
    return float(ANKLE_HEIGHT * scale_of(subject, "left_foot")[2] - leg[2])


def stature(subject: Subject) -> float:
    """The height with the proportions counted in."""

    def neck(one: Subject) -> float:
        return hip_height(one) + sum(
            origin_of(one, body)[2] for body in ("abdomen", "thorax", "head")
        )

    return subject.height + neck(subject) - neck(Subject(subject.height))
