"""The arm's side of the wire: its requests, its commands and its states."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_bridge.virtual.control_box import ControlBox, ModeError, NeedsDeskError
from panda_bridge.virtual.errors import Error
from panda_bridge.virtual.fci.control_loop import ControlLoop, SingularError
from panda_bridge.virtual.fci.generators import is_pose
from panda_bridge.virtual.fci.impedance import Impedance
from panda_bridge.virtual.fci.model import ModelFiles
from panda_bridge.virtual.fci.port import Port
from panda_bridge.virtual.fci.reference import Reference
from panda_bridge.virtual.fci.state import StatePacket
from panda_bridge.virtual.fci.versions import VERSIONS, Version
from panda_bridge.virtual.fci.wire import ARM_PORT, ARM_PROTOCOLS, Call, command_layout
from panda_control.hardware.modes import Mode
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError, ModelError

_log = logging.getLogger("panda-fci")
_REFUSALS = {
    NeedsDeskError: "needs_desk",
    ModeError: "not_possible",
    SingularError: "singular",
    CommandError: "invalid",
    ModelError: "error",
}
_ENDINGS = {Mode.REFLEX: "reflex", Mode.USER_STOPPED: "user_stop"}
_FROM_REST = "move", "recover"
_TUNING = "set_collision_behavior", "set_joint_impedance", "set_cartesian_impedance"
_NO_WALL = bytes(8 * (3 + 16) + 1)
_HEAVIEST_LOAD, _FARTHEST = 3.0, 2.0  # kg, and metres from the flange.


def _within(values: np.ndarray, lower: ArrayLike, upper: ArrayLike, what: str) -> np.ndarray:
    if not np.all((lower <= values) & (values <= upper)):
        raise CommandError(f"{what} must be from {lower!r} to {upper!r}")
    return values


def _frame(fields: Any) -> np.ndarray:
    if not is_pose(pose := _within(fields["pose"].T, -_FARTHEST, _FARTHEST, "a frame's entries")):
        raise CommandError("a frame must be a rigid transform, column by column")
    return pose


class ArmPort(Port):
    """Each request has a method of its name, which returns what follows the status.

    `waiting` is a motion or a recovery that was asked for while the arm was still stopping.
    """

    def __init__(self, box: ControlBox, address: str, versions: Sequence[Version]) -> None:
        self._box, weightless = box, Dynamics(box.simulator.scene, arm=box.arm.name)
        self._files = ModelFiles(weightless, {version.robot for version in versions})
        weightless.model.opt.gravity = 0  # The box adds that by itself.
        self.reference = Reference(weightless, versions[-1])
        self._impedance = Impedance(self.reference, box.stiffness_frame)
        self._state = StatePacket(box, self.reference)
        self.motion: ControlLoop | None = None
        self.waiting: Call | None = None
        self._started_after = 0
        self._become(versions[-1])
        protocols = [ARM_PROTOCOLS[version.number] for version in versions]
        super().__init__("the arm", address, ARM_PORT, protocols)
        if any(version.has("load_model_library") for version in versions):
            self._files.prepare()

    @property
    def states_in_motion(self) -> int:
        """How many were sent since the last request to move."""
        return self._state.number - self._started_after

    def on_arrival(self) -> None:
        self._become(VERSIONS[self.protocol.version])

    def on_call(self, call: Call) -> None:
        try:
            self._require_possible(call.name)
            if call.name in _FROM_REST and self._box.is_stopping:
                self.waiting, self._box.is_recovering = call, call.name == "recover"
                return
            extra = getattr(self, f"_{call.name}")(call if call.name == "move" else call.fields)
        except (CommandError, ModelError) as error:
            _log.warning("refused %s: %s", call.name, error)
            self.answer(call, _REFUSALS[type(error)])
        else:
            self.answer(call, "started" if call.name == "move" else "success", extra or b"")

    def on_datagram(self, datagram: bytes) -> None:
        """A command that does not answer the newest state is late, and counts as lost."""
        if (motion := self.motion) and len(datagram) == self._layout.itemsize:
            command, newest = np.frombuffer(datagram, self._layout)[0], self._state.number
            is_strict = motion.has_begun and not motion.is_async
            if (
                (newest if is_strict else self._started_after + 1)
                <= command["message_id"]
                <= newest
            ):
                motion.command = command

    def on_loss(self) -> None:
        self._end_wait()
        if self.motion:
            self._box.trip(Error.COMMUNICATION_CONSTRAINTS_VIOLATION)
            self.notice_end()

    def step(self) -> None:
        """One period of the robot."""
        q, dq, _ = self._state.measured
        self._box.advance(self.motion.torques(q, dq) if self.motion else None)
        self._state.measure()
        self.notice_end()

    def notice_end(self) -> None:
        """Answer the request that waited, or that of the motion, if its time has come."""
        motion, box = self.motion, self._box
        if self.waiting and box.button:
            self._end_wait("user_stop")
        elif (call := self.waiting) and not box.is_stopping:
            self._end_wait()
            self.on_call(call)
            return
        if not motion or (box.is_driven and not motion.ending):
            return
        box.end_motion()
        self.motion, status = None, _ENDINGS.get(box.true_mode) or motion.ending or "aborted"
        if status == "reflex":
            _log.warning(
                "reflex: %s", ", ".join(error.name.lower() for error in sorted(box.errors))
            )
        self.answer(motion.call, status)

    def report(self) -> None:
        if not (self.motion and self.motion.has_begun):
            self.reference.rest_at(self._state.measured[0])
        self.send_state(self._state.next_packet(self.motion))

    def _become(self, version: Version) -> None:
        """From now on, it is a robot whose system speaks this version."""
        self._layout = command_layout(version)
        self._box.enforce(version.robot)
        self.reference.set_version(version)
        self._state.set_version(version)

    def _require_possible(self, name: str) -> None:
        is_tunable = self.reference.version.has("stiffness and thresholds while stopped")
        if name in _FROM_REST and self.waiting:
            raise ModeError(f"the request {self.waiting.name} is still open")
        if name in _TUNING and is_tunable and not self.motion:
            return
        if name == "recover":
            self._box.require_recoverable()
        elif name == "move" or name.startswith("set_"):
            self._box.require_idle()

    def _end_wait(self, status: str = "") -> None:
        call, self.waiting, self._box.is_recovering = self.waiting, None, False
        if call and status:
            self.answer(call, status)

    def _move(self, call: Call) -> None:
        self.motion = ControlLoop(call, self._box, self.reference, self._impedance)
        self._started_after = self._state.number
        self._box.start_motion()

    def _stop_move(self, _: None) -> None:
        if self.waiting and self.waiting.name == "move":
            self._end_wait("preempted")
        if self.motion:
            self.motion.ending = "preempted"
            self.notice_end()

    def _recover(self, _: None) -> None:
        self._box.clear_errors()

    def _set_collision_behavior(self, fields: Any) -> None:
        thresholds = np.concatenate([fields["torques"], fields["forces"]], axis=2)
        self._box.thresholds = _within(thresholds, 0, np.inf, "thresholds")

    def _set_joint_impedance(self, fields: Any) -> None:
        self._impedance.joint_stiffness = _within(fields["stiffness"], 0, 14250, "stiffnesses")

    def _set_cartesian_impedance(self, fields: Any) -> None:
        bounds = [10] * 3 + [1] * 3, [3000] * 3 + [300] * 3
        self._impedance.cartesian_stiffness = _within(fields["stiffness"], *bounds, "stiffnesses")

    def _set_stiffness_frame(self, fields: Any) -> None:
        self._state.set_frames(self._state.end_effector, _frame(fields))

    def _set_end_effector(self, fields: Any) -> None:
        self._state.set_frames(_frame(fields), self._state.stiffness_frame)

    def _set_load(self, fields: Any) -> None:
        mass = float(_within(fields["mass"], 0, _HEAVIEST_LOAD, "the mass"))
        center = _within(fields["center"], -_FARTHEST, _FARTHEST, "the centre of mass")
        inertia = _within(fields["inertia"], -_FARTHEST, _FARTHEST, "the inertia")
        if mass and not np.linalg.eigvalsh(inertia)[0] > 0:
            raise CommandError("a load's inertia must be positive definite")
        self._box.believe_load(mass, center)
        self.reference.arm.set_payload(mass, center)
        self._state.set_load(mass, center, inertia)

    def _set_guiding_mode(self, fields: Any) -> None:
        """Nobody guides this arm."""

    def _set_filters(self, fields: Any) -> None:
        _within(fields["frequencies"], 1, 1000, "frequencies")

    def _get_cartesian_limit(self, fields: Any) -> bytes:
        return _NO_WALL

    def _load_model_library(self, fields: Any) -> bytes:
        return self._files.library(int(fields["architecture"]), int(fields["system"]))

    def _get_robot_model(self, _: None) -> bytes:
        return self._files.urdfs[self._box.robot]
