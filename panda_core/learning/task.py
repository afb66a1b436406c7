"""A learning task, written once for any number of environments."""

import abc
from collections.abc import Sequence
from typing import NamedTuple

import mujoco
import numpy as np
from gymnasium.spaces import Box

from panda_core.learning.simulations import Simulations


class Outcome(NamedTuple):
    """Arrays with one entry for each environment."""

    reward: np.ndarray
    terminated: np.ndarray
    info: dict[str, np.ndarray]


class Task(abc.ABC):
    """Actions are from -1 to 1. Subclasses take `count` and `threads`, and then their options."""

    simulations: Simulations
    action_size: int
    observation_size: int
    step_time: float
    camera: str

    @abc.abstractmethod
    def reset(self, ids: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        """Start new episodes, each from its own generator."""

    @abc.abstractmethod
    def step(self, actions: np.ndarray) -> Outcome: ...

    @abc.abstractmethod
    def observe(self) -> np.ndarray: ...

    @abc.abstractmethod
    def model_to_draw(self) -> mujoco.MjModel:
        """One with the same coordinates as the simulated one."""

    def goal_to_draw(self, index: int) -> np.ndarray | None:
        return None

    def spaces(self) -> tuple[Box, Box]:
        """Of observations and of actions."""
        largest = float(np.finfo(np.float32).max)
        return (
            Box(-largest, largest, (self.observation_size,), np.float32),
            Box(-1, 1, (self.action_size,), np.float32),
        )

    def act(self, actions: np.ndarray) -> Outcome:
        """`step`, with the actions checked. An episode whose physics blew up ends."""
        actions = np.asarray(actions, float)
        if actions.shape != (wanted := (self.simulations.nsim, self.action_size)):
            raise ValueError(
                f"an action is {wanted[1]} values, but those for {wanted[0]} environments have the "
                f"shape {actions.shape}"
            )
        if not np.isfinite(actions).all():
            raise ValueError("actions must be finite")
        before = self.simulations.time.copy()
        reward, terminated, info = self.step(actions.clip(-1, 1))
        # MuJoCo silently starts a diverged simulation again, and its clock shows it.
        diverged = (
            self.simulations.time
            < before + self.step_time - self.simulations.model.opt.timestep / 2
        )
        return Outcome(
            np.where(diverged, 0, reward), terminated | diverged, info | {"diverged": diverged}
        )
