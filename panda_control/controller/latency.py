"""How late the controller's answers act, and how far its gains must give way to that."""

import numpy as np

_LARGEST_PHASE = 0.3  # Radians of a loop's natural frequency that may pass before it acts.
_SMOOTHING = 0.05  # Seconds, so that one late answer changes little.
_MEMORY = 0.5


class Lateness:
    """`seconds` is the mean time from a state to the torque that answers it.

    A simulator's state holds the very torques that it last applied, which tells whose answer they
    were. From a real arm, only the time between states is known. `period` is the shortest such
    time, and zero until there have been two.
    """

    def __init__(self) -> None:
        self.seconds = self.period = 0.0
        self._sent: dict[bytes, float | None] = {}
        self._sent_earlier: dict[bytes, float | None] = {}
        self._renewed_at = 0.0

    def sent(self, time: float, torques: np.ndarray) -> None:
        """Note the answer to the state at `time`."""
        if not 0 <= time - self._renewed_at < _MEMORY:
            self._sent_earlier = self._sent if time > self._renewed_at else {}
            self._sent, self._renewed_at = {}, time
        key = torques.tobytes()
        # Torques that were sent twice do not tell when.
        self._sent[key] = None if key in self._sent or key in self._sent_earlier else time

    def observe(self, time: float, dt: float, effort: np.ndarray) -> None:
        """Take in a state that came `dt` after the last."""
        self.period = min(self.period or dt, dt or self.period)
        key = effort.tobytes()
        answered = self._sent.get(key, self._sent_earlier.get(key, time - dt))
        late = max(self.seconds, dt / 2) if answered is None else time - answered - dt / 2
        self.seconds += (late - self.seconds) * min(dt / _SMOOTHING, 1)

    def softness(self, frequency: float) -> float:
        """The share of a natural `frequency`, in rad/s, that stays calm."""
        return _LARGEST_PHASE / max(self.seconds * frequency, _LARGEST_PHASE)
