"""Where everything around an arm is now, what the arm holds, and how near things are, by MuJoCo."""

import copy
from collections.abc import Callable, Collection
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.arms import Arm, subtree
from panda_core.collision import name_of
from panda_core.errors import UnknownNameError
from panda_core.model import start_of, unknown_name
from panda_core.scene import Scene
from panda_core.spatial import pose_from, position_and_quaternion

SIGHT = 0.02  # Metres. MuJoCo reports no shapes that are farther apart.
_GRIP_GAP = 0.001


class SceneState(NamedTuple):
    """MuJoCo's state of a whole scene. `held` names what the hand has, if that is known already."""

    qpos: np.ndarray
    mocap_pos: np.ndarray
    mocap_quat: np.ndarray
    held: str = ""

    @classmethod
    def of(cls, data: mujoco.MjData, held: str = "") -> "SceneState":
        return cls(data.qpos.copy(), data.mocap_pos.copy(), data.mocap_quat.copy(), held)


class Gap(NamedTuple):
    """The least distance between two bodies. `geom` is on the higher of their two `links`."""

    distance: float
    links: tuple[int, int]
    geom: int
    other: int


class Surroundings:
    """`situate` sets the scene, and the other methods then move the arm, with what it holds.

    `links` says for each geom how many of the arm's joints move it. `up` is against gravity, in the
    world's axes. `checkpoint` is called before each measurement, and may raise to end a search.
    """

    def __init__(self, scene: Scene, arm: Arm) -> None:
        self.checkpoint: Callable[[], None] = lambda: None
        self.model = model = copy.copy(scene.model)
        model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_OVERRIDE.value
        model.opt.o_margin = SIGHT
        self.arm, self.data, self._scene = arm, start_of(model), scene
        self._start, weight = SceneState.of(self.data), np.linalg.norm(model.opt.gravity)
        self.up = -model.opt.gravity / weight if weight else np.array([0.0, 0, 1])
        self.up_from_base = self.up @ arm.base_pose[:3, :3]
        moved = [subtree(model, [body]) for body in model.jnt_bodyid[arm.joints[:7]]]
        self._own_links = np.sum([np.isin(model.geom_bodyid, bodies) for bodies in moved], axis=0)
        is_arm = np.isin(model.geom_bodyid, np.concatenate([each.bodies for each in scene.arms]))
        self._is_loose = (model.body_treeid[model.geom_bodyid] >= 0) & ~is_arm
        # Each geom of the world's own body stands for itself.
        self._owners = np.where(
            model.geom_bodyid, model.geom_bodyid, ~np.arange(model.ngeom)
        ).tolist()
        self.situate(self.data.qpos[arm.qpos].copy())

    def situate(
        self,
        start: np.ndarray,
        situation: SceneState | None = None,
        touch: Collection[str] = (),
    ) -> None:
        """`start` has the arm's joints and fingers."""
        data, situation = self.data, situation or self._start
        data.qpos, data.mocap_pos, data.mocap_quat = situation[:3]
        data.qpos[self.arm.qpos[: len(start)]] = start
        self._collide()
        self._hold(self.model.body(situation.held).id if situation.held else self.between_fingers())
        self.counts = np.ones(self.model.ngeom, bool)
        for name in [touch] if isinstance(touch, str) else touch:
            self.counts[self._geoms_of(name)] = False
        self._link_list, self._count_list = self.links.tolist(), self.counts.tolist()

    def ignore_the_world(self) -> None:
        """Until the next `situate`, only the arm's own bodies and what it holds count."""
        self.counts = self.is_held | np.isin(self.model.geom_bodyid, self.arm.bodies)
        self._count_list = self.counts.tolist()

    def between_fingers(self, tolerance: float = _GRIP_GAP) -> int:
        """The free body that two moving parts of the tool touch, or 0."""
        roots = self.model.body_rootid[self._pinched(tolerance)]
        return next((int(body) for body in roots if self._free_qpos(body) is not None), 0)

    def ignore_a_handle(self) -> None:
        """Until the next `situate`, a drawer or a door that the fingers hold gives way."""
        trees = self.model.body_treeid
        is_pinched = np.isin(trees[self.model.geom_bodyid], trees[self._pinched(_GRIP_GAP)])
        self.counts &= self.is_held | ~is_pinched
        self._count_list = self.counts.tolist()

    def gaps(self, q: np.ndarray) -> dict[tuple[int, int], Gap]:
        """For each pair of bodies that counts and is within `SIGHT`, at the angles `q`, (7,)."""
        self.checkpoint()
        data, links, counts = self.data, self._link_list, self._count_list
        data.qpos[self._qpos] = q
        if self._carried:
            mujoco.mj_kinematics(self.model, data)
            qpos, in_wrist = self._carried
            qpos[:3], qpos[3:] = position_and_quaternion(self._wrist_pose() @ in_wrist)
        self._collide()
        gaps: dict[tuple[int, int], Gap] = {}
        contacts = zip(data.contact.geom.tolist(), data.contact.dist.tolist(), strict=True)
        for (geom, other), distance in contacts:
            if (
                links[geom] != links[other]
                and counts[geom]
                and counts[other]
                and min(geom, other) >= 0
            ):
                if links[geom] < links[other]:
                    geom, other = other, geom
                key = self._owners[geom], self._owners[other]
                is_mount = links[geom] == 1 and key[1] == self.arm.bodies[0]
                if not is_mount and (key not in gaps or distance < gaps[key].distance):
                    gaps[key] = Gap(distance, (links[other], links[geom]), geom, other)
        return gaps

    def describe(self, gap: Gap) -> str:
        return f"{name_of(self.model, gap.geom)} touches {name_of(self.model, gap.other)}"

    def _pinched(self, tolerance: float) -> list[int]:
        """The first body of each loose tree that two moving parts of the tool touch."""
        model, contact = self.model, self.data.contact
        wrist = model.body_weldid[model.jnt_bodyid[self.arm.joints[6]]]
        fingers: dict[int, set[int]] = {}
        close = contact.geom[(contact.dist < tolerance) & (contact.geom >= 0).all(axis=1)]
        for ours, theirs in [*close, *close[:, ::-1]]:
            if self._own_links[ours] == 7 and self._is_loose[theirs]:
                part, body = model.body_weldid[model.geom_bodyid[ours]], model.geom_bodyid[theirs]
                fingers.setdefault(model.body_treeid[body], set()).add(part)
        pinched = (tree for tree, parts in fingers.items() if len(parts - {wrist}) > 1)
        return [int(np.argmax(model.body_treeid == tree)) for tree in pinched]

    def _collide(self) -> None:
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)

    def _hold(self, body: int) -> None:
        model, data, self._qpos = self.model, self.data, self.arm.qpos[:7]
        self.is_held = (model.body_rootid[model.geom_bodyid] == body) & bool(body)
        self.links = np.where(self.is_held, 7, self._own_links)
        self._carried = None
        if body and (qpos := self._free_qpos(body)) is not None:
            pose = pose_from(data.xpos[body], data.xquat[body])
            self._carried = qpos, np.linalg.solve(self._wrist_pose(), pose)
        self.levers = self._levers()

    def _free_qpos(self, body: int) -> np.ndarray | None:
        joint = self.model.body_jntadr[body]
        is_free = joint >= 0 and self.model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_FREE.value
        return self.data.joint(joint).qpos if is_free else None

    def _wrist_pose(self) -> np.ndarray:
        wrist = self.model.jnt_bodyid[self.arm.joints[6]]
        return pose_from(self.data.xpos[wrist], self.data.xquat[wrist])

    def _levers(self) -> np.ndarray:
        """(7, 8): the farthest that any point of a link can be from a joint's axis."""
        data, joints, levers = self.data, self.arm.joints[:7], np.zeros((7, 8))
        anchors, axes = data.xanchor[joints], data.xaxis[joints]
        geoms = np.flatnonzero(self.links)
        joint, bounds = self.links[geoms] - 1, self.model.geom_rbound[geoms]
        offsets, reach, width = data.geom_xpos[geoms] - anchors[joint], np.zeros(7), np.zeros(7)
        np.maximum.at(reach, joint, np.linalg.norm(offsets, axis=1) + bounds)
        np.maximum.at(width, joint, _from_axis(offsets, axes[joint]) + bounds)
        steps = np.diff(anchors, axis=0)
        along, sideways = (
            np.r_[0, np.linalg.norm(steps, axis=1).cumsum()],
            _from_axis(steps, axes[:6]),
        )
        levers[:6, 1:] = np.triu((sideways - along[1:])[:, None] + along + reach, 1)
        levers[range(7), range(1, 8)] = width
        return levers

    def _geoms_of(self, name: str) -> np.ndarray:
        model, arms = self.model, {arm.name: arm.bodies for arm in self._scene.arms}
        bodies = [model.body(index).name for index in range(1, model.nbody)]
        geoms = [model.geom(index).name for index in range(model.ngeom)]
        if name and name in bodies:
            return np.isin(model.geom_bodyid, subtree(model, [model.body(name).id]))
        if name and name in geoms:
            return np.equal(geoms, name)
        if name in list(arms):
            return np.isin(model.geom_bodyid, arms[name])
        raise UnknownNameError(unknown_name("body", name, list(filter(None, bodies + geoms))))


def _from_axis(offsets: np.ndarray, axes: np.ndarray) -> np.ndarray:
    squares = (offsets**2).sum(axis=1) - (offsets * axes).sum(axis=1) ** 2
    return np.sqrt(squares.clip(0))
