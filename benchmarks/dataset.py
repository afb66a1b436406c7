"""`panda-dataset` on 10 and on 100 episodes."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.figures import Figure


def _write(episodes: int) -> tuple[float, float, float]:
    """The seconds, the MB on disk, and the most MB in memory, with the workers'."""
    words = "PandaMujoco/Reach-v0", "--cameras", "overview", "--episodes", str(episodes)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "panda_tools.dataset", *words, "--out", folder]
        started, most = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                most = max(most, sum(p.memory_info().rss for p in (process, *process.children())))
            time.sleep(0.1)
        assert not process.returncode
        disk = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
        return time.perf_counter() - started, disk / 2**20, most / 2**20


def run() -> Iterator[Figure]:
    goals = {"seconds": 11, "MB on disk": 11, "MB in memory": 1.1}
    for (name, most), few, many in zip(goals.items(), _write(10), _write(100), strict=True):
        detail = f"{many:.1f} against {few:.1f}"
        yield Figure(f"{name}, 100 episodes / 10", many / few, detail, at_most=most)
