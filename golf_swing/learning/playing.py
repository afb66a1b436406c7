"""Lets a policy swing, and says how it did."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import mujoco
import numpy as np

NAME = "PandaMujoco/GolfSwing-v0"


class Swings(NamedTuple):
    """Each swing's last `info`, and the poses of the first, which `model` can draw."""

    results: dict[str, np.ndarray]
    poses: np.ndarray
    rate: int
    model: mujoco.MjModel

    def __str__(self) -> str:
        hit, fallen = self.results["hit"], self.results["fallen"]
        text = (
            f"Of {len(hit)} swings, {hit.sum()} struck the ball and {fallen.sum()} ended in a fall."
        )
        if hit.any():
            head, ball = (self.results[key][hit].mean() for key in ("head_speed", "ball_speed"))
            text += f" At impact the head made {head:.1f} m/s, and the ball {ball:.1f} m/s."
        else:
            text += f" The head passed it at up to {self.results['head_speed'].max():.1f} m/s."
        return text


def play(policy: Callable[[np.ndarray], np.ndarray], count: int, **options: Any) -> Swings:
    envs: Any = gymnasium.make_vec(NAME, count, autoreset_mode="Disabled", **options)
    observations, _ = envs.reset(seed=10**6)
    running, poses = np.ones(count, bool), []
    results: dict[str, np.ndarray] = {}
    while running.any():
        if running[0]:
            poses.append(envs.task.simulations.qpos[0].copy())
        observations, _, ended, _, info = envs.step(policy(observations))
        for key, values in info.items():
            results[key] = np.where(running, values, results.get(key, values))
        running &= ~ended
    return Swings(
        results, np.array(poses), round(1 / envs.task.step_time), envs.task.model_to_draw()
    )
