"""The vector environments beside a bare `mujoco.batch` loop and Gymnasium-Robotics' Franka."""

import gc
import itertools
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
import psutil
from mujoco.batch import Batch

from benchmarks.figures import Figure, median_seconds
from panda_control import Panda
from panda_envs.deployment import run_policy
from panda_envs.schema import ACTIONS

REACH, REACH_V1 = "PandaMujoco/Reach-v0", "PandaMujoco/Reach-v1"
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


def _expert(name: str, count: int, **options: object) -> Figure:
    envs = gymnasium.make_vec(name, count, autoreset_mode="Disabled", **options)
    envs.reset(seed=1000)
    for _ in range(envs.spec.max_episode_steps):
        *_, info = envs.step(envs.expert())
    title = f"{name} {options.get('action', '')}, the expert's successes of {count}"
    return Figure(title, info["is_success"].sum(), at_least=0.95 * count)


def _experts() -> Iterator[Figure]:
    tasks = "Reach", "PickPlace", "Stack", "PegInsert"
    for task in tasks:
        yield _expert(f"PandaMujoco/{task}-v0", 200)
    for task in *tasks, "Drawer":
        for action in "pose", "pose_delta", "joint_position", "droid":
            yield _expert(f"PandaMujoco/{task}-v1", 40, action=action, observation="state")


def wandering(kind: str, start: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A hundred actions that sweep to and fro with noise, from the observed state `start`."""
    size, steps = len(ACTIONS[kind].names), np.arange(100)[:, None]
    waves = 0.7 * np.sin(steps * random.uniform(0.1, 0.3, size) + random.uniform(0, 6, size))
    waves += random.uniform(-0.3, 0.3, waves.shape)
    if kind == "pose":
        return start[7:13] + waves * np.repeat([0.1, 0.4], 3)
    return start[:7] + 0.3 * waves if kind == "joint_position" else waves / (1 + (kind == "droid"))


def _end_gap(seed: int, **options: Any) -> float:
    """The metres between the TCP's ends in an environment and through `Panda`."""
    env = gymnasium.make(REACH_V1, cameras="", **options)
    start = env.reset(seed=seed)[0]["state"]
    actions = wandering(options["action"], start, np.random.default_rng(seed))
    end = [env.step(action)[0]["state"] for action in actions][-1][7:10]
    with Panda.simulated() as arm:
        arm.move_to_joints(start[:7], speed=1)
        arm.wait(0.3)
        rows = iter(actions)
        run_policy(arm, REACH_V1, lambda _: next(rows), goal=end, cameras="", **options)
        return float(np.linalg.norm(arm.pose[:3, 3] - end))


def _likeness() -> Iterator[Figure]:
    for action in (kind for kind in ACTIONS if kind != "torque"):
        runs = itertools.product(range(100, 105), (15, 20))
        gaps = [1000 * _end_gap(seed, action=action, control_rate=rate) for seed, rate in runs]
        title = f"{action}: mm between training and Panda after 100 actions, the worst of 10"
        yield Figure(title, max(gaps), f"{np.median(gaps):.2f} in the median", at_most=2)


def run() -> Iterator[Figure]:
    yield _beside_bare(REACH, at_least=0.8, action="torque")
    yield _beside_bare(REACH, action="joint")
    yield _beside_bare(REACH, at_least=0.85, action="cartesian")
    yield _beside_bare("PandaMujoco/PickPlace-v0", at_least=0.85)
    yield _beside_bare(REACH_V1, at_least=0.85, action="pose_delta", observation="state")
    yield _beside_bare(REACH_V1, action="joint", observation="state")
    yield _beside_bare("PandaMujoco/PickPlace-v1", action="pose_delta", observation="state")
    yield from _likeness()
    yield from _experts()
    yield from _scaling()
    yield from _beside_franka_kitchen()


if __name__ == "__main__":
    _, some_steps = _ours(REACH, int(sys.argv[1]))
    some_steps()
    gc.collect()
    heap = psutil.heap_info()
    print(heap.heap_used + heap.mmap_used)
