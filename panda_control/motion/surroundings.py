"""Where everything around an arm is now, what the arm holds, and how near things are, by MuJoCo."""

import copy
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import mujoco
import numpy as np

from panda_control.motion import cloud, holding
from panda_control.motion.shapes import Shapes, are_solid, shapes_of
from panda_core.arms import Arm, subtree
from panda_core.collision import name_of
from panda_core.errors import UnknownNameError
from panda_core.model import start_of, unknown_name
from panda_core.scene import Scene
from panda_core.scene.attachments import UNKNOWN, Attachment
from panda_core.spatial import pose_from, position_and_quaternion

SIGHT = 0.02  # Metres. MuJoCo reports no shapes that are farther apart.
# The distance of a shape that touches the cloud, whose depth is not known. No load may sink so far.
_IN_CLOUD = -0.01


class SceneState(NamedTuple):
    """MuJoCo's state of a whole scene."""

    qpos: np.ndarray
    mocap_pos: np.ndarray
    mocap_quat: np.ndarray

    @classmethod
    def of(cls, data: mujoco.MjData) -> "SceneState":
        return cls(data.qpos.copy(), data.mocap_pos.copy(), data.mocap_quat.copy())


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
    `attachments` and `cloud` count from the next `situate`.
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
        pads = arm.gripper.pads if arm.gripper else ()
        self._pads = [subtree(model, side.tolist()) for side in pads]
        self.is_solid = are_solid(model)
        self._arms = np.concatenate([each.bodies for each in scene.arms])
        free = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE.value]
        self._free = set(free.tolist()) - set(model.body_rootid[self._arms].tolist())
        self.attachments: Sequence[Attachment] = ()
        self.cloud: cloud.Cloud | None = None
        # Each geom of the world's own body stands for itself.
        self._owners = np.where(
            model.geom_bodyid, model.geom_bodyid, ~np.arange(model.ngeom)
        ).tolist()
        self.situate(self.data.qpos[arm.qpos].copy())

    @cached_property
    def shapes(self) -> Shapes:
        return shapes_of(self.model)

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
        self._hold(self._follow_attachments())
        self.counts = np.ones(self.model.ngeom, bool)
        names = {touch} if isinstance(touch, str) else set(touch)
        self.sees_cloud = bool(self.cloud and not self.cloud.is_empty)
        if cloud.NAME in names and not self._scene.is_taken(cloud.NAME):
            names, self.sees_cloud = names - {cloud.NAME}, False
        for name in sorted(names):
            self.counts[self._geoms_of(name)] = False
        self._link_list, self._count_list = self.links.tolist(), self.counts.tolist()
        self._moving_geoms = np.flatnonzero(self.links * (self.counts & self.is_solid))

    def ignore_the_world(self) -> None:
        """Until the next `situate`, only the arm's own bodies and what it holds count."""
        self.counts = self.is_held | np.isin(self.model.geom_bodyid, self.arm.bodies)
        self._count_list, self.sees_cloud = self.counts.tolist(), False

    def near_gripper(self, tolerance: float) -> int:
        """The free body that is nearest to all of the gripper's pads, within `tolerance`, or 0."""
        return holding.nearest_to_pads(self._contacts, self._pads, self._free, tolerance)

    def pose_of(self, body: int) -> np.ndarray:
        return pose_from(self.data.xpos[body], self.data.xquat[body])

    def tcp_of(self, arm: Arm) -> np.ndarray:
        pose = np.eye(4)
        pose[:3] = np.c_[self.data.site_xmat[arm.tcp].reshape(3, 3), self.data.site_xpos[arm.tcp]]
        return pose

    def remove_from_cloud(self, names: Collection[str] | None = None) -> None:
        """Take the points on these objects out of the cloud, or those on any body at all."""
        assert self.cloud
        # The box around a height field would take along what stands on it.
        known = self.is_solid & (self.model.geom_type != mujoco.mjtGeom.mjGEOM_HFIELD.value)
        if names is not None:
            known &= np.any([self._geoms_of(name) for name in names], axis=0)
        self.cloud.leave_out(self.shapes, self.data, np.flatnonzero(known))

    def ignore_a_handle(self) -> None:
        """Until the next `situate`, a drawer or a door that the gripper holds gives way."""
        trees = self.model.body_treeid
        is_pinched = np.isin(trees[self.model.geom_bodyid], trees[self._gripped])
        self.counts &= self.is_held | ~is_pinched
        self._count_list = self.counts.tolist()

    def gaps(self, q: np.ndarray) -> dict[tuple[int, int], Gap]:
        """For each pair of bodies that counts and is within `SIGHT`, at the angles `q`, (7,)."""
        self.checkpoint()
        data, links, counts = self.data, self._link_list, self._count_list
        data.qpos[self._qpos] = q
        if self._carried:
            mujoco.mj_kinematics(self.model, data)
            tcp = self.tcp_of(self.arm)
            for body, in_tcp in self._carried.items():
                self._put(body, tcp @ in_tcp)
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
        return gaps | self._gaps_to_cloud() if self.sees_cloud else gaps

    def describe(self, gap: Gap) -> str:
        is_cloud = gap.other == self.model.ngeom
        other = "the point cloud" if is_cloud else name_of(self.model, gap.other)
        return f"{name_of(self.model, gap.geom)} touches {other}"

    def _gaps_to_cloud(self) -> dict[tuple[int, int], Gap]:
        """The cloud counts as one more geom of the world's own body."""
        assert self.cloud
        geoms, other = self._moving_geoms, len(self.links)
        distances = self.cloud.gaps(self.shapes, self.data, geoms, SIGHT)
        near = zip(distances.tolist(), geoms.tolist(), strict=True)
        return {
            (self._owners[geom], ~other): Gap(
                distance or _IN_CLOUD, (0, self._link_list[geom]), geom, other
            )
            for distance, geom in sorted((each for each in near if each[0] < SIGHT), reverse=True)
        }

    def _in_gripper(self) -> list[int]:
        """The first body of each tree that the gripper has hold of."""
        model, bodies = self.model, []
        if self.arm.gripper and (sealed := self.arm.gripper.sealed(model, self.data)):
            bodies = [int(np.argmax(model.body_treeid == model.body_treeid[sealed]))]
        elif len(self._pads) == 2:
            bodies = holding.squeezed(self._contacts, self._pads)
        return [body for body in bodies if body and body not in self._arms]

    def _follow_attachments(self) -> list[int]:
        """Bring each attached object to its tool with its load, and list those of this arm."""
        bodies = {
            each: self.model.body(each.name).id for each in self.attachments if each.name != UNKNOWN
        }
        self.loads: dict[str, list[int]] = {}
        self._contacts = holding.Contacts.of(self.model, self.data)
        loose, ours = self._free - set(bodies.values()), []
        for each, body in bodies.items():
            group = holding.with_load(self._contacts, [body], loose, self.up, self._arms)
            wanted = self.tcp_of(self._scene.arm(each.arm)) @ each.pose
            shift = wanted @ np.linalg.inv(self.pose_of(body))
            for member in group:
                self._put(member, shift @ self.pose_of(member))
            self.loads[each.name] = [member for member in group if member != body]
            ours += group if each.arm == self.arm.name else []
        if bodies:
            self._collide()
            self._contacts = holding.Contacts.of(self.model, self.data)
        return ours

    def _collide(self) -> None:
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)

    def _hold(self, attached: list[int]) -> None:
        model, self._qpos, self._gripped = self.model, self.arm.qpos[:7], self._in_gripper()
        if held := [*attached, *self._free.intersection(self._gripped)]:
            held = holding.with_load(self._contacts, held, self._free, self.up, self.arm.bodies)
        self.is_held = np.isin(model.body_rootid[model.geom_bodyid], held)
        self.links = np.where(self.is_held, 7, self._own_links)
        self._carried = {
            body: np.linalg.solve(self.tcp_of(self.arm), self.pose_of(body)) for body in held
        }
        self.levers = self._levers()

    def _put(self, body: int, pose: np.ndarray) -> None:
        qpos = self.data.joint(self.model.body_jntadr[body]).qpos
        qpos[:3], qpos[3:] = position_and_quaternion(pose)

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
