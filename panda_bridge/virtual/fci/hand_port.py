"""The hand's side of the wire."""

from panda_bridge.virtual.control_box import ControlBox
from panda_bridge.virtual.fci.port import Port
from panda_bridge.virtual.fci.wire import HAND_PORT, HAND_PROTOCOL, HAND_STATE, Call
from panda_bridge.virtual.hand_firmware import Verdict
from panda_control.hardware.requests import Request

_STATE_PERIOD = 0.02  # Seconds of the wall clock.
_TEMPERATURE = 30


class HandPort(Port):
    def __init__(self, box: ControlBox, address: str) -> None:
        super().__init__("the hand", address, HAND_PORT, [HAND_PROTOCOL])
        self._box, self._state_due = box, 0.0
        self._open: list[tuple[Call, Request[Verdict]]] = []

    def on_arrival(self) -> None:
        """The hand has one version."""

    def on_call(self, call: Call) -> None:
        names = self.protocol.requests[call.name].names or ()
        arguments = {name: float(call.fields[name]) for name in names}
        self._open.append((call, getattr(self._box.hand, call.name)(**arguments)))

    def on_datagram(self, datagram: bytes) -> None:
        """The hand takes none."""

    def on_loss(self) -> None:
        """The hand finishes its command, and keeps what it holds."""
        self._open = []

    def report(self, now: float) -> None:
        """Answer the commands that have ended, and send a state if one is due."""
        for each in tuple(self._open):
            if (verdict := each[1].answer) is not None and each in self._open:
                self._open.remove(each)
                self.answer(each[0], verdict.name.lower())
        if now >= self._state_due:
            hand, self._state_due = self._box.hand, now + _STATE_PERIOD
            number, gap = round(1e3 * self._box.time) % 2**32, max(hand.gap, 0.0)
            self.send_state(
                HAND_STATE.pack(number, gap, hand.max_width, hand.is_grasped, _TEMPERATURE)
            )
