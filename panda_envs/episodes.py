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
from panda_envs.actuation import Actuation, Grips
from panda_envs.observation import observation_of, observation_of_task
from panda_envs.pictures import Pictures
from panda_envs.settings import as_goal, task_and_settings
from panda_envs.sparse_reward import info_for_hindsight, reward_in_hindsight
from panda_envs.stage import Stage, scene_of
from panda_envs.task import ArmTask, State, checked_start, facts_of, require_points
from panda_envs.variation import Variation
from sim_com_node.stepping import dragged_fingers, step_batch


class Episodes(Task):
    """`state` is the true one, after the last step or reset."""

    def __init__(self, count: int, threads: int, rules: str | type, **options: Any) -> None:
        self.rules: ArmTask
        self.rules, self.settings = task, settings = task_and_settings(rules, options)
        self._scene = scene = scene_of(task, settings)
        self.schema = schema = settings.schema_of(task, scene)
        self._stage = stage = Stage(scene, task, count, threads, settings.period)
        super().__init__(stage.simulations)
        model, self._variation = stage.simulations.model, Variation(stage, settings)
        arms, gripper = ManyDynamics(count, scene=scene), stage.arm.gripper
        self.actuation = Actuation(schema, arms, settings.gravity_compensation)
        self._gripper = gripper if task.uses_hand else None
        has_law = self._gripper and schema.runs_the_controller
        self._grips = Grips(gripper, count) if gripper and has_law else None
        shown = schema.hidden, schema.cameras, schema.image_size
        self.pictures = Pictures(scene, *shown, meshes=bool(schema.version))
        self.camera = "overview" if scene.spec.camera("overview") else -1
        self.step_time, self.action_bounds = schema.step_time, self.actuation.targets.bounds
        self.action_size = len(schema.action_names)
        self.options = ["goal"] * task.has_goal
        self.lowest_reward = -1.0 if settings.is_sparse else task.lowest_reward
        self.may_end_early = self.lowest_reward >= 0
        self.goal, self._everyone = np.zeros((count, 3)), np.arange(count)
        self._fingers = dragged_fingers(model)
        self._late_substeps = round(self.actuation.lateness(settings.period) / model.opt.timestep)
        # The last commands, in a ring, of which each arm gets its own delay's.
        longest = round(settings.delay_range[1] / settings.period)
        self._in_flight = np.zeros((longest + 1, count, len(stage.arm.actuators)))
        self._clock = 0
        stage.reset(self._everyone)
        self.look(self._everyone)
        require_points(task, self.state)

    def reset(self, ids: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        self._variation.begin(ids, randoms)
        for index, random in zip(ids.tolist(), randoms, strict=True):
            self.goal[index], places = checked_start(self.rules, random)
            for name, place in places.items():
                self._stage.place(index, name, place)
        self._variation.settle(ids)
        self.look(ids)
        self._in_flight[:, ids] = 0
        self._in_flight[:, ids, :7] = self.actuation.reset(ids, self.state)
        if self._late_substeps:
            self.simulations.ctrl[np.ix_(ids, self._stage.arm.actuators)] = self._in_flight[0, ids]
        if self._grips:
            self._grips.reset(ids, self.state.width)

    def take_options(self, ids: np.ndarray, options: Mapping[str, Any]) -> None:
        if "goal" in options:
            self.goal[ids] = as_goal(options["goal"], len(self.goal))[ids]

    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        task, targets = self.rules, self.actuation.targets
        self.actuation.aim(actions, self.state)
        grip = targets.grip(actions, self._gripper) if self._gripper else np.zeros(1)
        if self._grips:
            self._grips.aim(grip)
        self._drive(grip)
        self._variation.draw_noise(self._everyone)
        self.look(self._everyone)
        if self.settings.is_sparse:
            reward = np.where(task.succeeded(self.state), 0.0, -1.0)
        elif (reward := np.array(task.reward(self.state), float)).min() < task.lowest_reward:
            raise ParameterError(
                f"{type(task).__name__} gave the reward {reward.min():g}; set its lowest_reward"
            )
        return reward.reshape(-1), task.failed(self.state)

    def compute_reward(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> np.ndarray:
        if not self.settings.is_sparse:
            raise ParameterError('only reward="sparse" follows from the goals alone')
        return reward_in_hindsight(self.rules, self._stage.arm.gripper, achieved, desired, info)

    def look(self, ids: np.ndarray) -> None:
        stage, q = self._stage, self._stage.q.copy()
        tcp, rotation = self.actuation.arms.update(q).tcp()
        self.state = State(
            q,
            stage.dq.copy(),
            tcp.copy(),
            width=stage.width,
            objects=stage.things(),
            goal=self.goal,
            gripper=stage.arm.gripper,
            object_joints=stage.object_joints(),
            **self.actuation.targets.orientation_of(rotation),
        )

    @property
    def sensed(self) -> State:
        return self._variation.sensed(self.state)

    def observe(self) -> Any:
        return self._observation(self.pictures.take(self))

    def privileged_state(self) -> np.ndarray:
        """The rows that tell where the objects are, whatever the policy is shown."""
        lead = self.actuation.targets.lead(state := self.sensed)
        return observation_of_task("state", self.rules, state, lead, {})

    def _observation(self, images: Mapping[str, np.ndarray]) -> Any:
        kind, lead = self.settings.observation, self.actuation.targets.lead(state := self.sensed)
        return observation_of(self.schema, kind, self.rules, state, lead, images)

    def facts(self) -> dict[str, np.ndarray]:
        more = info_for_hindsight(self.rules, self.state) if self.settings.is_sparse else {}
        return facts_of(self.rules, self.state) | more

    def expert(self) -> np.ndarray:
        """It sees the true state."""
        aim, actuation = self.rules.expert(self.state), self.actuation
        return actuation.targets.actions_for(aim, self.state, actuation.arms)

    def spaces(self) -> tuple[spaces.Space, spaces.Box]:
        rows, actions = self._observation({}), spaces.Box(*self.action_bounds.astype(np.float32))
        if not isinstance(rows, dict):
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

    def _drive(self, grip: np.ndarray) -> None:
        """One step. `grip` is the gripper's control, unless the controller's law works it."""
        simulations, stage, ring = self.simulations, self._stage, self._in_flight
        q, dq, ctrl, motors = stage.q, stage.dq, simulations.ctrl, stage.arm.actuators
        period, periods = self.settings.period, self.settings.periods
        # Steady torques that have filled the ring need no more attention.
        is_steady = self.actuation.is_steady and not (stage.seals or self._grips)
        rounds = min(len(ring), periods) if is_steady else periods
        if self._late_substeps:
            step_batch(simulations, self._fingers, self._late_substeps)
        for left in reversed(range(rounds)):
            self._clock += 1
            newest = ring[self._clock % len(ring)]
            newest[:, :7] = self.actuation.torques(q.copy(), dq.copy(), period)
            if self._grips:
                grip = self._grips.controls(*stage.fingers, period)
            newest[:, 7:] = grip[:, None]
            sent = (self._clock - self._variation.delay) % len(ring)
            ctrl[:, motors] = ring[sent, self._everyone]
            substeps = stage.substeps
            if not left:
                substeps += (periods - rounds) * substeps - self._late_substeps
            if substeps:
                step_batch(simulations, self._fingers, substeps)
            if stage.seals:
                stage.seals.check(period)
