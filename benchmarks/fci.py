"""`panda-fci` under the torque loop of `franka-rs`, in lock-step and on the wall clock."""

import subprocess
import sys
import time
from collections.abc import Iterator

import franka
import psutil

from benchmarks.figures import Figure
from panda_core.robot import READY, ROBOTS

ADDRESS = "127.0.13.37"


def _drive(seconds: int, *options: str) -> tuple[float, float, float]:
    """The real-time factor, the server's µs a period, and the least share of commands in time."""
    words = "-m", "panda_bridge.virtual.fci", "--address", ADDRESS, "--model", "pick_and_place.xml"
    with subprocess.Popen([sys.executable, *words, *options], stderr=subprocess.PIPE) as server:
        try:
            next(line for line in server.stderr or () if b"ready" in line)
            process, rates = psutil.Process(server.pid), []
            with franka.Robot(ADDRESS, realtime="ignore").joint_targets() as arm:
                time.sleep(0.5)
                began = arm.state().time, time.monotonic(), sum(process.cpu_times()[:2])
                for second in range(seconds):
                    arm.move_to(READY + 0.2 * (second % 2))
                    time.sleep(1)
                    rates.append(arm.state().control_command_success_rate)
                ended = arm.state().time, time.monotonic(), sum(process.cpu_times()[:2])
        finally:
            server.terminate()
    simulated, wall, used = (end - start for start, end in zip(began, ended, strict=True))
    return simulated / wall, 1e3 * used / simulated, min(rates)


def run() -> Iterator[Figure]:
    for robot in ROBOTS:
        factor, cost, _ = _drive(5, "--lockstep", "--robot", robot)
        detail = f"the server takes {cost:.0f} µs a period"
        yield Figure(f"{robot} in lock-step, times real time", factor, detail, at_least=3)
    factor, cost, rate = _drive(60)
    detail = f"{cost:.0f} µs a period; at worst {rate:.0%} of the commands were in time"
    yield Figure("states a second, over a minute", 1e3 * factor, detail, 999, 1001)
