"""`panda-report` and `panda-identify` on ten minutes at 1 kHz, beside only reading the bag."""

import os
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from subprocess import DEVNULL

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
        dq = 0.2 * np.cos(phase * np.arange(1, 10)) * np.arange(1, 10) * 2e3 * np.pi / CYCLE
        cycle.append(
            {
                "panda/joint_states": bags.joint_state(0, q, dq, 20 * wave + 1),
                COMMANDS: bags.command(100, 20 * wave[:8]),
                DESIRED: bags.joint_state(0, q, dq),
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
            with Reader(bag) as reader:
                count = sum(1 for _ in reader.messages())
            bare = time.perf_counter() - started
            for name, out in ("report", "page.html"), ("identify", "joints.yaml"):
                command = [
                    sys.executable,
                    "-m",
                    f"panda_tools.{name}",
                    bag,
                    "-o",
                    f"{folder}/{out}",
                ]
                started, process = time.perf_counter(), subprocess.Popen(command, stdout=DEVNULL)
                _, status, usage = os.wait4(process.pid, 0)
                assert not status
                ours = time.perf_counter() - started
                detail = f"{ours / bare:.2f} times rosbags reading its {count:,} messages undecoded"
                yield Figure(f"{name} from {storage}, seconds", ours, detail, at_most=60)
                yield Figure(f"{name} from {storage}, MB", usage.ru_maxrss / 1024, at_most=1000)
