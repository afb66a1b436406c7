"""The arm as Franka's pylibfranka offers it, with its errors in our words.

None of its calls lets another thread of the process run, so only the loop's process imports this.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pylibfranka

from panda_control.errors import NotConnectedError
from panda_control.hardware.modes import ControlEndedError, Mode
from panda_control.safety.settings import ReflexSettings
from panda_core.dynamics import PAYLOAD_GYRATION
from panda_core.errors import CommandError

_RISK = "or give realtime=False, with which a late cycle may cause a reflex"


class Reading(NamedTuple):
    """`applied` is the torque on top of gravity that the robot last took from us."""

    time: float
    q: list[float]
    dq: list[float]
    effort: list[float]
    applied: list[float]


class Library:
    """A NotConnectedError means that the robot is gone, and a CommandError that it has refused."""

    def __init__(self, address: str, realtime: bool) -> None:
        kinds, self._address = pylibfranka.RealtimeConfig, address
        usual = os.sched_getscheduler(0), os.sched_getparam(0)
        try:
            self._robot = pylibfranka.Robot(address, kinds.kEnforce if realtime else kinds.kIgnore)
        except (RuntimeError, pylibfranka.FrankaException) as error:
            raise NotConnectedError(_why_not(address, error)) from None
        # The library has raised our priority, with which starting up would block a processor.
        self._priority = os.sched_getscheduler(0), os.sched_getparam(0)
        os.sched_setscheduler(0, *usual)
        self.is_driven = False
        self._control: Any = None
        self.read()

    @property
    def mode(self) -> Mode:
        return Mode(int(self._state.robot_mode))

    @property
    def errors(self) -> list[str]:
        """The names of those that ended the last motion."""
        errors = self._state.last_motion_errors
        return [name for name in dir(errors) if name[0] != "_" and getattr(errors, name) is True]

    @property
    def load(self) -> tuple[float, list[float]]:
        """The mass and the centre of the payload that the robot believes in."""
        return self._state.m_load, self._state.F_x_Cload

    def take_priority(self) -> None:
        os.sched_setscheduler(0, *self._priority)

    def read(self) -> Reading:
        """Wait for the next state."""
        try:
            state = self._control.readOnce()[0] if self.is_driven else self._robot.read_once()
        except RuntimeError as error:
            raise self._ended_by(error) from None
        self._state = state
        return Reading(state.time.to_sec(), state.q, state.dq, state.tau_J, state.tau_J_d)

    def write(self, torques: list[float], is_last: bool = False) -> None:
        """Answer the state. After the last torques, the robot holds itself."""
        command = pylibfranka.Torques(torques)
        command.motion_finished = is_last
        try:
            self._control.writeOnce(command)
        except RuntimeError as error:
            raise self._ended_by(error) from None
        self.is_driven = not is_last

    def start(self, thresholds: ReflexSettings) -> None:
        torques, wrench = thresholds.reflex_torques, thresholds.reflex_wrench
        with self._asking("the collision thresholds"):
            self._robot.set_collision_behavior(torques, torques, wrench, wrench)
        with self._asking("to be driven"):
            self._control = self._robot.start_torque_control()
        self.is_driven = True

    def set_load(self, mass: float, center: tuple[float, ...]) -> None:
        inertia = mass * PAYLOAD_GYRATION**2 * np.eye(3)
        with self._asking("the payload"):
            self._robot.set_load(mass, center, inertia.ravel().tolist())

    def recover(self) -> None:
        # Dropping a control that has failed sends a stop. Under a user stop the robot may refuse
        # that, which aborts the process, so it has been kept until now.
        self._control = None
        with self._asking("to recover"):
            self._robot.automatic_error_recovery()

    @contextmanager
    def _asking(self, what: str) -> Iterator[None]:
        try:
            yield
        except (pylibfranka.CommandException, pylibfranka.ControlException) as error:
            raise CommandError(f"the robot refused {what} ({words_of(error)})") from None
        except pylibfranka.NetworkException as error:
            raise self._ended_by(error) from None

    def _ended_by(self, error: Exception) -> Exception:
        self.is_driven = False
        if isinstance(error, pylibfranka.ControlException):
            return ControlEndedError()
        return NotConnectedError(f"the robot at {self._address} is lost ({words_of(error)})")


def words_of(error: Exception) -> str:
    """The first sentence of the library's message."""
    return re.split(r"[.!](?:\s|$)", re.sub(r"^libfranka\s?\w*: ", "", str(error)))[0]


def _why_not(address: str, error: Exception) -> str:
    if isinstance(error, pylibfranka.RealtimeException):
        if "kernel" in str(error):
            return f"this machine has no real-time kernel; install one with PREEMPT_RT, {_RISK}"
        return f"this user may not take real-time priority; allow rtprio 99 in limits.conf, {_RISK}"
    if found := re.search(r"server version: (\d+), library version: (\d+)", str(error)):
        theirs, ours = map(int, found.groups())
        remedy = "upgrade pylibfranka" if theirs > ours else "update an FR3 to system 5.9 or later"
        return (
            f"the robot speaks version {theirs} of the protocol, and pylibfranka speaks {ours}; "
            f"{remedy}, or use a ROS 2 driver through hardware.launch.py"
        )
    return (
        f"the robot at {address} does not answer ({words_of(error)}); check the address, that FCI "
        "is activated in Desk, and that no other program is connected"
    )
