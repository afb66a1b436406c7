"""Runs a Reach policy on an arm outside the environment, with the same inputs and control law."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_envs.actuation import Actuation
from panda_envs.arm_task import arm_observation
from panda_envs.settings import STEP_TIME, EnvSettings


class ReachDriver:
    """`policy` maps an observation to an action. `options` are those that it was trained with."""

    def __init__(
        self, policy: Callable[[np.ndarray], np.ndarray], goal: ArrayLike, **options: Any
    ) -> None:
        self.goal, self.distance = np.asarray(goal, float), math.inf
        self._policy, self._actuation = policy, Actuation(EnvSettings(**options), 1, 1)
        self._time = self._decided_at = -math.inf

    def update(self, time: float, q: np.ndarray, dq: np.ndarray) -> np.ndarray:
        """The command (8,) for a state of the seven joints."""
        actuation, q, dq = self._actuation, q[None], dq[None]
        if not 0 <= (dt := time - self._time) < 2 * STEP_TIME:  # The start, a reset or a stall.
            actuation.reset(np.zeros(1, int), q)
            self._decided_at, dt = -math.inf, 0.0
        self._time = time
        if time - self._decided_at > STEP_TIME - 1e-6:
            offset = self.goal - actuation.arms.update(q).tcp()[0]
            self._decided_at, self.distance = time, float(np.linalg.norm(offset))
            action = self._policy(arm_observation(q, dq, offset)[0])
            actuation.aim(np.clip(action, -1, 1).astype(float)[None], q)
        return np.append(actuation.torques(q, dq, dt)[0], 0.0)
