"""Episodes of a task's expert. Each follows from the seed and its number alone."""

import functools
import json
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from panda_core.errors import PandaError, ParameterError
from panda_envs.datasets.episode import Episode, Frames
from panda_envs.datasets.recipe import entries_for, require_storable
from panda_envs.episodes import Episodes
from panda_envs.schema import PRIVILEGED, STATE, column_of, steps_at

_ATTEMPTS = 20
_TIME_OF_SUCCESS = 0.5  # Seconds in a row, with which an episode ends.


@dataclass(frozen=True)
class Demonstrator:
    """`options` are the environment's. With no `cameras` among them, there is no video."""

    name: str
    options: dict[str, Any]
    seed: int

    def recipe(self) -> dict[str, Any]:
        """It refuses what would fail later, and draws nothing."""
        task: Episodes = _environment(self.name, json.dumps(self.options)).unwrapped.task
        task.expert()
        require_storable(schema := task.schema)
        if not schema.version and task.settings.observation != "pixels":
            raise ParameterError(f"a dataset of {self.name} always has the privileged state")
        recipe = {"source": self.name, "seed": self.seed, **self.options}
        recipe["cameras"] = schema.cameras
        return recipe | entries_for(schema) if schema.version else recipe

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
    schema, grips, robot = task.schema, task.rules.uses_hand, task.actuation.arms.robot
    limit = steps_at(schema.control_rate, env.spec.max_episode_steps)
    (seen, _), frames, outcomes, successes = env.reset(seed=seed), Frames(schema), [], 0
    while successes < _TIME_OF_SUCCESS * schema.control_rate:
        if not schema.version:
            joints = np.r_[task.sensed.q[0], task.sensed.width[:grips]]
            seen |= {STATE: joints, PRIVILEGED: task.privileged_state()[0]}
        frames.add(seen, action := task.expert()[0])
        is_privileged = PRIVILEGED in seen
        seen, reward, terminated, _, info = env.step(action)
        outcomes.append((reward, info["is_success"]))
        successes = successes + 1 if info["is_success"] else 0
        if terminated or info["diverged"] or (len(outcomes) >= limit and not successes):
            return None
    episode = frames.finish(robot.name)
    if is_privileged:
        rewards, succeeded = zip(*outcomes, strict=True)
        more = {"next.reward": np.array(rewards, np.float32), "next.success": np.array(succeeded)}
        episode = episode._replace(columns={**episode.columns, **more})
    if schema.version:
        return episode
    moved = schema.kind.names if schema.is_cartesian else robot.joints
    states, actions = [*robot.joints, *["width"] * grips], [*moved, *["grip"] * grips]
    return episode._replace(names={column_of(STATE): states, "action": actions})
