"""Runs a task's policy through `Panda`, in this process or over ROS."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from panda_control import Panda
from panda_control.client.motion import Motion
from panda_control.controller.hand_switch import HandSwitch
from panda_core.errors import ParameterError
from panda_core.gripper import Gripper
from panda_core.learning.envs import row_of
from panda_core.many_dynamics import ManyDynamics
from panda_core.spatial import as_pose, quaternion_of
from panda_envs.action_targets import ActionTargets
from panda_envs.observation import observation_of
from panda_envs.reach_driver import ReachDriver
from panda_envs.settings import STEP_TIME, as_goal, task_and_settings
from panda_envs.stage import scene_of
from panda_envs.task import State, Thing, distance, facts_of

__all__ = ["ReachDriver", "run_policy"]
Senses = Callable[[], Mapping[str, Any]]
_JOINT_GAIN = 8.0  # 1/s, from the way to a joint target to the velocity that is asked for.
_DEAD_BAND = 0.0499  # Of a full grip.
_SAME_TCP = _SAME_OPENING = 0.002


def run_policy(
    arm: Panda,
    name: str,
    policy: Callable[[Any], ArrayLike] | None = None,
    *,
    goal: ArrayLike | None = None,
    steps: int | None = None,
    object_poses: Senses | None = None,
    images: Senses | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Run one episode from where everything is now, and return its last `info`.

    Args:
        name: The environment's, such as `PandaMujoco/Stack-v0`.
        policy: Gives the action for an observation. By default, the task's expert acts.
        goal: A point in the base's frame, if the task has a goal.
        object_poses: Gives each of the task's objects' poses, (4, 4) in the base's frame, by name.
        images: Gives each camera's picture, by name. A real arm needs these two, as it cannot see.
        options: Those of the environment with which the policy was trained.
    """
    episode = _Episode(arm, name, goal, object_poses, images, options)
    try:
        due = arm.time
        for _ in range(episode.task.steps if steps is None else steps):
            episode.act(episode.expert() if policy is None else policy(episode.observe()))
            due = max(due + STEP_TIME, now := arm.time)
            arm.wait(due - now)
            episode.look()
            if episode.task.failed(episode.state)[0]:
                break
    finally:
        arm.stop()
    return {key: each[0].item() for key, each in facts_of(episode.task, episode.state).items()}


class _Episode:
    def __init__(
        self,
        arm: Panda,
        name: str,
        goal: ArrayLike | None,
        object_poses: Senses | None,
        images: Senses | None,
        options: Mapping[str, Any],
    ) -> None:
        registered = dict(gymnasium.spec(name).kwargs)
        if "rules" not in registered:
            raise ParameterError(f"{name} is no task of an arm")
        del registered["task"]
        task, settings = task_and_settings(registered.pop("rules"), registered | dict(options))
        if settings.action == "torque":
            raise ParameterError("Panda sends no torques; see examples/run_policy.py for a node")
        if task.has_goal == (goal is None):
            raise ParameterError(f"{name} {'needs a' if task.has_goal else 'takes no'} goal")
        if arm.is_real and task.objects and not object_poses:
            raise ParameterError(f"a real arm cannot see {task.objects[0]}; give object_poses")
        self.task, self._settings, self._arm, world = task, settings, arm, arm.world
        self._poses = object_poses or (lambda: {each: world.pose(each) for each in task.objects})
        cameras, shape = settings.shown_cameras, settings.image_shape
        self._images = images or (lambda: {c: world.camera(c, *shape).rgb for c in cameras})
        scene = scene_of(task, settings)
        self._model, self._gripper = ManyDynamics(1, 1, scene), scene.arm().gripper
        self._targets = ActionTargets(settings, self._model)
        self._goal, self._time = as_goal((0, 0, 0) if goal is None else goal, 1), -np.inf
        if task.uses_hand and self._gripper:
            self._full_grip = 2 * self._gripper.force
            gripper = _like_that_of(name, self._gripper, arm.gripper)
            self._switch = HandSwitch(
                gripper, _DEAD_BAND * self._full_grip, least_force=1, release_time=np.inf
            )
        self._grip: Motion | None = None
        self._positions: dict[str, np.ndarray] = {}
        self.look()
        if distance(self.state.tcp[0], arm.pose[:3, 3]) > _SAME_TCP:
            raise ParameterError(f"this arm has another TCP than {name}; give both the same tool")
        self._targets.reset(np.zeros(1, int), self.state)

    def look(self) -> None:
        arm, poses, things = self._arm, self._poses(), {}
        seconds, self._time = max((now := arm.time) - self._time, 1e-3), now
        for name in self.task.objects:
            if name not in poses:
                raise ParameterError(f"object_poses gave no pose of {name}")
            pose = as_pose(poses[name])
            position = pose[None, :3, 3].copy()
            velocity = (position - self._positions.get(name, position)) / seconds
            self._positions[name], turn = position, quaternion_of(pose[:3, :3])
            # The environments' quaternions start with a scalar that is not negative.
            things[name] = Thing(
                position, np.copysign(1, turn[0]) * turn[None], velocity, np.ones(1)
            )
        q, width = arm.q[None], np.array([arm.width if self.task.uses_hand else 0.0])
        tcp, rotation = self._model.update(q).tcp()
        yaw = self._targets.yaw_of(rotation)
        self.state = State(
            q, arm.dq[None], tcp.copy(), yaw, width, things, self._goal, self._gripper
        )

    def observe(self) -> Any:
        kind, lead = self._settings.observation, self._targets.lead(self.state)
        images = self._images() if kind == "pixels" else {}
        images = {name: np.asarray(image)[None] for name, image in images.items()}
        return row_of(observation_of(kind, self.task, self.state, lead, images), 0)

    def expert(self) -> np.ndarray:
        return self._targets.expert(self.task, self.state)[0]

    def act(self, action: ArrayLike) -> None:
        action, targets = np.asarray(action, float), self._targets
        if action.shape != (size := targets.size + self.task.uses_hand,) or np.isnan(action).any():
            raise ParameterError(f"an action is {size} numbers, not {action.tolist()}")
        action = action.clip(-1, 1)
        targets.take(action[None, : targets.size], self.state)
        if targets.is_cartesian:
            pose = np.eye(4)
            pose[:3, 3], pose[:3, :3] = targets.target[0], targets.rotation[0]
            self._arm.set_target(pose, moving=False)  # As the environments' spring takes it.
        else:
            self._arm.set_joint_velocity(_JOINT_GAIN * (targets.target - self.state.q)[0])
        if self.task.uses_hand:
            self._work_gripper(self._full_grip * action[-1])

    def _work_gripper(self, control: float) -> None:
        if grip := self._switch.grip(self._time, control):
            if self._grip:
                self._grip.cancel()
            if grip.force:
                self._grip = self._arm.grasp(grip.force, allow_empty=True, wait=False)
            else:
                self._grip = self._arm.open(wait=False)


def _like_that_of(name: str, trained: Gripper, own: Gripper | None) -> Gripper:
    """The arm's `own` gripper, if its width means to the policy what it did in training."""
    if not own or abs(own.widest - trained.widest) > _SAME_OPENING:
        raise ParameterError(f"this arm has another gripper than {name}; give both the same tool")
    return own
