"""Runs a Reach policy in a node of your own, with the same inputs and control law."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_core.learning.envs import row_of
from panda_core.many_dynamics import ManyDynamics
from panda_envs.actuation import Actuation
from panda_envs.observation import observation_of
from panda_envs.settings import task_and_settings
from panda_envs.stage import scene_of
from panda_envs.task import State
from panda_envs.tasks.reach import Reach


class ReachDriver:
    """Turns an arm's states into commands with a trained Reach policy.

    `policy` maps an observation to an action. `options` are those that it was trained with.
    """

    def __init__(
        self, policy: Callable[[np.ndarray], np.ndarray], goal: ArrayLike, **options: Any
    ) -> None:
        self.goal, self.distance = np.asarray(goal, float), math.inf
        self._task, settings = task_and_settings(Reach, options)
        self._schema = settings.schema_of(self._task, scene := scene_of(self._task, settings))
        self._observation = settings.observation if settings.schema else "state"
        arms = ManyDynamics(1, scene=scene)
        self._actuation = Actuation(self._schema, arms, settings.gravity_compensation)
        self._policy, self._time, self._decided_at = policy, -math.inf, -math.inf

    def update(self, time: float, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        """The command (8,) for a state of the seven joints."""
        actuation, step_time = self._actuation, self._schema.step_time
        q, dq = q[None].copy(), dq[None].copy()
        if not 0 <= (dt := time - self._time) < 2 * step_time:  # The start, a reset or a stall.
            actuation.reset(np.zeros(1, int), self._state(q, dq))
            self._decided_at, dt = -math.inf, 0.0
        self._time = time
        if time - self._decided_at > step_time - 1e-6:
            state = self._state(q, dq)
            self._decided_at, self.distance = time, float(np.linalg.norm(self.goal - state.tcp))
            lead = actuation.targets.lead(state)
            seen = observation_of(self._schema, self._observation, self._task, state, lead, {})
            action = np.clip(self._policy(row_of(seen, 0)), *actuation.targets.bounds)
            actuation.aim(action[None], state)
        return np.append(actuation.torques(q, dq, dt)[0], 0.0)

    def _state(self, q: np.ndarray, dq: np.ndarray) -> State:
        tcp, rotation = self._actuation.arms.update(q).tcp()
        orientation = self._actuation.targets.orientation_of(rotation)
        no_hand = {"width": np.zeros(1), "objects": {}, "goal": self.goal[None]}
        return State(q, dq, tcp.copy(), **no_hand, **orientation)  # type: ignore[arg-type]
