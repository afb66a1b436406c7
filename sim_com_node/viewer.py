"""Shows a simulation from another process, which asks for a state whenever it can draw one."""

import contextlib
import importlib.util
import threading

from panda_core.errors import PandaError, ParameterError
from panda_core.render.graphics import has_display
from panda_core.render.helper import end_helper, start_helper
from sim_com_node.simulator import Simulator


def require_viewer(kind: str) -> None:
    if kind == "window" and not has_display():
        raise ParameterError("viewer is window, but there is no display; use web or none")
    if kind == "web" and not importlib.util.find_spec("mujoco.studio"):
        raise ParameterError("viewer is web, which needs MuJoCo 4; use window or none")


class Viewer:
    """A slow, frozen or closed viewer holds up only the thread that feeds it."""

    def __init__(self, simulator: Simulator, kind: str, port: int = 0) -> None:
        require_viewer(kind)
        self._simulator, self._shown = simulator, threading.Event()
        self._process, self._connection = start_helper("sim_com_node.display", kind, port)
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
                scene, pose = simulator.scene, simulator.pose()
                self._connection.send(
                    (None if scene is sent else scene, simulator.state.time, pose)
                )
                sent = scene

    def close(self) -> None:
        end_helper(self._process)
