"""One motion: from the request to move, through its commands, to its end."""

from collections import deque
from typing import Any

import numpy as np

from panda_bridge.virtual.control_box import ControlBox
from panda_bridge.virtual.errors import Error, ReflexError
from panda_bridge.virtual.fci.generators import GENERATORS, AsyncJointPosition, NoGenerator
from panda_bridge.virtual.fci.impedance import Impedance
from panda_bridge.virtual.fci.reference import Reference
from panda_bridge.virtual.fci.wire import Call, Controller, Generator
from panda_core.errors import CommandError

MOST_LOST = 20  # Commands in a row.
_RATED_COMMANDS = 100
_ACCELERATING = 0.1  # Rad/s², from which the thresholds for acceleration hold.
_SINGULAR = 0.01  # Of the Jacobian's least singular value.
_ABSURD = 1e6
_NUMBERS = "q", "dq", "pose", "twist", "elbow", "torques"


class SingularError(CommandError):
    """A Cartesian motion cannot start here."""


class ControlLoop:
    """The robot holds itself until the first command. `ending` is the status to answer with."""

    def __init__(
        self, call: Call, box: ControlBox, reference: Reference, impedance: Impedance
    ) -> None:
        self.call, self._box, self._reference, self._impedance = call, box, reference, impedance
        fields, version = call.fields, reference.version
        try:
            self.controller = Controller(fields["controller"])
            self.kind = Generator(fields["generator"])
        except ValueError:
            raise CommandError("there is no such controller or motion generator") from None
        is_external = self.controller is Controller.EXTERNAL
        needs_no_generator = is_external and version.has("torques without a generator")
        if self.controller is Controller.OTHER or (
            self.kind is Generator.NONE and not needs_no_generator
        ):
            raise CommandError("nothing would move the arm")
        self.is_async = bool(version.has("is_async") and fields["is_async"])
        self._generator: NoGenerator = GENERATORS[self.kind](reference)
        if self.is_async:
            speeds = fields["max_velocities"]
            if self.kind is not Generator.JOINT_POSITION or not (speeds >= 1e-3).all():
                raise CommandError("only joint positions can be asynchronous, at some speed")
            self._generator = AsyncJointPosition(reference, speeds)
        if self._generator.is_cartesian:
            jacobian = reference.arm.update(reference.joints[0]).jacobian()
            if np.linalg.svd(jacobian, compute_uv=False)[-1] < _SINGULAR:
                raise SingularError("the arm is at a singularity")
        self.has_begun, self.ending, self._lost = False, "", 0
        self.command: Any = None
        self._arrivals = deque([True] * _RATED_COMMANDS, _RATED_COMMANDS)

    @property
    def success_rate(self) -> float:
        return self._arrivals.count(True) / _RATED_COMMANDS

    def torques(self, q: np.ndarray, dq: np.ndarray) -> np.ndarray | None:
        """Use up `command`, and give the torques of the next period, if the motion goes on."""
        command, self.command = self.command, None
        if command is None and not self.has_begun:
            return None
        try:
            self._miss() if command is None else self._obey(command)
            if self._generator.has_finished:
                self._reference.require_rest(self._generator.is_cartesian)
                self.ending = self.ending or "success"
        except ReflexError as reflex:
            self._box.trip(*reflex.args)
        if self.ending or not self._box.is_driven:
            return None
        self._box.is_accelerating = np.abs(self._reference.joints[2]).max() > _ACCELERATING
        if self.controller is Controller.EXTERNAL:
            return self._box.applied if command is None else command["torques"]
        if self.controller is Controller.JOINT_IMPEDANCE:
            return self._impedance.in_joints(q, dq)
        return self._impedance.in_space(q, dq)

    def _obey(self, command: Any) -> None:
        numbers = np.concatenate([command[name] for name in _NUMBERS], axis=None)
        if not np.abs(numbers).max() < _ABSURD:
            self.ending = "bad_input"
            return
        self._arrivals.append(True)
        self._lost = 0
        if not self.has_begun:
            self.has_begun = True
            self._generator.begin(command)
        if command["torques_are_finished" if self.kind is Generator.NONE else "is_finished"]:
            self._generator.finish(command)
        else:
            self._generator.follow(command)
        if self.controller is Controller.EXTERNAL and not self._box.is_smooth(command["torques"]):
            raise ReflexError(Error.CONTROLLER_TORQUE_DISCONTINUITY)

    def _miss(self) -> None:
        if not self.is_async:
            self._arrivals.append(False)
            self._lost += 1
        if self._lost >= MOST_LOST:
            raise ReflexError(Error.COMMUNICATION_CONSTRAINTS_VIOLATION)
        self._generator.carry_on()
