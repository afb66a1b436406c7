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

from panda_core.learning.drawing import FOR_PEOPLE, forkable_renderer, overview
from panda_core.learning.forks import Renewed
from panda_core.learning.task import Task
from panda_core.render.renderer import Renderer

_METADATA = {"render_modes": ["rgb_array"], "render_fps": 20}


def register(name: str, task: str, steps: int, **options: Any) -> None:
    """`task` is such as `module:Class`."""
    gymnasium.register(
        name,
        entry_point=f"{__name__}:TaskEnv",
        vector_entry_point=f"{__name__}:TaskVectorEnv",
        max_episode_steps=steps,
        kwargs={"task": task, **options},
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


def row_of(observations: Any, index: int) -> Any:
    if isinstance(observations, dict):
        return {name: rows[index] for name, rows in observations.items()}
    return observations[index]


def _single(info: dict[str, np.ndarray]) -> dict[str, Any]:
    return {key: rows[0].item() if rows.ndim == 1 else rows[0] for key, rows in info.items()}


class _WithTask(Renewed):
    threaded = "task", "_renderer"
    task: Any
    _renderer: Renderer | None = None

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        """The sparse reward, for one pair of goals or arrays of them, and their steps' info."""
        return self.task.compute_reward(achieved_goal, desired_goal, info)

    def _draw(self, index: int) -> np.ndarray:
        self._renderer = self._renderer or forkable_renderer(self.task.model_to_draw(), FOR_PEOPLE)
        return overview(self.task, index, self._renderer)

    def _close(self) -> None:
        self.renew()
        self._renderer = None
        self.task.close()


class TaskEnv(_WithTask, gymnasium.Env):
    metadata: ClassVar[dict[str, Any]] = _METADATA  # type: ignore[misc]

    def __init__(self, task: str, render_mode: str | None = None, **options: Any) -> None:
        if "threads" in options:
            raise ValueError("only gymnasium.make_vec takes threads")
        self.task = _make(self, task, render_mode, 1, 1, **options)
        self.observation_space, self.action_space = self.task.spaces()

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self.renew()
        self.task.start(np.zeros(1, int), [self.np_random], options or {})
        return row_of(self.task.observe(), 0), _single(self.task.info())

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        self.renew()
        (reward,), (terminated,), info = self.task.act(np.asarray(action)[None])
        return row_of(self.task.observe(), 0), float(reward), bool(terminated), False, _single(info)

    def expert(self) -> np.ndarray:
        """The action that the task's scripted expert would take now."""
        self.renew()
        return self.task.expert()[0]

    def render(self) -> Any:
        self.renew()
        return self._draw(0) if self.render_mode else None

    def close(self) -> None:
        self._close()


class TaskVectorEnv(_WithTask, VectorEnv):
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
        self._randoms: dict[int, np.random.Generator] = {}
        self._steps, self._ended = np.zeros(num_envs, int), np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict]:
        self.renew()
        options = dict(options or {})
        mask = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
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
        self._restart(mask, **options)
        return self.task.observe(), _masked(self.task.info(), mask)

    def step(self, actions: np.ndarray) -> tuple[Any, ...]:
        if len(self._randoms) < self.num_envs:
            raise gymnasium.error.ResetNeeded("reset every environment before the first step")
        self.renew()
        reward, terminated, info = self.task.act(actions)
        self._steps += 1
        truncated, everyone = self._steps >= self._longest, np.ones(self.num_envs, bool)
        if self._autoreset is AutoresetMode.NEXT_STEP and self._ended.any():
            stepped = ~self._ended
            self._restart(~stepped)
            info = self.task.info()
            reward, terminated, truncated = (
                reward * stepped,
                terminated & stepped,
                truncated & stepped,
            )
        infos = _masked(info, everyone)
        observations, ended = self.task.observe(), terminated | truncated
        self._ended = ended.copy()
        if self._autoreset is AutoresetMode.SAME_STEP and ended.any():
            last = observations
            if isinstance(last, dict):  # Gymnasium has one dict for each environment here.
                last = np.array([row_of(last, index) for index in range(self.num_envs)])
            self._restart(ended)
            infos = {"final_obs": last, "final_info": infos} | _masked(self.task.info(), everyone)
            infos |= {"_final_obs": ended, "_final_info": ended}
            observations = self.task.observe()
        return observations, reward, terminated, truncated, infos

    def expert(self) -> np.ndarray:
        """The actions that the task's scripted expert would take now."""
        self.renew()
        return self.task.expert()

    def render(self) -> Any:
        self.renew()
        frames = (self._draw(index) for index in range(self.num_envs))
        return tuple(frames) if self.render_mode else None

    def close_extras(self, **options: Any) -> None:
        if hasattr(self, "task"):
            self._close()

    def _restart(self, mask: np.ndarray, /, **options: Any) -> None:
        if len(ids := np.flatnonzero(mask)):
            self.task.start(ids, [self._randoms[index] for index in ids.tolist()], options)
            self._steps[ids], self._ended[ids] = 0, False


def _masked(info: dict[str, np.ndarray], mask: np.ndarray) -> dict[str, Any]:
    return info | {f"_{key}": mask for key in info}
