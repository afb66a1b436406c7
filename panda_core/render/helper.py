"""Starts a process that works for this one, and holds nothing in it up."""

import multiprocessing
import os
import subprocess
import sys
from multiprocessing.connection import Connection

from panda_core.blas import one_thread


def start_helper(module: str, *arguments: object) -> tuple[subprocess.Popen[bytes], Connection]:
    """Its first argument is the descriptor of its end of the connection."""
    # Where ROS runs emulated, a native Python helps.
    python = os.environ.get("PANDA_MUJOCO_NATIVE_PYTHON", sys.executable)
    connection, far_end = multiprocessing.Pipe()
    with far_end:
        process = subprocess.Popen(
            [python, "-m", module, *map(str, (far_end.fileno(), *arguments))],
            pass_fds=[far_end.fileno()],
            env=os.environ | one_thread(),
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # It ends with its connection, not with Ctrl-C.
        )
    return process, connection


def end_helper(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(1)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
