"""`Gripper`: all that an MJCF cannot say of a gripper. The Franka hand is one."""

import dataclasses
import json
from functools import cached_property, lru_cache
from operator import mul
from typing import Any, NamedTuple

import mujoco
import numpy as np

from panda_core.cup import NEAR, SEALED, SWITCH, Cup
from panda_core.robot import PANDA, Array, frozen

DEFAULT_FORCE = 30.0  # N on each finger, about the least that the Franka hand gives.
GRASP_FORCE = 40.0  # Likewise, of a grasp that names none.
THINNEST = 0.00015  # Metres. Fingers that stop this far apart hold something.
HAND_TCP = 0.1034  # Metres along the flange's z.
_GIVE_OF_STOPS = 0.05  # Of a joint's range. A real Franka hand opens 1 mm a finger past its model.
_DESCRIPTION = "gripper_description"


class Stroke(NamedTuple):
    """Rows from closed to open, evenly spaced in the travel of the actuator.

    `postures` has the joints' positions, and `slopes` how the gap changes with each of them. The
    control is `leverage` times the force on both fingers together, plus `bias` against springs.
    """

    gaps: Array
    postures: Array
    slopes: Array
    leverage: Array
    bias: Array


@dataclasses.dataclass(frozen=True, eq=False)
class Gripper:
    """A gripper's joints, travel, force and speed.

    Each arm of a scene has its own copy, with that scene's names and bodies.

    Its one control is the force on both fingers together, in N, and is positive to open. Forces and
    speeds here are each finger's. `joints` are named as on ROS, and the first is driven.
    """

    name: str
    joints: tuple[str, ...]
    drive: Array
    """The share of the control that each joint gets."""
    stroke: Stroke
    force: float
    speed: float = 0.05
    mass: float = 0.0
    """What the control moves, in kg: the fingers and their gearbox."""
    drag: float = 0.0
    """The force that moving at `speed` takes, if that is enough to matter."""
    pads: tuple[np.ndarray, ...] = ()
    """The bodies that grip: those of each side, or those of a cup."""
    ranges: tuple[tuple[float, float], ...] = ()
    """Those of `joints` in the model. One with no limits has (0, 0)."""
    cup: Cup | None = None
    """If it is a suction cup. The gap is then a vacuum gauge, and the force only switches it."""
    is_franka: bool = False
    """Whether Franka's drivers serve it."""

    @property
    def widest(self) -> float:
        return float(self.stroke.gaps[-1])

    @property
    def narrowest(self) -> float:
        """The gap of the empty, closed gripper."""
        return float(self.stroke.gaps[0])

    @property
    def opened(self) -> Array:
        """The joint positions of the wide open gripper."""
        return self.stroke.postures[-1]

    @property
    def stops(self) -> tuple[list[float], ...]:
        """The joints' lower limits, upper limits, and how far those give way."""
        lowest, highest = np.array(self.ranges).T
        return lowest.tolist(), highest.tolist(), (_GIVE_OF_STOPS * (highest - lowest)).tolist()

    @property
    def slides_by_half_the_gap(self) -> bool:
        """Whether the first joint's position is half the gap."""
        return np.allclose(2 * self.stroke.postures[:, 0], self.stroke.gaps, rtol=0, atol=1e-6)

    @property
    def default_force(self) -> float:
        return min(DEFAULT_FORCE, self.force)

    def holds(self, gap: Any) -> Any:
        """Whether a grasp that ends at this gap holds something."""
        return gap >= self.narrowest + THINNEST

    def gap(self, positions: np.ndarray) -> Any:
        """The gap between the fingertips for joint positions, (..., joints)."""
        first, step, last, _ = self._lookup
        rows = np.rint((positions @ self.drive - first) / step).clip(0, last).astype(int)
        gaps, postures, slopes = (column[rows] for column in self.stroke[:3])
        return gaps + ((positions - postures) * slopes).sum(axis=-1)

    def gap_at(self, driven: Any) -> Any:
        """The gap for positions of the first joint alone.

        A driver reports only that joint.
        """
        order = np.argsort(self.stroke.postures[:, 0])
        known, gaps = self.stroke.postures[order, 0], self.stroke.gaps[order]
        rows = (np.searchsorted(known, driven) - 1).clip(0, len(known) - 2)
        return gaps[rows] + (driven - known[rows]) * (np.diff(gaps) / np.diff(known))[rows]

    def encoder_gap(self, positions: np.ndarray) -> Any:
        """The gap as the gripper's encoder measures it.

        This equals `gap`, except that the Franka hand measures only its first finger.
        """
        return 2 * positions[..., 0] if self.is_franka else self.gap(positions)

    def posture(self, gap: float) -> np.ndarray:
        """The joint positions of the empty gripper at a gap."""
        gaps, postures = self.stroke[:2]
        return np.array([np.interp(gap, gaps, column) for column in postures.T])

    def way_to_open(self, positions: np.ndarray) -> np.ndarray:
        """The direction in which the joints move to widen the gap."""
        gaps, postures = self.stroke[:2]
        row = np.searchsorted(gaps, self.gap(positions)).clip(1, len(gaps) - 1)
        return postures[row] - postures[row - 1]

    def measure(self, positions: list[float], velocities: list[float]) -> tuple[float, ...]:
        """Return half the gap, its rate, the leverage and the bias.

        This is quick enough for a control loop.
        """
        first, step, last, (drive, rows) = self._lookup
        row = round((sum(map(mul, drive, positions)) - first) / step)
        offset, slopes, leverage, bias = rows[0 if row < 0 else last if row > last else row]
        half = offset + sum(map(mul, slopes, positions))
        return half, sum(map(mul, slopes, velocities)), leverage, bias

    def control_behind(self, efforts: np.ndarray) -> float:
        """The control that puts these efforts on `joints`."""
        return float(efforts @ self.drive / (self.drive @ self.drive))

    def sealed(self, model: mujoco.MjModel, data: mujoco.MjData) -> int:
        """The index of the body that a suction cup holds, or 0.

        The positions and poses in `data` decide that.
        """
        if not self.cup:
            return 0
        body = int(self.pads[0][0])
        plunger = model.body_parentid[model.jnt_bodyid] == body
        if not SEALED / 2 < data.qpos[model.jnt_qposadr[plunger][0]] < SWITCH:
            return 0
        return touch.body if (touch := self.cup.touch(model, data, body, NEAR)) else 0

    @cached_property
    def _lookup(self) -> tuple[float, float, int, Any]:
        gaps, postures, slopes, leverage, bias = self.stroke
        first, last = postures[[0, -1]] @ self.drive
        halves = (gaps - (postures * slopes).sum(axis=1)) / 2, slopes / 2, leverage, bias
        rows = list(zip(*(column.tolist() for column in halves), strict=True))
        step = float(last - first) / (len(rows) - 1)
        return float(first), step, len(rows) - 1, (self.drive.tolist(), rows)


