"""An environment's whole step with cameras, beside that of robosuite's Lift."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import gymnasium

import panda_envs  # noqa: F401
from benchmarks.figures import Figure

STEPS = 100


def _milliseconds(name: str, cameras: str, side: int) -> float:
    """The processor's median for a step, while the expert does the task."""
    env = gymnasium.make(name, observation="pixels", cameras=cameras, image_size=side)
    env.reset(seed=0)
    times = []
    for _ in range(STEPS):
        action, started = env.get_wrapper_attr("expert")(), time.process_time()
        env.step(action)
        times.append(time.process_time() - started)
    env.close()
    return 1e3 * statistics.median(times)


def _robosuite(python: str, *arguments: str) -> float:
    """Mesa gets no threads, as in our environments."""
    command = [python, "-I", str(Path(__file__).with_name("robosuite_peer.py")), *arguments]
    env = os.environ | {"LP_NUM_THREADS": "0"}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    return 1e3 * float(done.stdout.split()[-1])


def run() -> Iterator[Figure]:
    if python := os.environ.get("ROBOSUITE_PYTHON"):
        plain, shipped = _robosuite(python, "plain"), _robosuite(python)
    else:
        print("robosuite is not measured: set ROBOSUITE_PYTHON to a Python that has it")
    for name in "PandaMujoco/PickPlace-v1", "PandaMujoco/PickPlace-v0":
        for camera in "overview", "wrist":
            yield Figure(
                f"{name}, ms with {camera} at 84", _milliseconds(name, camera, 84), at_most=9
            )
        both = _milliseconds(name, "overview,wrist", 224)
        yield Figure(f"{name}, ms with both at 224", both)
        if python:
            detail = f"{shipped:.0f} ms; drawn as plainly as ours, {plain / both:.1f} times"
            yield Figure(f"{name}, robosuite's Lift / that", shipped / both, detail, at_least=10)
