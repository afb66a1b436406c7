"""A learning task, written once for any number of environments."""

import abc
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from gymnasium.spaces import Box, Space

from panda_core.learning.simulations import Simulations

_ABSURD_SPEED = 1e3  # Rad/s or m/s.


class Outcome(NamedTuple):
    """Arrays with one entry for each environment."""

    reward: np.ndarray
    terminated: np.ndarray
    info: dict[str, np.ndarray]


def unbounded(size: int) -> Box:
    largest = float(np.finfo(np.float32).max)
    return Box(-largest, largest, (size,), np.float32)


class Task(abc.ABC):
    """Subclasses take `count` and `threads`, and then their options.

    Physics that blow up are put back and stopped, and pay `lowest_reward`. Where every step is a
    cost, an end would be a way out, so with `may_end_early` unset they go on paying that instead.
    """

    action_size: int
    action_bounds: Any = -1.0, 1.0
    """The lowest and the highest action, to which any other is clipped."""
    observation_size: int
    step_time: float
    camera: str | int
    lowest_reward, may_end_early = 0.0, True
    calm_dofs = slice(None)
    """Those that only a divergence makes very fast."""
    options: Sequence[str] = ()
    """Those of a reset, which `take_options` gets."""

    def __init__(self, simulations: Simulations) -> None:
        self.simulations, self._diverged = simulations, np.zeros(simulations.nsim, bool)

    @abc.abstractmethod
    def reset(self, ids: np.ndarray, randoms: Sequence[np.random.Generator]) -> None:
        """Start new episodes, each from its own generator."""

    def take_options(self, ids: np.ndarray, options: Mapping[str, Any]) -> None:  # noqa: B027
        """After `reset`."""

    @abc.abstractmethod
    def step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rewards, and which episodes end."""

    @abc.abstractmethod
    def look(self, ids: np.ndarray) -> None:
        """Take in states that were written to `simulations`."""

    @abc.abstractmethod
    def observe(self) -> Any:
        """An array, or a dict of them."""

    @abc.abstractmethod
    def facts(self) -> dict[str, np.ndarray]:
        """For `info`. The keys are always the same, and `is_success` is one."""

    @abc.abstractmethod
    def model_to_draw(self) -> mujoco.MjModel:
        """One with the same coordinates as the simulated one."""

    def dress(self, index: int, model: mujoco.MjModel) -> None:  # noqa: B027
        """Give that model the looks of one environment."""

    def goal_to_draw(self, index: int) -> np.ndarray | None:
        return None

    def close(self) -> None:  # noqa: B027
        pass

    def spaces(self) -> tuple[Space, Box]:
        """Of observations and of actions."""
        return unbounded(self.observation_size), Box(-1, 1, (self.action_size,), np.float32)

    def info(self) -> dict[str, np.ndarray]:
        facts = self.facts()
        succeeded = facts["is_success"] & ~self._diverged  # These get the lowest reward.
        return facts | {"is_success": succeeded, "diverged": self._diverged.copy()}

    def start(
        self, ids: np.ndarray, randoms: Sequence[np.random.Generator], options: Mapping[str, Any]
    ) -> None:
        """`reset`, with the options checked."""
        if unknown := options.keys() - set(self.options):
            allowed = ", ".join(self.options) or "none"
            raise ValueError(f"a reset has no option {min(unknown)!r}; this task takes {allowed}")
        self._diverged[ids] = False
        self.reset(ids, randoms)
        self.take_options(ids, options)

    def act(self, actions: np.ndarray) -> Outcome:
        """`step`, with the actions and the physics checked."""
        actions, simulations = np.asarray(actions, float), self.simulations
        if actions.shape != (wanted := (simulations.nsim, self.action_size)):
            raise ValueError(
                f"an action is {wanted[1]} values, but those for {wanted[0]} environments have the "
                f"shape {actions.shape}"
            )
        if not np.isfinite(actions).all():
            raise ValueError("actions must be finite")
        before, due = simulations.state.copy(), simulations.time + self.step_time
        reward, terminated = self.step(actions.clip(*self.action_bounds))
        # MuJoCo silently starts a diverged simulation again, and its clock shows it.
        self._diverged |= simulations.time < due - simulations.model.opt.timestep / 2
        self._diverged |= ~(np.abs(simulations.qvel[:, self.calm_dofs]).max(axis=1) < _ABSURD_SPEED)
        if len(ids := np.flatnonzero(self._diverged)):
            simulations.state[ids] = before[ids]
            simulations.qvel[ids], reward[ids] = 0, self.lowest_reward
            self.look(ids)
        return Outcome(reward, (terminated | self._diverged) & self.may_end_early, self.info())
