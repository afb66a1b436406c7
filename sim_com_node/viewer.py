"""Shows a simulation from another process, which asks for a state whenever it can draw one."""

import contextlib
import importlib.util
import multiprocessing
import subprocess
import threading

from panda_core.errors import PandaError, ParameterError
from panda_core.render.graphics import drawing_python, has_display
from sim_com_node.simulator import Simulator


def has_web_viewer() -> bool:
    return importlib.util.find_spec("mujoco.studio") is not None


def require_viewer(kind: str) -> None:
    if kind == "window" and not has_display():
        raise ParameterError("viewer is window, but there is no display; use web or none")
    if kind == "web" and not has_web_viewer():
        raise ParameterError("viewer is web, which needs MuJoCo 4; use window or none")


class Viewer:
    """A slow, frozen or closed viewer holds up only the thread that feeds it."""

    def __init__(self, simulator: Simulator, kind: str, port: int = 0) -> None:
        require_viewer(kind)
        self._simulator, self._shown = simulator, threading.Event()
        self._connection, far_end = multiprocessing.Pipe()
        arguments = far_end.fileno(), kind, port
        with far_end:
            self._process = subprocess.Popen(
                [drawing_python(), "-m", "sim_com_node.display", *map(str, arguments)],
                pass_fds=[far_end.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,  # It ends with its connection, not with Ctrl-C.
            )
        threading.Thread(target=self._feed, daemon=True).start()

    def wait_until_shown(self) -> None:
        while not self._shown.wait(0.1):
            if self._process.poll() is not None:
                raise PandaError("the viewer did not start; its own message is above")

    def _feed(self) -> None:
        simulator, sent = self._simulator, None
        with contextlib.suppress(EOFError, OSError):
            while True:
                self._connection.recv_bytes()
                if sent:
                    self._shown.set()
                scene, state, mocap = simulator.scene, simulator.state, simulator.data.mocap_pos
                pose = [*state.qpos.tolist(), *mocap.ravel().tolist()]
                self._connection.send((None if scene is sent else scene, state.time, pose))
                sent = scene

    def close(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(1)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
