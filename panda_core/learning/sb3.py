"""Our vector environments for Stable-Baselines3, which has an interface of its own."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

from panda_core.learning.envs import row_of


class _Adapter(VecEnv):
    def __init__(self, envs: gymnasium.vector.VectorEnv) -> None:
        self._envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> np.ndarray:
        observations, _ = self._envs.reset(seed=self._seeds)
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, ...]:
        observations, rewards, terminated, truncated, info = self._envs.step(self._actions)
        ended = terminated | truncated
        of_step = info.get("final_info", info)  # It covers those that go on too.
        facts = {key: rows for key, rows in of_step.items() if not key.startswith("_")}
        infos = [row_of(facts, index) for index in range(self.num_envs)]
        for index in np.flatnonzero(ended):
            infos[index]["terminal_observation"] = info["final_obs"][index]
            infos[index]["TimeLimit.truncated"] = not terminated[index]
        return observations, rewards, ended, infos

    def close(self) -> None:
        self._envs.close()

    def get_attr(self, name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._envs, name) for _ in self._get_indices(indices)]

    def set_attr(self, name: str, value: Any, indices: Any = None) -> None:
        setattr(self._envs, name, value)

    def env_method(self, name: str, *arguments: Any, indices: Any = None, **options: Any) -> list:
        """The environments are one object, so the method is called once."""
        result = getattr(self._envs, name)(*arguments, **options)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def make_vec_env(name: str, count: int, **options: Any) -> VecEnv:
    """As `gymnasium.make_vec`, with episodes' returns logged."""
    envs = gymnasium.make_vec(name, count, autoreset_mode=AutoresetMode.SAME_STEP, **options)
    return VecMonitor(_Adapter(envs))