FRANKA_HAND = Gripper(
    name="hand",
    joints=("finger_joint1", "finger_joint2"),
    drive=frozen(0.5, 0.5),
    stroke=Stroke(
        gaps=frozen(0, 0.08),
        postures=frozen(0, 0, 0.04, 0.04).reshape(2, 2),
        slopes=frozen(1, 1, 1, 1).reshape(2, 2),
        leverage=frozen(1, 1),
        bias=frozen(0, 0),
    ),
    force=70.0,
    is_franka=True,
)
FINGER_JOINTS = tuple(PANDA.prefix + name for name in FRANKA_HAND.joints)  # The stock Panda's.


def find_gripper(
    model: mujoco.MjModel, prefix: str, ros_prefix: str, bodies: np.ndarray
) -> tuple[Gripper | None, list[int]]:
    """That of the arm which has `prefix` and `bodies`, and the indices of its joints."""
    if (text := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TEXT, text_name(prefix))) >= 0:
        gripper, joints, pads = _read(description_in(model, text))
        indices = [model.joint(name).id for name in joints]
        sides = [[model.body(name).id for name in side] for side in pads]
    elif indices := _franka_fingers(model, bodies):
        mass = 2 * float(model.dof_M0[model.jnt_dofadr[indices[0]]])
        gripper, sides = (
            dataclasses.replace(FRANKA_HAND, mass=mass),
            model.jnt_bodyid[indices, None],
        )
    else:
        return None, []
    names = tuple(ros_prefix + name for name in gripper.joints)
    own = {"pads": tuple(map(np.array, sides)), "ranges": tuple(model.jnt_range[indices].tolist())}
    return dataclasses.replace(gripper, joints=names, **own), indices  # type: ignore[arg-type]


def franka_links(model: mujoco.MjModel, gripper: Gripper | None) -> dict[int, str]:
    """The names that Franka's URDF has for the bodies of its hand. Other grippers have none."""
    if not (gripper and gripper.is_franka):
        return {}
    left, right = (int(side[0]) for side in gripper.pads)
    return {int(model.body_parentid[left]): "hand", left: "leftfinger", right: "rightfinger"}


def text_name(prefix: str) -> str:
    """A model keeps what was found out about a gripper in a custom text, which travels with it."""
    return prefix + _DESCRIPTION


def description_in(model: mujoco.MjModel, text: int) -> str:
    return model.text_data[model.text_adr[text] :][: model.text_size[text] - 1].decode()


def description_of(gripper: Gripper, joints: list[str], pads: list[list[str]]) -> str:
    """`joints` and `pads` are the names that the model has for them."""
    fields = {each.name: getattr(gripper, each.name) for each in dataclasses.fields(gripper)}
    fields |= {"pads": (), "cup": gripper.cup and dataclasses.astuple(gripper.cup)}
    return json.dumps([fields, joints, pads], default=np.ndarray.tolist)


@lru_cache(maxsize=16)
def _read(description: str) -> tuple[Gripper, list[str], list[list[str]]]:
    fields, joints, pads = json.loads(description)
    if cup := fields["cup"]:
        fields["cup"] = Cup(np.array(cup[0]), *cup[1:])
    stroke = Stroke(*map(np.array, fields["stroke"]))
    return Gripper(**fields | {"drive": np.array(fields["drive"]), "stroke": stroke}), joints, pads


def _franka_fingers(model: mujoco.MjModel, bodies: np.ndarray) -> list[int]:
    """Both or none. The hand may have been attached under a prefix of its own."""
    slides = np.isin(model.jnt_bodyid, bodies) & (model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE)
    slides &= (model.jnt_range[:, 0] >= 0) & (model.jnt_range[:, 1] < 0.55 * FRANKA_HAND.widest)
    fingers = [
        joint
        for name in FRANKA_HAND.joints
        for joint in np.flatnonzero(slides).tolist()
        if model.joint(joint).name.endswith(name)
    ]
    return fingers if len(fingers) == 2 else []
