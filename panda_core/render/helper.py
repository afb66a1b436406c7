"""A process that draws for this one. It needs no particular import order, and holds nothing up."""

import multiprocessing
import os
import subprocess
from multiprocessing.connection import Connection

from panda_core.blas import one_thread
from panda_core.render.graphics import drawing_python


def start_helper(module: str, *arguments: object) -> tuple[subprocess.Popen[bytes], Connection]:
    """Its first argument is the descriptor of its end of the connection."""
    connection, far_end = multiprocessing.Pipe()
    with far_end:
        process = subprocess.Popen(
            [drawing_python(), "-m", module, *map(str, (far_end.fileno(), *arguments))],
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
