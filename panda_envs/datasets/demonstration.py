"""Episodes of a task's expert. Each follows from the seed and its number alone."""

import functools
import json
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from panda_core.cameras import ros_name
from panda_core.errors import PandaError, ParameterError
from panda_envs.datasets.episode import Episode, Film
from panda_envs.episodes import Episodes

_ATTEMPTS = 20
_STEPS_OF_SUCCESS = 10  # In a row, with which an episode ends.
_FPS = 20


@dataclass(frozen=True)
class Demonstrator:
    """`options` are the environment's. With no `cameras` among them, there is no video."""

    name: str
    options: dict[str, Any]
    seed: int

    def check(self) -> None:
        """It draws nothing."""
        _environment(self.name, json.dumps(self.options)).unwrapped.task.expert()

    def __call__(self, number: int) -> Episode:
        """A start from which the expert fails is replaced by another."""
        env = _environment(self.name, json.dumps(self.options))
        for attempt in range(_ATTEMPTS):
            seed = np.random.SeedSequence([self.seed, number, attempt]).generate_state(1, np.uint64)
            if episode := _demonstrate(env, int(seed[0])):
                return episode
        raise PandaError(f"the expert of {self.name} failed {_ATTEMPTS} times in a row")


@functools.lru_cache(maxsize=1)
def _environment(name: str, options: str) -> Any:
    try:
        env: Any = gymnasium.make(name, disable_env_checker=True, **json.loads(options))
    except (gymnasium.error.Error, ImportError) as error:
        raise ParameterError(f"{name} is no bag and no known task: {error}") from None
    if not isinstance(getattr(env.unwrapped, "task", None), Episodes):
        raise ParameterError(f"{name} is no task of an arm")
    return env


def _demonstrate(env: Any, seed: int) -> Episode | None:
    task: Episodes = env.unwrapped.task
    seen, _ = env.reset(seed=seed)
    films = {name: Film(_FPS) for name in task.pictures.cameras}
    rows, successes, grips = [], 0, task.rules.uses_hand
    while successes < _STEPS_OF_SUCCESS:
        for name, film in films.items():
            film.add(seen[name])
        state, action = task.sensed, task.expert()[0]
        joints, surroundings = np.r_[state.q[0], state.width[:grips]], task.privileged_state()[0]
        seen, reward, terminated, truncated, info = env.step(action)
        rows.append((joints, surroundings, action, reward, info["is_success"]))
        successes = successes + 1 if info["is_success"] else 0
        if terminated or info["diverged"] or (truncated and not successes):
            return None
    keys = "observation.state", "observation.environment_state", "action", "next.reward"
    *numbers, succeeded = zip(*rows, strict=True)
    columns = {key: np.array(each, np.float32) for key, each in zip(keys, numbers, strict=True)}
    joint_names = task.actuation.arms.robot.joints
    moved = ("x", "y", "z", "yaw") if task.actuation.targets.is_cartesian else joint_names
    names = {
        keys[0]: [*joint_names, *["width"] * grips],
        "action": [*moved, *["grip"] * grips],
    }
    videos = {ros_name(name): film.finish() for name, film in films.items()}
    robot = task.actuation.arms.robot.name
    return Episode(columns | {"next.success": np.array(succeeded)}, names, videos, robot, _FPS)
