"""Starts ROS programs side by side, where `ros2 launch` may not exist, and leaves none behind."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping

from panda_core.errors import PandaError

_PR_SET_PDEATHSIG = 1
_GRACE = 1.5


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


class Processes:
    """Python programs in one ROS namespace, which holds their `/clock` and `/diagnostics` too."""

    def __init__(self, name: str) -> None:
        # A namespace of their own keeps them from any other simulator, and from a real arm.
        self.namespace = f"/{name}_{os.getpid()}"
        self._ros_arguments = ["--ros-args"]
        for rule in f"__ns:={self.namespace}", "/clock:=clock", "/diagnostics:=diagnostics":
            self._ros_arguments += ["-r", rule]
        self._running: dict[subprocess.Popen, str] = {}

    def __enter__(self) -> "Processes":
        return self

    def __exit__(self, *exception: object) -> None:
        self.end()

    def start(
        self, module: str, parameters: Mapping[str, object] | None = None
    ) -> subprocess.Popen:
        command = [sys.executable, "-m", module, *self._ros_arguments]
        for name, value in (parameters or {}).items():
            command += ["-p", f"{name}:={value}"]
        # In a session of its own, Ctrl-C reaches it only through `__exit__`.
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, start_new_session=True, preexec_fn=_end_with_parent
        )
        self._running[process] = module
        return process

    def end(self) -> None:
        for process in self._running:
            process.terminate()
        deadline = time.monotonic() + _GRACE
        for process in self._running:
            try:
                process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def check(self) -> None:
        """Raise if a program has ended."""
        for process, name in self._running.items():
            if process.poll() is not None:
                raise PandaError(f"{name} ended with status {process.returncode}")
