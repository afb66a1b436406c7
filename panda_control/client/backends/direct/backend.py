"""A real FR3, through a control loop in a process of its own."""

import dataclasses
import importlib.util
import math
import platform
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from panda_control.client.backends.backend import Backend, Joints
from panda_control.client.backends.direct.arm import Checked
from panda_control.client.backends.direct.link import LoopLink, advice
from panda_control.client.backends.direct.settings import DirectSettings, Setup
from panda_control.client.backends.direct.shared import Shared
from panda_control.client.backends.law_thread import answer_states, start_promptly
from panda_control.client.backends.lookouts import ThreadedLookouts
from panda_control.client.backends.private_world import ToldWorld
from panda_control.client.control_law import ControlLaw
from panda_control.client.state import ArmModel, ArmState
from panda_control.commands import SETTLING_TIME, Command, Move
from panda_control.controller.controller import CheckedMove, check_move
from panda_control.controller.dispatcher import refusal
from panda_control.errors import NotConnectedError, require_success
from panda_control.outcomes import Outcome, Ticket
from panda_control.safety.envelope import Envelope
from panda_control.samples import Sample
from panda_control.settings import ContactSettings
from panda_control.trajectory import Trajectory
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError, PandaError, ParameterError
from panda_core.scene import Scene

T = TypeVar("T")
_FIRST_PAUSE, _LONGEST_PAUSE = 3e-4, 0.01  # Seconds between two looks at the loop's states.
_SPEED_SHARE = 0.95  # Of the velocity limits. The rest is left for errors in our model.
_CONNECTED: "WeakValueDictionary[str, DirectBackend]" = WeakValueDictionary()  # By address.
_LOG_PAUSE, _LAST_LOOK = 0.02, 1.0


class _Bell:
    """Unlike an Event, it rings even while a signal handler has interrupted the one who waits."""

    def __init__(self) -> None:
        self._silence = threading.Lock()

    def ring(self) -> None:
        with suppress(RuntimeError):  # It has rung already.
            self._silence.release()

    def wait(self, seconds: float) -> None:
        self._silence.acquire(timeout=seconds)


