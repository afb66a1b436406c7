"""Runs an `ArmTask` in many simulations at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import mujoco
import numpy as np
from gymnasium import spaces

from panda_core.errors import ParameterError
from panda_core.learning.task import Task, unbounded
from panda_core.many_dynamics import ManyDynamics
from panda_core.render.looks import model_to_draw
from panda_envs.actuation import Actuation
from panda_envs.observation import observation_of
from panda_envs.pictures import Pictures
from panda_envs.settings import STEP_TIME, as_goal, task_and_settings
from panda_envs.sparse_reward import info_for_hindsight, reward_in_hindsight
from panda_envs.stage import Stage, scene_of
from panda_envs.task import ArmTask, State, facts_of
from panda_envs.variation import Variation
from sim_com_node.stepping import dragged_fingers, step_batch


class Episodes(Task):
    """`state` is the true one, after the last step or reset."""

    step_time = STEP_TIME

    def __init__(self, count: int, threads: int, rules: str | type, **options: Any) -> None:
        self.rules: ArmTask
        self.rules, self.settings = task, settings = task_and_settings(rules, options)
        self._scene = scene = scene_of(task, settings)
        self._stage = stage = Stage(scene, task, count, threads)
        super().__init__(stage.simulations)
        model, self._variation = stage.simulations.model, Variation(stage, settings)
        self.actuation = Actuation(settings, ManyDynamics(count, threads, scene))
        self.pictures = Pictures(scene, task.hidden, settings.shown_cameras, settings.image_shape)
        self.camera = "overview" if scene.spec.camera("overview") else -1
        self.action_size = self.actuation.targets.size + task.uses_hand
        self.options = ["goal"] * task.has_goal
        self.lowest_reward = -1.0 if settings.is_sparse else task.lowest_reward
        self.may_end_early = self.lowest_reward >= 0
        self.goal, self._everyone = np.zeros((count, 3)), np.arange(count)
        self._substeps = round(settings.control_period / model.opt.timestep)
        self._fingers = dragged_fingers(model)
        self._periods = round(STEP_TIME / settings.control_period)
        # The last commands, in a ring, of which each arm gets its own delay's.
        longest = round(settings.delay_range[1] / settings.control_period)
        self._in_flight = np.zeros((longest + 1, count, len(stage.arm.actuators)))
        self._clock = 0
        stage.reset(self._everyone)
        self.look(self._everyone)

    def reset(self, ids: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        self._variation.begin(ids, randoms)
        for index, random in zip(ids.tolist(), randoms, strict=True):
            self.goal[index], places = self.rules.start(random)
            for name, place in places.items():
                self._stage.place(index, name, place)
        self._variation.settle(ids)
        self.look(ids)
        self._in_flight[:, ids] = 0
        self._in_flight[:, ids, :7] = self.actuation.reset(ids, self.state)

    def take_options(self, ids: np.ndarray, options: Mapping[str, Any]) -> None:
        if "goal" in options:
            self.goal[ids] = as_goal(options["goal"], len(self.goal))[ids]

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        task, size = self.rules, self.actuation.targets.size
        self.actuation.aim(actions[:, :size], self.state)
        gripper = self._stage.arm.gripper
        self._drive(2 * gripper.force * actions[:, size:] if gripper and task.uses_hand else 0.0)
        self._variation.draw_noise(self._everyone)
        self.look(self._everyone)
        if self.settings.is_sparse:
            reward = np.where(task.succeeded(self.state), 0.0, -1.0)
        elif (reward := np.array(task.reward(self.state), float)).min() < task.lowest_reward:
            raise ParameterError(
                f"{type(task).__name__} gave the reward {reward.min():g}; set its lowest_reward"
            )
        return reward, task.failed(self.state)

    def compute_reward(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> np.ndarray:
        if not self.settings.is_sparse:
            raise ParameterError('only reward="sparse" follows from the goals alone')
        return reward_in_hindsight(self.rules, self._stage.arm.gripper, achieved, desired, info)

    def look(self, ids: np.ndarray) -> None:
        stage, q = self._stage, self._stage.q.copy()
        tcp, rotation = self.actuation.arms.update(q).tcp()
        arm = q, stage.dq.copy(), tcp.copy(), self.actuation.targets.yaw_of(rotation), stage.width
        self.state = State(*arm, stage.things(), self.goal, stage.arm.gripper)

    @property
    def sensed(self) -> State:
        return self._variation.sensed(self.state)

    def observe(self, kind: str = "") -> Any:
        kind, state = kind or self.settings.observation, self.sensed
        images = self.pictures.take(self) if kind == "pixels" else {}
        return observation_of(kind, self.rules, state, self.actuation.targets.lead(state), images)

    def facts(self) -> dict[str, np.ndarray]:
        more = info_for_hindsight(self.rules, self.state) if self.settings.is_sparse else {}
        return facts_of(self.rules, self.state) | more

    def expert(self) -> np.ndarray:
        """It sees the true state."""
        return self.actuation.targets.expert(self.rules, self.state)

    def spaces(self) -> tuple[spaces.Space, spaces.Box]:
        lead, kind = self.actuation.targets.lead(self.state), self.settings.observation
        rows = observation_of(kind, self.rules, self.state, lead, {})
        actions = spaces.Box(-1, 1, (self.action_size,), np.float32)
        if kind == "state":
            return unbounded(len(rows.T)), actions
        shape = *self.pictures.size[::-1], 3
        images = {name: spaces.Box(0, 255, shape, np.uint8) for name in self.pictures.cameras}
        parts = {name: unbounded(len(each.T)) for name, each in rows.items()} | images
        return spaces.Dict(dict(parts)), actions

    def model_to_draw(self) -> mujoco.MjModel:
        return model_to_draw(self._scene, "fine", self.rules.hidden)

    def dress(self, index: int, model: mujoco.MjModel) -> None:
        self._variation.dress(index, model)

    def goal_to_draw(self, index: int) -> np.ndarray | None:
        return self._stage.in_world(self.goal[index]) if self.rules.has_goal else None

    def close(self) -> None:
        self.pictures.close()

    def _drive(self, grip: np.ndarray | float) -> None:
        """One step, with `grip` as the gripper's control."""
        simulations, ring, period = self.simulations, self._in_flight, self.settings.control_period
        q, dq, ctrl, motors = (
            self._stage.q,
            self._stage.dq,
            simulations.ctrl,
            self._stage.arm.actuators,
        )
        # Steady torques that have filled the ring need no more attention.
        seals = self._stage.seals
        is_steady = self.actuation.is_steady and not seals
        rounds = min(len(ring), self._periods) if is_steady else self._periods
        for left in reversed(range(rounds)):
            self._clock += 1
            newest = ring[self._clock % len(ring)]
            newest[:, :7], newest[:, 7:] = self.actuation.torques(q.copy(), dq.copy(), period), grip
            ctrl[:, motors] = ring[
                (self._clock - self._variation.delay) % len(ring), self._everyone
            ]
            periods = 1 if left else 1 + self._periods - rounds
            step_batch(simulations, self._fingers, periods * self._substeps)
            if seals:
                seals.check(period)
