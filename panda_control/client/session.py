"""What `Panda`'s calls share: taking turns, the planner, and the motions that are under way."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from panda_control.client.arguments import require_no_timeout, switch
from panda_control.client.assumed_objects import AssumedObjects
from panda_control.client.backends.backend import Backend, Goal, Joints
from panda_control.client.motion import Judge, Motion, deadline_in
from panda_control.controller.execution import SETTLING_TIME
from panda_control.errors import ExecutionError, NotConnectedError
from panda_control.motion.planner import Planner
from panda_control.motion.surroundings import SceneState
from panda_core.dynamics import Dynamics
from panda_core.errors import ModelError
from panda_core.scene import Scene

ARM, HAND = "arm", "hand"
_AT_REST = 0.02  # Rad/s.


class Session:
    """It plans in `own_scene` if there is one, and else in the backend's."""

    def __init__(self, backend: Backend, payload_mass: float, own_scene: Scene | None) -> None:
        self.backend, self.own_scene = backend, own_scene
        self.busy, self.is_closed = threading.RLock(), False
        self._belief = AssumedObjects()
        self._motions: dict[str, Motion] = {}
        self.plan_for(payload_mass)

    def plan_for(self, payload_mass: float) -> None:
        scene, name = self.backend.scene, self.backend.arm.name
        if own := self.own_scene:
            own_name = name if own.namespaces else ""
            _require_same_arm(Dynamics(own, arm=own_name), Dynamics(scene, arm=name))
            name = own_name
        self.planner = Planner(own or scene, payload_mass, name)
        self._scene, self.payload_mass = scene, payload_mass

    @contextmanager
    def turn(self) -> Iterator[Backend]:
        """One call at a time."""
        with self.busy:
            if self.is_closed:
                raise NotConnectedError("this Panda is closed; make a new one")
            self.backend.interrupted.clear()
            self.backend.catch_up()
            if self.backend.scene is not self._scene:
                self.plan_for(self.payload_mass)
            yield self.backend

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Around a wait. A signal stops every motion before it acts."""
        with self.backend.interruptible():
            try:
                yield
            finally:
                if self.backend.interrupted.is_set():
                    self.cancel(ARM, HAND)

    def run(
        self,
        part: str,
        prepare: Callable[[], Callable[[], Goal]],
        judge: Judge,
        wait: bool,
        timeout: float | None,
    ) -> Any:
        """A motion of `ARM` or `HAND`, after that part's last. What `prepare` gives starts it."""
        deadline_in(timeout)
        if not switch("wait", wait):
            require_no_timeout(timeout)
        with self.turn():
            self.finish(part)
            start = prepare()
            with self.interruptible():
                deadline = deadline_in(timeout)
                motion = self._motions[part] = Motion(self, start(), judge)
                return motion.wait_in_turn(deadline) if wait else motion

    def finish(self, part: str) -> None:
        """Wait for its last motion, and raise a failure of which the program has not heard."""
        if motion := self._motions.get(part):
            motion.settle()
            if not motion.is_reported:
                with self.interruptible():
                    motion.wait_in_turn(deadline_in(None))

    def cancel(self, *parts: str) -> None:
        for motion in filter(None, map(self._motions.get, parts)):
            motion.cancel()

    def departure(self) -> np.ndarray:
        """The positions of the arm once it rests. The planner then knows where all else is."""
        if (start := self._resting_positions()) is None:
            self.backend.withdraw_target()  # It may be this client's own that keeps the arm going.
            start = self._resting_positions()
        if start is None:
            raise ExecutionError("the arm is still moving; wait for it, or stop what moves it")
        self.planner.situation = self._known_situation() or self._belief.situation(
            self.planner, start
        )
        return start

    def note_grip(self, holds: bool) -> None:
        if self.own_scene or self.backend.is_real:
            change = self._belief.grasp if holds else self._belief.let_go
            change(self.planner, self.backend.joints().position)

    def _known_situation(self) -> SceneState | None:
        return None if self.own_scene or self.backend.is_real else self.backend.situation()

    def _resting_positions(self) -> np.ndarray | None:
        """Two states, since in one an arm may only be turning round."""
        recent: deque[Joints] = deque(maxlen=2)

        def at_rest() -> bool:
            recent.append(self.backend.joints())
            return len(recent) > 1 and all(abs(j.velocity[:7]).max() < _AT_REST for j in recent)

        return recent[-1].position if self.backend.wait_until(at_rest, SETTLING_TIME) else None


def _require_same_arm(planned: Dynamics, running: Dynamics) -> None:
    ours, theirs = ((each.robot.name, each.arm.has_hand) for each in (planned, running))
    if ours != theirs or not np.allclose(planned.tcp_in_flange, running.tcp_in_flange, atol=1e-5):
        raise ModelError(
            "`scene` has another robot, tool or TCP than the arm that runs; leave it out, and "
            "add obstacles through world.add"
        )