class DirectBackend(Backend):
    """`link` is to the present process of the loop. A recovery starts a new one if that is lost."""

    is_real = True
    lookouts: ThreadedLookouts

    def __init__(
        self,
        address: str,
        scene: Scene,
        arm: str,
        settings: DirectSettings,
        patience: float,
        realtime: bool,
    ) -> None:
        # Without its visual meshes, a scene changes far more quickly.
        scene = Scene.described(description := scene.description())
        self.world, self.place = ToldWorld(scene, arm), f"a real arm at {address}"
        self._address, self._patience, self._realtime = address, patience, realtime
        self._setup = Setup(description, self.world.arm_name, settings, {})
        self._shared = Shared.create(len(self.world.arm.joint_names))
        self._model = ArmModel(scene, self.world.arm_name)
        self._checked_arm = Dynamics(scene, arm=self.world.arm_name)
        self._envelope = Envelope(settings, self._checked_arm)
        self._news, self._answering, self._is_closed = _Bell(), threading.Lock(), False
        self.lookouts = ThreadedLookouts(lambda work: work())
        try:
            self._start_loop()
        except BaseException:
            self.lookouts.close(_LAST_LOOK)
            raise

    @classmethod
    def create(
        cls,
        address: str,
        model: str | Path,
        tool: str | Path,
        arm: str,
        settings: Mapping[str, Any],
        patience: float,
        realtime: bool,
    ) -> "DirectBackend":
        """See `Panda.connect`."""
        _require_library()
        if (other := _CONNECTED.get(address)) and not other.link.loss:
            raise NotConnectedError(
                f"the robot takes one client, and this program is already connected to {address}; "
                "call close() on that Panda first"
            )
        chosen = DirectSettings(**settings)
        scene = Scene(model, "fr3", tool, chosen.joints)
        scene.arm(arm).require_motors()
        _CONNECTED[address] = backend = cls(address, scene, arm, chosen, patience, realtime)
        return backend

    def joints(self) -> Joints:
        sample = self.sample()
        return Joints(sample.position, sample.velocity, sample.time)

    def last_joints(self) -> Joints:
        sample = self.sample(is_fresh=False)
        return Joints(sample.position, sample.velocity, sample.time)

    def sample(self, is_fresh: bool = True) -> Sample:
        self._require_loop()
        seen = self._shared.samples.count if is_fresh else 0
        return self._await(lambda: self._shared.samples.count > seen and self._shared.newest())

    def last_sample(self) -> Sample | None:
        return self._shared.newest()

    def listen(self, take: Callable[[Sample], None]) -> Callable[[bool], None]:
        samples, has_stopped = self._shared.samples, threading.Event()

        def pass_on(first: int) -> None:
            is_last = False
            while not is_last:
                # In batches, since waking for each state would get in the way of a control law.
                is_last, end = has_stopped.wait(_LOG_PAUSE) or self._is_closed, samples.count
                for row in samples.rows(first, end):
                    take(Sample.from_row(row))
                first = end

        def stop(is_complete: bool) -> None:
            has_stopped.set()
            if is_complete:
                thread.join()

        first = samples.count
        for row in samples.rows(first - 1, first):
            take(Sample.from_row(row))
        (thread := threading.Thread(target=pass_on, args=[first], daemon=True)).start()
        return stop

    def run(self, law: ControlLaw, ticket: Ticket) -> None:
        shared, lock, news = self._shared, self._answering, self._news

        def send(answered: float, torque: np.ndarray | None) -> None:
            with lock:  # The thread of the law before may still have its last word to say.
                shared.answer(law.key[1], answered, torque)

        def work() -> None:
            answer_states(law, ticket, shared.await_sample, send)
            news.ring()

        start_promptly(work)

    def send(self, command: Command) -> Ticket:
        if not isinstance(command, Move):
            return self.link.send(command)
        try:
            answer = self._ask("departure")
            if isinstance(answer, Outcome):
                return Ticket(answer, is_accepted=False)
            return self.link.send(self._checked(command, *answer))
        except CommandError as error:
            return Ticket(refusal(error), is_accepted=False)

    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        end, pauses = math.inf, _pauses()
        while not condition():
            if self.link.loss and condition():  # The loss has ended every ticket.
                break
            now = self.sample(is_fresh=False).time
            if now >= (end := min(end, now + seconds)):
                return False
            self._news.wait(min(end - now, next(pauses)))
        return True

    def wrench(self) -> np.ndarray:
        self.wait_until(lambda: self.sample().external is not None, SETTLING_TIME)
        return ArmState(self.sample(is_fresh=False), self._model).wrench

    def tare(self) -> None:
        self._call("tare")

    def contact_settings(self) -> ContactSettings:
        return self.link.settings

    def configure(self, values: Mapping[str, Any]) -> None:
        if values.get("mode") == "released":
            raise ParameterError("the mode `released` is for a ROS node; use `control` here")
        self._call("configure", dict(values))
        self._setup.gains.update({name: each for name, each in values.items() if name != "mode"})

    def enable_torque(self, enabled: bool) -> None:
        self._call("enable" if enabled else "disable")

    def recover(self) -> None:
        if self.link.loss:
            self.link.close()
            self._start_loop()
        self._call("recover")

    def home_hand(self) -> None:
        self._call("home_hand")

    def of_arm(self, name: str) -> Backend:
        raise PandaError(f"each real arm has an address of its own; connect with arm={name!r}")

    def close(self) -> None:
        self._is_closed = True
        self.lookouts.close(_LAST_LOOK)
        self.link.close()

    def _start_loop(self) -> None:
        news, lookouts = self._news, self.lookouts

        def tell() -> None:
            news.ring()
            lookouts.ring()

        self.link = LoopLink(
            self._address, self._realtime, self._setup, self._shared, self._patience, tell
        )

    def _checked(self, move: Move, departure: np.ndarray, now: float, is_filtered: bool) -> Checked:
        def accept(move: Move) -> Trajectory:
            return check_move(move, departure, now, self._checked_arm).trajectory

        settings = self.link.settings
        self._checked_arm.set_payload(settings.payload_mass, settings.payload_center)
        move = dataclasses.replace(move, speed_share=min(move.speed_share, _SPEED_SHARE))
        move, trajectory = (
            self._envelope.pace(move, accept) if is_filtered else (move, accept(move))
        )
        self._envelope.check(trajectory)
        checked = CheckedMove(move, trajectory, departure, now)
        return Checked(checked, owner=move.owner, number=move.number)

    def _call(self, name: str, *arguments: Any) -> None:
        if isinstance(answer := self._ask(name, *arguments), Outcome):
            require_success(answer, has_begun=False)

    def _ask(self, name: str, *arguments: Any) -> Any:
        answer = self.link.call(name, *arguments)
        return self._await(lambda: answer)[0]

    def _await(self, look: Callable[[], T | bool | None]) -> T:
        """It cannot hang, since the link gives up on a loop that falls silent."""
        pauses = _pauses()
        while not (found := look()):
            self._require_loop()
            self._news.wait(next(pauses))
        return found  # type: ignore[return-value]

    def _require_loop(self) -> None:
        if self.link.loss:
            raise NotConnectedError(advice(self.link.loss))


def _pauses() -> Iterator[float]:
    pause = _FIRST_PAUSE
    while True:
        yield pause
        pause = min(1.3 * pause, _LONGEST_PAUSE)


def _require_library() -> None:
    if platform.system() == "Linux" and importlib.util.find_spec("pylibfranka"):
        return
    raise NotConnectedError(
        "Panda.connect needs Franka's pylibfranka, which has wheels only for x86-64 Linux with "
        'Python up to 3.12; there, run pip install ".[robot]" in the checkout, and elsewhere '
        "build it from libfranka's source"
    )
