"""What the keys mean. `Keyboard` sends twists, and a subclass may steer in another way."""

import numpy as np

from panda_control import ExecutionError, Panda

_AXES = "ws", "ad", "rf", "uo", "ik", "jl"  # Along, and then about x, y and z.
_TURN_PER_METRE = 5.0  # Rad/s for each m/s.
_SPEEDS = 0.005, 0.01, 0.02, 0.05, 0.1, 0.2
HAND = "g"
HELP = """Hold a key to move. The axes are those of the arm's base.
  w s   a d   r f    along x, y and z
  u o   i k   j l    about x, y and z
  + -                faster, slower
  g                  close or open the hand
  space              stop
  q                  quit"""


class Keyboard:
    """`press`, `push` and `tick` return anything that the user should be told."""

    period = 0.02
    lasting = ""
    """The keys that count even if a newer one has come meanwhile."""

    def __init__(self, arm: Panda) -> None:
        self._arm, self._gear = arm, _SPEEDS.index(0.05)
        self._has_closed: bool | None = None

    def press(self, key: str) -> str:
        try:
            return self._obey(key.lower())
        except ExecutionError as error:
            return self._failed(error)

    def push(self, shares: np.ndarray) -> str:
        """Move at these shares of the speed, (6,), for a moment."""
        try:
            self._move(_SPEEDS[self._gear] * np.repeat([1, _TURN_PER_METRE], 3) * shares)
        except ExecutionError as error:
            return self._failed(error)
        return ""

    def tick(self) -> str:
        """Let one `period` pass."""
        self._arm.wait(self.period)
        return ""

    def _obey(self, key: str) -> str:
        if key in "+=-":
            self._gear = min(max(self._gear + (-1 if key == "-" else 1), 0), len(_SPEEDS) - 1)
            return f"{_SPEEDS[self._gear]:g} m/s"
        if key == HAND:
            closes = self._is_open() if self._has_closed is None else not self._has_closed
            self._use_hand(closes)
            self._has_closed = closes
        elif key == " ":
            self._stop()
        elif any(signs := [(key == ahead) - (key == back) for ahead, back in map(tuple, _AXES)]):
            return self.push(np.array(signs))
        return ""

    def _is_open(self) -> bool:
        return not (gripper := self._arm.gripper) or self._arm.width >= 0.95 * gripper.widest

    def _move(self, twist: np.ndarray) -> None:
        self._arm.set_twist(twist)

    def _stop(self) -> None:
        self._arm.stop()

    def _use_hand(self, closes: bool) -> None:
        if closes:
            self._arm.grasp(allow_empty=True, wait=False)
        else:
            self._arm.open(wait=False)

    def _failed(self, error: ExecutionError) -> str:
        return str(error)
