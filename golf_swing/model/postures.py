"""A plain swing's postures, from the top (-1) through the address (0) to the finish (1)."""

import math
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import mujoco
import numpy as np

from golf_swing.model import anatomy, mjcf
from golf_swing.model.anatomy import SIDES
from golf_swing.model.skeleton import Rows, Skeleton
from panda_core.spatial import rotation_from_vector

PHASES = np.linspace(-1, 1, 81)
_RELAXED = {
    "lumbar_flexion": 8,
    "thoracic_flexion": 8,
    "neck_flexion": 15,
    "pelvis_about_y": 22,
    "hip_flexion": 38,
    "hip_abduction": 10,
    "knee": 25,
    "ankle_flexion": 8,
    "protraction": 12,
    "shoulder_flexion": 40,
    "shoulder_abduction": -12,
    "elbow": 15,
    "wrist_deviation": -20,
}
_GIVE = {"pelvis": 100, "lumbar": 0.2, "thoracic": 0.2, "girdle": 0.2, "ankle_rotation": 0.2}
_LIMIT_MARGIN, _AIM = 0.12, 0.018  # Radians.
_HAND_PLANE = math.radians(58)


def _turned(pitch: float, yaw: float) -> np.ndarray:
    """Leaning forward, and then turned about its own long axis, in degrees."""
    lean, turn = np.radians([(0, pitch, 0), (0, 0, yaw)])
    return rotation_from_vector(lean) @ rotation_from_vector(turn)


def relaxed_pose(skeleton: Skeleton) -> np.ndarray:
    """Roughly at address, with no regard for the feet or the club."""
    q = np.radians(skeleton.vector(_RELAXED))
    q[2] = 0.96 * anatomy.hip_height(skeleton.subject)
    return q


class Phases(NamedTuple):
    """How far each part is, from its top (-1) through the address (0) to its finish (1)."""

    pelvis: float = 0.0
    thorax: float = 0.0
    arms: float = 0.0
    wrists: float = 0.0


def _stand(skeleton: Skeleton, phases: Phases) -> list[Rows]:
    subject = skeleton.subject
    size, turn = subject.height / anatomy.REFERENCE_HEIGHT, subject.forward * phases.thorax
    rows = [skeleton.keep_limits(_LIMIT_MARGIN), skeleton.hold_club(2e-5, 2e-4)]
    for side, sign in SIDES.items():
        foot = np.array([skeleton.body(f"{side}_foot")])
        ankle = size * np.array([[0, 0.23 * sign, anatomy.ANKLE_HEIGHT]])
        rows.append(skeleton.reach(foot, np.zeros((1, 3)), ankle, 2e-5))
        rows.append(skeleton.face(f"{side}_foot", _turned(0, 12 * sign), 2e-4))
    jacobian = np.empty((3, skeleton.model.nv))
    mujoco.mj_jacSubtreeCom(skeleton.model, skeleton.data, jacobian, skeleton.body("pelvis"))
    off_balance = np.array([0.04 * size, 0]) - skeleton.data.body("pelvis").subtree_com[:2]
    return [
        *rows,
        Rows.within(0.002, off_balance, jacobian[:2]),
        skeleton.face("pelvis", _turned(22, 35 * subject.forward * phases.pelvis), 0.05),
        skeleton.face("thorax", _turned(38, 75 * turn), 0.05),
        skeleton.face("head", _turned(52, 15 * turn), 0.1),
    ]


def address_pose(skeleton: Skeleton) -> np.ndarray:
    """The club's sole is level, its face square, and its centre as high as the ball's."""
    relaxed, give = (
        relaxed_pose(skeleton),
        skeleton.vector(_GIVE | {"knee": 0.1, "elbow": 0.15}, 0.5),
    )
    head, ball = (
        np.array([skeleton.body("club_head")]),
        [[0, 0, mjcf.TEE_HEIGHT + mjcf.BALL_RADIUS]],
    )
    # A toe that is up or down turns a lofted face aside.
    assert skeleton.subject.club
    lie = _AIM / math.sin(math.radians(skeleton.subject.club.loft))
    return skeleton.solve(
        relaxed,
        lambda: [
            *_stand(skeleton, Phases()),
            skeleton.stay_near(relaxed, give),
            skeleton.reach(head, np.zeros((1, 3)), np.array(ball), (np.inf, 0.05, 2e-4)),
            skeleton.face("club_head", np.eye(3), (0.005, lie, 0.005)),
        ],
        rounds=400,
    )


def swing_postures(skeleton: Skeleton) -> np.ndarray:
    """(len(PHASES), coordinates), with all parts in step."""
    middle = len(PHASES) // 2
    back, through = (
        postures_along(skeleton, (Phases(at, at, at, math.tanh(at / 0.5)) for at in half))
        for half in (PHASES[middle - 1 :: -1], PHASES[middle + 1 :])
    )
    return np.r_[back[:0:-1], through]


def postures_along(skeleton: Skeleton, way: Iterable[Phases]) -> np.ndarray:
    """The address, and then one for each. The hands go round the chest, and the club hinges."""
    address, give = (
        address_pose(skeleton),
        skeleton.vector(_GIVE | {"knee": 0.15, "elbow": 0.3}, 0.5),
    )
    club, forward = skeleton.body("club"), skeleton.subject.forward
    butt, shaft = skeleton.data.xpos[club].copy(), -skeleton.rotation(club)[:, 2].copy()
    down_the_arms = np.array([math.cos(_HAND_PLANE), 0, -math.sin(_HAND_PLANE)])
    hub = butt - 0.27 * skeleton.subject.height * down_the_arms

    def wishes(phases: Phases) -> list[Rows]:
        arm_turn = math.radians(105) * phases.arms * forward
        club_turn = arm_turn + math.radians(85) * phases.wrists * forward
        hands = hub + rotation_from_vector(np.cross(down_the_arms, (0, 1, 0)) * arm_turn) @ (
            butt - hub
        )
        direction = rotation_from_vector(np.cross(shaft, (0, 1, 0)) * club_turn) @ shaft
        ends = np.array([hands, hands + direction])
        return [
            *_stand(skeleton, phases),
            skeleton.stay_near(address, give),
            skeleton.reach(np.array([club, club]), np.array([[0, 0, 0], [0, 0, -1.0]]), ends, 0.02),
        ]

    postures = [address]
    for phases in way:
        postures.append(skeleton.solve(postures[-1], partial(wishes, phases)))
    return np.array(postures)
