"""Steers the arm with the action `pose`, just as a policy will, and records what was commanded."""

import numpy as np

from panda_control import ExecutionError, Panda, PlanningError
from panda_core.robot import READY
from panda_core.spatial import brief
from panda_envs.actions import turns_from
from panda_envs.arm_env import ArmEnv, Senses
from panda_envs.datasets.recording import Recording
from panda_envs.starts import set_up
from panda_envs.task import ArmTask
from panda_tools.teleop.keyboard import HAND, Keyboard
from panda_tools.teleop.leash import LeashedTarget

_HOLD = 0.15  # Seconds for which a key counts. A terminal tells of no release, but repeats keys.
_LATE = 1.1  # Of an episode's proper duration.


class Demonstrating(Keyboard):
    """Between episodes, it sends nothing until a key asks for a motion."""

    lasting = f"byn {HAND}"

    def __init__(
        self,
        arm: Panda,
        recording: Recording,
        task: ArmTask | None = None,
        images: Senses | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(arm)
        self._recording, self._task, self._images = recording, task, images
        self.period, self._down = recording.schema.step_time, arm.fk(READY)[:3, :3]
        self._env: ArmEnv | None = None
        self._twist, self._ticks_left, self._started_at = np.zeros(6), 0, 0.0
        self._random, self._was_solved = np.random.default_rng(seed), False
        self._goal = set_up(arm, task, self._random) if task else None
        self._new_env().observe()  # A wrong camera is refused now, and the first picture is slow.

    def tick(self) -> str:
        try:
            if not self._env:
                return super().tick()
            self._step(self._env)
        except ExecutionError as error:
            return self._failed(error)
        return self._progress(self._env)

    def _obey(self, key: str) -> str:
        recording = self._recording
        if key == HAND and not recording.schema.has_gripper:
            return "these episodes use no gripper"
        if key not in "bynh":
            return super()._obey(key)
        if recording.is_open != (key in "yn"):
            return (
                "keep or discard the episode first" if recording.is_open else "b begins an episode"
            )
        if key == "b":
            return self._begin()
        self._rest()
        if key == "h":
            try:
                self._arm.move_to_joints(READY, wait=False)
            except PlanningError as error:
                return str(error)
            return "going to the ready pose"
        return self._end(is_kept=key == "y")

    def _begin(self) -> str:
        if self._env:
            self._env.resume()
        else:
            self._arm.stop()  # It may be on its way to the ready pose.
            self._steer()
        self._recording.start()
        self._started_at = self._arm.time
        goal = "" if self._goal is None else f"; the goal is at {brief(self._goal)} m"
        return f"recording episode {self._recording.count}{goal}"

    def _end(self, is_kept: bool) -> str:
        arm, recording = self._arm, self._recording
        seconds, taken = recording.length * self.period, arm.time - self._started_at
        news = f"discarded episode {recording.count}"
        if is_kept and recording.keep():
            news = f"kept episode {recording.count - 1}, of {seconds:.1f} s"
            if taken > _LATE * seconds + self.period:
                news += f". It took {taken:.1f} s, so its steps came late; use smaller pictures"
        recording.discard()
        if not arm.is_real:
            arm.world.reset()
            self._has_closed, self._was_solved = None, False
            self._goal = set_up(arm, self._task, self._random) if self._task else None
        return news

    def _steer(self) -> None:
        if not self._env:
            self._env = self._new_env()
            self._target = LeashedTarget(self._arm.pose)
            # Zero leaves fingers that are partly closed as they are.
            self._first_grip = float(self._is_open())

    def _new_env(self) -> ArmEnv:
        schema = self._recording.schema
        return ArmEnv(self._arm, schema, goal=self._goal, images=self._images, task=self._task)

    def _step(self, env: ArmEnv) -> None:
        seen = env.observe() if self._recording.is_open else None
        twist, self._ticks_left = self._twist * (self._ticks_left > 0), self._ticks_left - 1
        pose = self._target.advance(twist, self._arm.fk(env.state.q[0]), self.period)
        grip = self._first_grip if self._has_closed is None else 1 - 2 * self._has_closed
        turn = turns_from(self._down, pose[None, :3, :3])[0]
        action = env.step([*pose[:3, 3], *turn, *[grip] * env.schema.has_gripper])
        if seen:
            self._recording.add(seen, action)

    def _progress(self, env: ArmEnv) -> str:
        """A goal is not drawn, so each release tells the way to it."""
        if not (task := self._task):
            return ""
        was_solved, self._was_solved = self._was_solved, bool(task.succeeded(env.state)[0])
        if self._was_solved:
            return "" if was_solved else "the task is solved"
        if task.has_goal and self._ticks_left == -round(0.5 / self.period):
            return f"{brief((task.desired(env.state) - task.achieved(env.state))[0])} m to go"
        return ""

    def _move(self, twist: np.ndarray) -> None:
        self._steer()
        self._twist, self._ticks_left = twist, max(round(_HOLD / self.period), 1)

    def _use_hand(self, closes: bool) -> None:
        self._steer()

    def _stop(self) -> None:
        if self._recording.is_open:
            self._target, self._ticks_left = LeashedTarget(self._arm.pose), 0
        else:
            self._rest()

    def _rest(self) -> None:
        self._env, self._ticks_left = None, 0
        self._arm.stop()

    def _failed(self, error: ExecutionError) -> str:
        """An episode cannot go on across a gap."""
        self._rest()
        return f"{error}; {self._end(is_kept=False)}" if self._recording.is_open else str(error)
