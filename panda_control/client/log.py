"""`Log`: an arm's states over a stretch of time, as arrays."""

import math
import weakref
from typing import Any

import numpy as np

from panda_control.client.backends.backend import Backend
from panda_control.client.state import ArmModel, ArmState, as_values
from panda_control.samples import COMMAND, Sample, joints_in


class Log:
    """The recording that `arm.log()` makes, until it is closed or its `with` block ends.

    Each array has a row for each state, as in `ArmState`. You may read them at any time.
    """

    def __init__(self, backend: Backend, model: ArmModel) -> None:
        self._model, self._rows = model, _Rows()
        self._computed: dict[str, np.ndarray] = {}
        self._stop = weakref.finalize(self, backend.listen(self._rows.add), False)
        self._stop.atexit = False

    def __enter__(self) -> "Log":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._rows.data) // (8 * self._rows.width)

    def __repr__(self) -> str:
        seconds = np.diff(self.time).clip(0).sum()  # A reset sets the clock back.
        return f"<Log of {len(self)} states over {seconds:.3f} s>"

    def __reduce__(self) -> tuple[Any, ...]:
        return as_values(self)

    @property
    def time(self) -> np.ndarray:
        """The seconds on the arm's clock, (n,)."""
        return self._table()[:, 0].copy()

    @property
    def q(self) -> np.ndarray:
        """The joint angles, (n, 7)."""
        return joints_in(self._table())[0, :, :7].copy()

    @property
    def dq(self) -> np.ndarray:
        """The joint velocities, (n, 7)."""
        return joints_in(self._table())[1, :, :7].copy()

    @property
    def tau(self) -> np.ndarray:
        """The measured joint torques, gravity included, (n, 7)."""
        return joints_in(self._table())[2, :, :7].copy()

    @property
    def tau_command(self) -> np.ndarray:
        """The torques that `Panda.connect` sent on top of gravity, (n, 7). Elsewhere, NaN."""
        return self._table()[:, COMMAND].copy()

    @property
    def pose(self) -> np.ndarray:
        """The TCP's poses, (n, 4, 4)."""
        return self._of_each_state("pose")

    @property
    def wrench(self) -> np.ndarray:
        """The estimated external wrenches, (n, 6)."""
        return self._of_each_state("wrench")

    def close(self) -> None:
        """Stop recording.

        The arrays stay, even after the arm is closed.
        """
        if waiting := self._stop.detach():
            waiting[1](True)

    def _table(self) -> np.ndarray:
        return np.frombuffer(self._rows.snapshot()).reshape(-1, self._rows.width)

    def _of_each_state(self, name: str) -> np.ndarray:
        known = self._computed.get(name)
        rows = self._table()[0 if known is None else len(known) :]
        new = [getattr(ArmState(Sample.from_row(row), self._model), name) for row in rows]
        if new:
            self._computed[name] = np.array(new) if known is None else np.r_[known, new]
        return self._computed[name].copy()


class _Rows:
    """As bytes, since a million small objects would make the garbage collector stall a law."""

    def __init__(self) -> None:
        self.data, self.width = bytearray(), 0
        self._time, self._snapshot = math.nan, b""

    def add(self, sample: Sample) -> None:
        if sample.time != self._time:
            self._time, self.width = sample.time, len(row := sample.as_row())
            self.data += row.tobytes()

    def snapshot(self) -> bytes:
        """A copy, since an array that looked into `data` would keep that from growing."""
        if len(self._snapshot) != len(self.data):
            self._snapshot = bytes(self.data)
        return self._snapshot
