"""A `Task` as a Gymnasium environment, single or vector."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from panda_core.learning.drawing import TaskRenderer
from panda_core.learning.task import Task

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 20}


def register(name: str, task: str, steps: int) -> None:
    """`task` is such as `module:Class`."""
    gymnasium.register(
        name,
        entry_point=f"{__name__}:TaskEnv",
        vector_entry_point=f"{__name__}:TaskVectorEnv",
        max_episode_steps=steps,
        kwargs={"task": task},
    )


def _make(env: Any, task: str, render_mode: str | None, *arguments: int, **options: Any) -> Task:
    if render_mode not in (None, "rgb_array"):
        raise ValueError(f"render_mode must be rgb_array or None, not {render_mode!r}")
    made: Any = load_env_creator(task)(*arguments, **options)
    env.render_mode, env.metadata = (
        render_mode,
        _METADATA | {"render_fps": round(1 / made.step_time)},
    )
    return made


class TaskEnv(gymnasium.Env):
    metadata: ClassVar[dict[str, Any]] = _METADATA  # type: ignore[misc]

    def __init__(self, task: str, render_mode: str | None = None, **options: Any) -> None:
        if "threads" in options:
            raise ValueError("only gymnasium.make_vec takes threads")
        self.task = _make(self, task, render_mode, 1, 1, **options)
        self.observation_space, self.action_space = self.task.spaces()
        self._pictures = TaskRenderer(self.task)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.task.reset(np.zeros(1, int), [self.np_random])
        return self.task.observe()[0], {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        reward, terminated, info = self.task.act(np.asarray(action)[None])
        single = {key: values[0].item() for key, values in info.items()}
        return self.task.observe()[0], float(reward[0]), bool(terminated[0]), False, single

    def render(self) -> Any:
        return self._pictures.draw(0) if self.render_mode else None

    def close(self) -> None:
        self._pictures.close()


class TaskVectorEnv(VectorEnv):
    """With the seed s, environment i is the single environment with the seed s + i.

    `reset(options={"reset_mask": mask})` resets some. `threads` of 0 takes every core.
    """

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        threads: int = 0,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        if num_envs < 1 or threads < 0:
            raise ValueError("num_envs must be 1 or more, and threads 0 or more")
        self.task = _make(self, task, render_mode, num_envs, threads, **options)
        self.metadata["autoreset_mode"] = self._autoreset = AutoresetMode(autoreset_mode)
        self.num_envs, self._longest = num_envs, max_episode_steps or np.inf
        self.single_observation_space, self.single_action_space = self.task.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._pictures = TaskRenderer(self.task)
        self._randoms: dict[int, np.random.Generator] = {}
        self._steps, self._ended = np.zeros(num_envs, int), np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict]:
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans")
        if isinstance(seed, Integral):
            seeds: list[Any] = list(range(int(seed), int(seed) + self.num_envs))
        else:
            seeds = [None] * self.num_envs if seed is None else list(seed)  # type: ignore[arg-type]
        if len(seeds) != self.num_envs:
            raise ValueError(f"give one seed or {self.num_envs}, not {len(seeds)}")
        for index in np.flatnonzero(mask).tolist():
            if seeds[index] is not None or index not in self._randoms:
                self._randoms[index] = seeding.np_random(seeds[index])[0]
        self._restart(mask)
        return self.task.observe(), {}

    def step(self, actions: np.ndarray) -> tuple[Any, ...]:
        if len(self._randoms) < self.num_envs:
            raise gymnasium.error.ResetNeeded("reset every environment before the first step")
        reward, terminated, info = self.task.act(actions)
        self._steps += 1
        truncated, stepped = self._steps >= self._longest, np.ones(self.num_envs, bool)
        if self._autoreset is AutoresetMode.NEXT_STEP:
            stepped = ~self._ended
            self._restart(~stepped)
            reward, terminated, truncated = (
                reward * stepped,
                terminated & stepped,
                truncated & stepped,
            )
        infos: dict[str, Any] = {key: values * stepped for key, values in info.items()}
        infos |= {f"_{key}": stepped for key in info}
        observations, ended = self.task.observe(), terminated | truncated
        self._ended = ended.copy()
        if self._autoreset is AutoresetMode.SAME_STEP and ended.any():
            infos = {"final_obs": observations, "final_info": infos} | infos
            infos |= {"_final_obs": ended, "_final_info": ended}
            self._restart(ended)
            observations = self.task.observe()
        return observations, reward, terminated, truncated, infos

    def render(self) -> Any:
        return tuple(map(self._pictures.draw, range(self.num_envs))) if self.render_mode else None

    def close_extras(self, **options: Any) -> None:
        if hasattr(self, "_pictures"):
            self._pictures.close()

    def _restart(self, mask: np.ndarray) -> None:
        if len(ids := np.flatnonzero(mask)):
            self.task.reset(ids, [self._randoms[index] for index in ids.tolist()])
            self._steps[ids], self._ended[ids] = 0, False
