"""Measure a policy's success on many machines.

python evaluate_on_ray.py [RAY_ADDRESS]    With no address, it uses this machine's cores.
"""

import sys

import gymnasium
import numpy as np

from panda_envs.spreading import spread

TASK, BATCHES, SIZE = "panda_envs:PandaMujoco/Stack-v0", 8, 25


def evaluate(batch):
    envs = gymnasium.make_vec(TASK, SIZE, threads=1, autoreset_mode="Disabled")
    observations, info = envs.reset(seed=batch * SIZE)
    for _ in range(envs.spec.max_episode_steps):
        actions = envs.expert()  # In place of this, call your policy with the observations.
        observations, *_, info = envs.step(actions)  # noqa: RUF059
    return info["is_success"]


if __name__ == "__main__":
    successes = np.concatenate([*spread(evaluate, range(BATCHES), *sys.argv[1:])])
    print(f"{successes.mean():.1%} of {len(successes)} episodes succeeded")
