"""A schema's observations and actions on a `Panda`, simulated or real."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_control import Panda
from panda_control.client.motion import Motion
from panda_control.laws.hybrid import DROID_GAINS
from panda_core.errors import ParameterError
from panda_core.learning.envs import row_of
from panda_core.robot import READY
from panda_core.spatial import as_pose, quaternion_of
from panda_envs.actions import ActionTargets, hand_switch, require_action
from panda_envs.observation import observation_of
from panda_envs.schema import Schema
from panda_envs.settings import as_goal
from panda_envs.task import ArmTask, State, Thing

Senses = Callable[[], Mapping[str, Any]]
_JOINT_GAIN = 8.0  # 1/s, from the way to a joint target to the velocity that is asked for.
_CHANGE_OF_LAW = 0.002  # Seconds.


class ArmEnv:
    """One episode, from where the arm is now. Nothing moves before the first `step`.

    `state` is that of the last `look`. It has the objects of `task`, if there is one, from
    `object_poses` or else from the simulator. `images` gives each camera's picture by its name.
    """

    def __init__(
        self,
        arm: Panda,
        schema: Schema,
        *,
        goal: ArrayLike | None = None,
        images: Senses | None = None,
        task: ArmTask | None = None,
        object_poses: Senses | None = None,
    ) -> None:
        if schema.action == "torque":
            raise ParameterError("Panda sends no torques; see examples/run_policy.py for a node")
        if schema.has_goal == (goal is None):
            raise ParameterError(f"this policy {'needs a' if goal is None else 'takes no'} goal")
        self._gripper = arm.gripper if schema.has_gripper else None
        if schema.has_gripper and not self._gripper:
            raise ParameterError("this policy works a gripper, and the arm has none")
        self.arm, self.schema, self._task = arm, schema, task
        self._poses, self._images = object_poses or self._true_poses, images or self._pictures
        self.targets = ActionTargets(schema, arm.robot, arm.fk(READY)[:3, :3])
        self._switch = hand_switch(self._gripper) if self._gripper else None
        self._goal, self._time = as_goal((0, 0, 0) if goal is None else goal, 1), -np.inf
        self._grip: Motion | None = None
        self._due: float | None = None
        self._positions: dict[str, np.ndarray] = {}
        self.look()
        self.targets.reset(np.zeros(1, int), self.state)

    def look(self) -> None:
        """Bring `state` up to date. `step` does that by itself."""
        arm, task = self.arm, self._task
        poses = self._poses() if task else {}
        seconds, self._time = max((now := arm.time) - self._time, 1e-3), now
        for name in (*task.objects, *task.object_joints) if task else ():
            if name not in poses:
                raise ParameterError(f"object_poses gave no pose of {name}")
        things = {n: self._thing(n, poses[n], seconds) for n in (task.objects if task else ())}
        joints = {n: np.full(1, poses[n], float) for n in (task.object_joints if task else ())}
        tcp = arm.fk(q := arm.q)[None]
        self.state = State(
            q[None],
            arm.dq[None],
            tcp[:, :3, 3],
            width=np.array([arm.width if self._gripper else 0.0]),
            objects=things,
            goal=self._goal,
            gripper=arm.gripper,
            object_joints=joints,
            **self.targets.orientation_of(tcp[:, :3, :3]),
        )

    def observe(self, kind: str = "pixels") -> Any:
        """As an environment with `observation=kind` has it."""
        images = self._checked(self._images()) if self.schema.cameras else {}
        lead = self.targets.lead(self.state)
        return row_of(observation_of(self.schema, kind, self._task, self.state, lead, images), 0)

    def step(self, action: ArrayLike) -> np.ndarray:
        """Send an action, wait until the next is due, and return it as it was sent: clipped."""
        targets, bounds = self.targets, self.targets.bounds
        of_target = None if self.schema.kind.step else bounds[:, : targets.size]
        values = require_action(action, len(bounds.T), of_target).clip(*bounds)
        if self._due is None:
            self._begin()
        assert self._due is not None
        targets.take(values[None], self.state)
        self._send_target()
        if self._gripper:
            self._work_gripper(targets.grip(values[None], self._gripper)[0])
        self._due = max(self._due + self.schema.step_time, now := self.arm.time)
        self.arm.wait(self._due - now)
        self.look()
        return values

    def hold(self) -> None:
        """Bring the arm to rest where it is, while a policy is late. The gripper goes on."""
        self.look()
        self.targets.reset(np.zeros(1, int), self.state)
        self._send_target()

    def resume(self) -> None:
        """After time has passed between two steps, let the next action have its whole period."""
        self.look()
        self._due = self._due and self._time

    def _begin(self) -> None:
        if self.schema.runs_the_controller:
            # The controller fades a new law in, which must not weaken the first action.
            self._send_target()
            self.arm.wait(_CHANGE_OF_LAW)
        self._due = self.arm.time

    def _send_target(self) -> None:
        """None is `moving`, since the environments' laws take no velocity from their targets."""
        arm, targets = self.arm, self.targets
        if targets.is_cartesian:
            pose = np.eye(4)
            pose[:3, 3], pose[:3, :3] = targets.target[0], targets.rotation[0]
            arm.set_target(pose, moving=False)
        elif self.schema.action == "droid":
            arm.set_joint_target(targets.target[0], **DROID_GAINS._asdict())
        elif self.schema.runs_the_controller:
            arm.set_joint_target(targets.target[0], moving=False)
        else:
            arm.set_joint_velocity(_JOINT_GAIN * (targets.target - self.state.q)[0])

    def _work_gripper(self, control: float) -> None:
        assert self._switch
        if grip := self._switch.grip(self._time, control):
            if self._grip:
                self._grip.cancel()
            if grip.force:
                self._grip = self.arm.grasp(grip.force, allow_empty=True, wait=False)
            else:
                self._grip = self.arm.open(wait=False)

    def _thing(self, name: str, pose: ArrayLike, seconds: float) -> Thing:
        pose = as_pose(pose)
        position, turn = pose[None, :3, 3].copy(), quaternion_of(pose[:3, :3])
        velocity = (position - self._positions.get(name, position)) / seconds
        self._positions[name] = position
        # The environments' quaternions start with a scalar that is not negative.
        return Thing(position, np.copysign(1, turn[0]) * turn[None], velocity, np.ones(1))

    def _true_poses(self) -> dict[str, Any]:
        assert self._task
        world, task = self.arm.world, self._task
        joints = {name: world.joint(name) for name in task.object_joints}
        return {name: world.pose(name) for name in task.objects} | joints

    def _pictures(self) -> dict[str, np.ndarray]:
        world, size = self.arm.world, self.schema.image_size
        look = ("meshes", self.schema.hidden) if self.schema.version else ()
        return {name: world.camera(name, *size, *look).rgb for name in self.schema.cameras}

    def _checked(self, images: Mapping[str, Any]) -> dict[str, np.ndarray]:
        if not self.schema.version:
            return {name: np.asarray(image)[None] for name, image in images.items()}
        shape, checked = (*self.schema.image_size[::-1], 3), {}
        for name in self.schema.cameras:
            image = np.asarray(images.get(name))
            if image.shape != shape or image.dtype != np.uint8:
                given = f"{image.dtype} {image.shape}" if name in images else "missing"
                raise ParameterError(f"the picture of {name} must be uint8 {shape}; it is {given}")
            checked[name] = image[None]
        return checked
