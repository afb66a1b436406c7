"""Shows a simulation from another process, which asks for a state whenever it can draw one."""

import contextlib
import importlib.util
import multiprocessing
import os
import subprocess
import sys
import threading

from panda_core.errors import ParameterError
from panda_core.model import find_model
from sim_com_node.settings import NodeSettings
from sim_com_node.simulator import Simulator


def has_display() -> bool:
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def drawing_python() -> str:
    """Where ROS runs emulated, a native Python draws."""
    return os.environ.get("PANDA_MUJOCO_NATIVE_PYTHON", sys.executable)


def has_web_viewer() -> bool:
    return importlib.util.find_spec("mujoco.studio") is not None


def require_viewer(kind: str) -> None:
    if kind == "window" and not has_display():
        raise ParameterError("viewer is window, but there is no display; use web or none")
    if kind == "web" and not has_web_viewer():
        raise ParameterError("viewer is web, which needs MuJoCo 4; use window or none")


class Viewer:
    """A slow, frozen or closed viewer holds up only the thread that feeds it."""

    def __init__(self, settings: NodeSettings, simulator: Simulator) -> None:
        require_viewer(settings.viewer)
        self._simulator = simulator
        self._connection, far_end = multiprocessing.Pipe()
        arguments = far_end.fileno(), settings.viewer, settings.viewer_port
        with far_end:
            self._process = subprocess.Popen(
                [drawing_python(), "-m", "sim_com_node.display", *map(str, arguments)],
                pass_fds=[far_end.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,  # It ends with its connection, not with Ctrl-C.
            )
        self._connection.send_bytes(os.fsencode(find_model(settings.model)))
        threading.Thread(target=self._feed, daemon=True).start()

    def _feed(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                self._connection.recv_bytes()
                state = self._simulator.state
                self._connection.send((state.time, state.qpos.tolist()))

    def close(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(1)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
