"""Where everything around an arm is now, what the arm holds, and which bodies are obstacles."""

import copy
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import mujoco
import numpy as np

from panda_control.motion import holding
from panda_core.arms import Arm, subtree
from panda_core.collision.checker import Checker
from panda_core.collision.kernels.layout import CLOUD
from panda_core.collision.trees import Cloud
from panda_core.errors import UnknownNameError
from panda_core.model import start_of, tcp_pose_in, unknown_name
from panda_core.scene import Scene
from panda_core.scene.attachments import UNKNOWN, Attachment
from panda_core.spatial import pose_from, position_and_quaternion

CLOUD_NAME = "cloud"  # In `touch`.


class SceneState(NamedTuple):
    """MuJoCo's state of a whole scene."""

    qpos: np.ndarray
    mocap_pos: np.ndarray
    mocap_quat: np.ndarray

    @classmethod
    def of(cls, data: mujoco.MjData) -> "SceneState":
        return cls(data.qpos.copy(), data.mocap_pos.copy(), data.mocap_quat.copy())


class Surroundings:
    """`situate` sets the scene, and `checker` then moves the arms, with what they hold.

    A posture has seven angles for `arm`, and then for each of `others`. `up` is against gravity, in
    the world's axes. `attachments` and `cloud` count from the next `situate`.
    """

    def __init__(self, scene: Scene, arm: Arm, *others: Arm) -> None:
        self.model = model = copy.copy(scene.model)
        model.opt.enableflags |= mujoco.mjtEnableBit.mjENBL_OVERRIDE.value
        model.opt.o_margin = holding.SIGHT
        self.arm, self.arms, self.data, self._scene = arm, (arm, *others), start_of(model), scene
        self._start, weight = SceneState.of(self.data), np.linalg.norm(model.opt.gravity)
        self.up = -model.opt.gravity / weight if weight else np.array([0.0, 0, 1])
        self.up_from_base = self.up @ arm.base_pose[:3, :3]
        self.checker = Checker(model, np.concatenate([each.joints[:7] for each in self.arms]))
        self._arms = np.concatenate([each.bodies for each in scene.arms])
        self._grasps = [holding.Grasp(model, each, self._arms) for each in self.arms]
        free = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE.value]
        self._free = set(free.tolist()) - set(model.body_rootid[self._arms].tolist())
        self.attachments: Sequence[Attachment] = ()
        self.cloud: Cloud | None = None
        self.situate(np.zeros(0))

    def situate(
        self,
        start: np.ndarray,
        situation: SceneState | None = None,
        touch: Collection[str] = (),
    ) -> None:
        """`start` has the first arm's joints and fingers."""
        data, situation = self.data, situation or self._start
        data.qpos, data.mocap_pos, data.mocap_quat = situation[:3]
        data.qpos[self.arm.qpos[: len(start)]] = start
        self._update()
        self._hold(self._follow_attachments())
        self._counts, self._seen_cloud = np.ones(self.model.ngeom, bool), self.cloud
        names = {touch} if isinstance(touch, str) else set(touch)
        if CLOUD_NAME in names and not self._scene.is_taken(CLOUD_NAME):
            names, self._seen_cloud = names - {CLOUD_NAME}, None
        for name in sorted(names):
            self._counts[self._geoms_of(name)] = False
        self.ignore()

    def set_fingers(self, fingers: np.ndarray) -> None:
        """Change nothing but the first arm's gripper."""
        self.data.qpos[self.arm.qpos[7:]] = fingers
        self._update()
        self.ignore()

    def ignore(self, pairs: np.ndarray | None = None) -> None:
        """Until the next change, the `pairs` of bodies, (n, n), may touch, as may the cloud."""
        cloud, allowed = (self._seen_cloud, self._shared) if pairs is None else (None, pairs)
        self.checker.take(self.data, self._counts, self.held, cloud, allowed)

    def ignore_the_world(self) -> None:
        """Until the next `situate`, only the arm's own bodies and what it holds count."""
        self._counts = self.is_held | np.isin(self.model.geom_bodyid, self.arm.bodies)
        self._seen_cloud = None
        self.ignore()

    def ignore_a_handle(self) -> None:
        """Until the next `situate`, a drawer or a door that a gripper holds gives way."""
        if self._gripped:
            trees = self.model.body_treeid
            is_pinched = np.isin(trees[self.model.geom_bodyid], trees[self._gripped])
            self._counts &= self.is_held | ~is_pinched
            self.ignore()

    @property
    def is_held(self) -> np.ndarray:
        """For each geom."""
        return self.held[self.model.geom_bodyid] > 0

    @property
    def is_shared(self) -> bool:
        """Whether two of the arms hold one object. It moves with the first of them."""
        return self._shared is not None

    def near_gripper(self, tolerance: float) -> int:
        """The free body that is nearest to all of the gripper's pads, within `tolerance`, or 0."""
        return holding.nearest_to_pads(self._contacts, self._grasps[0].pads, self._free, tolerance)

    def pose_of(self, body: int) -> np.ndarray:
        return pose_from(self.data.xpos[body], self.data.xquat[body])

    def remove_from_cloud(self, names: Collection[str] | None = None) -> None:
        """Take the points on these objects out of the cloud, or those on any body at all."""
        assert self.cloud
        shapes = self.checker.shapes
        is_known = (shapes.geoms >= 0) & (shapes.records["kind"] < CLOUD)
        if names is not None:
            is_known &= np.any([self._geoms_of(name) for name in names], axis=0)[shapes.geoms]
        self.cloud.leave_out(shapes.records[is_known], shapes.vertices, self.data)

    @cached_property
    def _contacts(self) -> holding.Contacts:
        mujoco.mj_collision(self.model, self.data)
        return holding.Contacts.of(self.model, self.data)

    def _update(self) -> None:
        mujoco.mj_kinematics(self.model, self.data)
        vars(self).pop("_contacts", None)

    def _follow_attachments(self) -> dict[str, list[int]]:
        """Bring each attached object to its tool with its load, and list each arm's."""
        bodies = {
            each: self.model.body(each.name).id for each in self.attachments if each.name != UNKNOWN
        }
        self.loads: dict[str, list[int]] = {}
        loose, attached = self._free - set(bodies.values()), dict[str, list[int]]()
        for each, body in bodies.items():
            group = holding.with_load(self._contacts, [body], loose, self.up, self._arms)
            wanted = tcp_pose_in(self.data, self._scene.arm(each.arm)) @ each.pose
            shift = wanted @ np.linalg.inv(self.pose_of(body))
            for member in group:
                self._put(member, shift @ self.pose_of(member))
            self.loads[each.name] = [member for member in group if member != body]
            attached.setdefault(each.arm, []).extend(group)
        if bodies:
            self._update()
        return attached

    def _hold(self, attached: dict[str, list[int]]) -> None:
        """`held` gives each body the checker's link that holds it, or 0."""
        model, self.held = self.model, np.zeros(self.model.nbody, int)
        self._gripped: list[int] = []
        self._shared: np.ndarray | None = None
        for number, (arm, grasp) in enumerate(zip(self.arms, self._grasps, strict=True), 1):
            gripped = grasp.objects(self.data, lambda: self._contacts)
            self._gripped += gripped
            if roots := [*attached.get(arm.name, ()), *self._free.intersection(gripped)]:
                roots = holding.with_load(self._contacts, roots, self._free, self.up, arm.bodies)
                is_held = np.isin(model.body_rootid, roots)
                if (is_shared := is_held & (self.held > 0)).any():
                    pairs = np.outer(is_shared, self.checker.links == 7 * number)
                    self._shared = pairs if self._shared is None else pairs | self._shared
                self.held[is_held & ~is_shared] = 7 * number

    def _put(self, body: int, pose: np.ndarray) -> None:
        qpos = self.data.joint(self.model.body_jntadr[body]).qpos
        qpos[:3], qpos[3:] = position_and_quaternion(pose)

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
