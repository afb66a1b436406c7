"""What watches a simulation in the caller's process: a viewer, a video and a bag."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

import numpy as np

from panda_core.errors import PandaError
from panda_core.scene import Scene
from sim_com_node import Simulator

# It gives the command of an arm's last period and its reference, (3, 7), where there were any.
Sent = Callable[[], tuple[np.ndarray | None, np.ndarray | None]]
_IN_PYTHON = "Panda.simulated"
_LONGEST_LAG = 0.05  # Seconds behind the wall clock that are made up. More is a pause.


class Observer(Protocol):
    def observe(self) -> None:
        """Called after each control period."""

    def close(self) -> None: ...


def make_observers(
    simulator: Simulator,
    sent: Mapping[str, Sent],
    viewer: str,
    video: str | Path | None,
    record: str | Path | None,
    force: bool,
    command: str = _IN_PYTHON,
) -> list[Observer]:
    """`sent` is by the names of the arms to record. Files are refused here, before the run."""
    observers: list[Observer] = []
    try:
        if video is not None:
            observers.append(_Video(simulator, Path(video).expanduser(), force, command))
        if record is not None:
            from panda_control.client.backends.recorder import Recorder

            observers.append(Recorder(simulator, sent, Path(record).expanduser()))
    except ModuleNotFoundError as error:
        raise PandaError(f'{error}. In the checkout, run: pip install ".[report]"') from None
    if viewer != "none":
        observers.append(_LiveView(simulator, viewer))
    return observers


class _Video:
    def __init__(self, simulator: Simulator, path: Path, force: bool, command: str) -> None:
        from panda_core.render.film import FRAME_PERIOD_NS, Film

        self._simulator, self._frame_period_ns = simulator, FRAME_PERIOD_NS
        self._film = Film(
            command, path, force, "force=True" if command == _IN_PYTHON else "--force"
        )
        self._takes: list[tuple[Scene, list[np.ndarray]]] = []
        self._due_ns = 0
        self.observe()

    def observe(self) -> None:
        simulator = self._simulator
        while self._due_ns <= 0:
            if not self._takes or self._takes[-1][0] is not simulator.scene:
                self._takes.append((simulator.scene, []))
            self._takes[-1][1].append(np.array(simulator.pose()))
            self._due_ns += self._frame_period_ns
        self._due_ns -= simulator.period_ns

    def close(self) -> None:
        self._film.draw([(scene, np.array(poses)) for scene, poses in self._takes])


class _LiveView:
    """It holds the simulation to the wall clock, so that there is something to see."""

    def __init__(self, simulator: Simulator, kind: str) -> None:
        from sim_com_node.viewer import Viewer

        self._period, self._due = simulator.period_ns / 1e9, 0.0
        self._viewer = Viewer(simulator, kind)
        with ExitStack() as unless_shown:
            unless_shown.callback(self.close)
            self._viewer.wait_until_shown()
            unless_shown.pop_all()

    def observe(self) -> None:
        now = time.monotonic()
        self._due = (self._due if now - self._due < _LONGEST_LAG else now) + self._period
        if self._due > now:
            time.sleep(self._due - now)

    def close(self) -> None:
        self._viewer.close()
