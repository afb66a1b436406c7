"""`panda-report` on ten minutes at 1 kHz of every topic that it reads, beside only reading them."""

import os
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from rosbags.rosbag2 import Reader

from benchmarks import bags
from benchmarks.figures import Figure
from panda_core.robot import READY
from panda_tools.report.bag import COMMANDS, DESIRED, TERMS

STATES, CYCLE = 600_000, 5000


def _messages() -> Iterator[tuple[str, float, bytes]]:
    cycle = []
    for phase in np.linspace(0, 2 * np.pi, CYCLE, endpoint=False):
        wave = np.sin(phase * np.arange(1, 10)) * 0.2
        q = np.r_[READY + wave[:7], 0.04, 0.04]
        cycle.append(
            {
                "panda/joint_states": bags.joint_state(0, q, wave, 20 * wave + 1),
                COMMANDS: bags.command(100, 20 * wave[:8]),
                DESIRED: bags.joint_state(0, q, wave),
                **dict.fromkeys(TERMS, bags.joint_state(0, effort=wave)),
            }
        )
    for index in range(STATES):
        stamp = struct.pack("<iI", index // 1000, index % 1000 * 10**6)
        for topic, message in cycle[index % CYCLE].items():
            stamped = message if topic == COMMANDS else message[:4] + stamp + message[12:]
            yield f"/{topic}", index / 1000, stamped


def run() -> Iterator[Figure]:
    for storage in "mcap", "sqlite3":
        with tempfile.TemporaryDirectory() as folder:
            bag = bags.write_bag(Path(folder, "bag"), _messages(), storage)
            started = time.perf_counter()
            command = [sys.executable, "-m", "panda_tools.report", bag, "-o", f"{folder}/page.html"]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            ours, started = time.perf_counter() - started, time.perf_counter()
            assert not status
            with Reader(bag) as reader:
                count = sum(1 for _ in reader.messages())
            bare = time.perf_counter() - started
        detail = f"{ours / bare:.2f} times rosbags reading its {count:,} messages undecoded"
        yield Figure(f"{storage}, seconds", ours, detail, at_most=60)
        yield Figure(f"{storage}, MB", usage.ru_maxrss / 1024, at_most=1000)
