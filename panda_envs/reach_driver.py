"""Runs a Reach policy in a node of your own, with the same inputs and control law."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_core.many_dynamics import ManyDynamics
from panda_envs.actuation import Actuation
from panda_envs.observation import observation_of
from panda_envs.settings import STEP_TIME, task_and_settings
from panda_envs.stage import scene_of
from panda_envs.task import State
from panda_envs.tasks.reach import Reach


class ReachDriver:
    """`policy` maps an observation to an action. `options` are those that it was trained with."""

    def __init__(
        self, policy: Callable[[np.ndarray], np.ndarray], goal: ArrayLike, **options: Any
    ) -> None:
        self.goal, self.distance = np.asarray(goal, float), math.inf
        self._task, settings = task_and_settings(Reach, options)
        self._actuation = Actuation(settings, ManyDynamics(1, 1, scene_of(self._task, settings)))
        self._policy, self._time, self._decided_at = policy, -math.inf, -math.inf

    def update(self, time: float, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        """The command (8,) for a state of the seven joints."""
        actuation, q, dq = self._actuation, q[None], dq[None]
        if not 0 <= (dt := time - self._time) < 2 * STEP_TIME:  # The start, a reset or a stall.
            actuation.reset(np.zeros(1, int), self._state(q, dq))
            self._decided_at, dt = -math.inf, 0.0
        self._time = time
        if time - self._decided_at > STEP_TIME - 1e-6:
            state = self._state(q, dq)
            self._decided_at, self.distance = time, float(np.linalg.norm(self.goal - state.tcp))
            seen = observation_of("state", self._task, state, actuation.targets.lead(state), {})
            actuation.aim(np.clip(self._policy(seen[0]), -1, 1).astype(float)[None], state)
        return np.append(actuation.torques(q, dq, dt)[0], 0.0)

    def _state(self, q: np.ndarray, dq: np.ndarray) -> State:
        tcp, rotation = self._actuation.arms.update(q).tcp()
        yaw = self._actuation.targets.yaw_of(rotation)
        return State(q, dq, tcp.copy(), yaw, np.zeros(1), {}, self.goal[None])
