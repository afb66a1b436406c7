"""The vector environments beside a bare `mujoco.batch` loop and Gymnasium-Robotics' Franka."""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterator

import gymnasium
import numpy as np
import psutil
from mujoco.batch import Batch

import panda_envs  # noqa: F401
from benchmarks.figures import Figure, median_seconds

REACH = "PandaMujoco/Reach-v0"
COUNT, STEPS, STEP_TIME = 256, 4, 0.05


def _ours(name: str, count: int, **options: object) -> tuple[gymnasium.vector.VectorEnv, Callable]:
    envs = gymnasium.make_vec(name, count, **options)
    actions = np.random.default_rng(0).uniform(-0.1, 0.1, (STEPS, *envs.action_space.shape))
    envs.reset(seed=0)
    return envs, lambda: [envs.step(action) for action in actions]


def _beside_bare(name: str, at_least: float = -np.inf, **options: object) -> Figure:
    """The bare loop starts each round from the environments' state, under their last torques."""
    envs, steps = _ours(name, COUNT, **options)
    simulations = envs.task.simulations
    bare = Batch(simulations.model, COUNT)

    def take_state() -> None:
        bare.state[:] = simulations.state

    def bare_steps() -> None:
        for _ in range(STEPS):
            bare.step(nstep=50)

    _, theirs, ours = median_seconds(take_state, bare_steps, steps, rounds=11)
    detail = f"{COUNT * STEPS * STEP_TIME / ours:.0f} simulated seconds a second"
    return Figure(f"{name} {options}, share of the bare loop", theirs / ours, detail, at_least)


def _beside_franka_kitchen() -> Iterator[Figure]:
    from gymnasium_robotics.utils import mujoco_utils

    # Its own two getters fail an assertion on today's MuJoCo. They only read a joint.
    mujoco_utils.get_joint_qpos = lambda model, data, name: data.joint(name).qpos.copy()
    mujoco_utils.get_joint_qvel = lambda model, data, name: data.joint(name).qvel.copy()
    kitchen = gymnasium.make("FrankaKitchen-v1", disable_env_checker=True)
    kitchen.reset(seed=0)
    still = np.zeros(kitchen.action_space.shape)
    rivals = [_ours(name, COUNT, threads=1)[1] for name in (REACH, "PandaMujoco/PickPlace-v0")]
    theirs, *ours = median_seconds(
        lambda: [kitchen.step(still) for _ in range(20)], *rivals, rounds=5
    )
    their_speed = 20 * kitchen.unwrapped.robot_env.dt / theirs
    for name, seconds in zip(("Reach", "PickPlace"), ours, strict=True):
        speed = COUNT * STEPS * STEP_TIME / seconds
        detail = f"{speed:.1f} against {their_speed:.1f} simulated seconds a second, on one core"
        yield Figure(f"{name} / FrankaKitchen-v1", speed / their_speed, detail)


def _memory(count: int) -> int:
    """The bytes that a fresh process has allocated, Python's small objects included.

    Its resident size would hide the first megabytes, which fit into what the imports have freed.
    """
    command = [sys.executable, "-m", __name__, str(count)]
    return int(subprocess.check_output(command, env=os.environ | {"PYTHONMALLOC": "malloc"}))


def _scaling() -> Iterator[Figure]:
    few, many = median_seconds(_ours(REACH, 128)[1], _ours(REACH, 1280)[1], rounds=7)
    yield Figure("time of 1,280 / time of 128", many / few, at_most=11)
    few, half, many = map(_memory, (128, 704, 1280))
    detail = (
        f"{(many - few) / 1152 / 1024:.1f} kB allocated for each, on {few / 2**20:.0f} MB for 128"
    )
    yield Figure(
        "memory of the last 576 / the first", (many - half) / (half - few), detail, at_most=1.2
    )


def _experts() -> Iterator[Figure]:
    for task in "Reach", "PickPlace", "Stack", "PegInsert":
        envs = gymnasium.make_vec(f"PandaMujoco/{task}-v0", 200, autoreset_mode="Disabled")
        envs.reset(seed=1000)
        for _ in range(envs.spec.max_episode_steps):
            *_, info = envs.step(envs.expert())
        yield Figure(f"{task}'s expert, of 200", info["is_success"].sum(), at_least=190)


def run() -> Iterator[Figure]:
    yield _beside_bare(REACH, at_least=0.8, action="torque")
    yield _beside_bare(REACH, action="joint")
    yield _beside_bare(REACH, at_least=0.85, action="cartesian")
    yield _beside_bare("PandaMujoco/PickPlace-v0", at_least=0.85)
    yield from _experts()
    yield from _scaling()
    yield from _beside_franka_kitchen()


if __name__ == "__main__":
    _, some_steps = _ours(REACH, int(sys.argv[1]))
    some_steps()
    gc.collect()
    heap = psutil.heap_info()
    print(heap.heap_used + heap.mmap_used)
