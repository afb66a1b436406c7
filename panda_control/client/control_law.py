"""Calls a user's control law, and keeps what it raises for the user."""

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from panda_control.client.state import ArmModel, ArmState
from panda_control.samples import Sample
from panda_core.errors import CommandError
from panda_core.spatial import numbers_in

Law = Callable[[ArmState], Any]
_SAME_TIME = 1e-6
_FLOAT = np.dtype(float)


class _Calling(threading.local):
    law: "ControlLaw | None" = None


calling = _Calling()  # The law that this thread is inside of, if any.


class ControlLaw:
    """One run of `law`, for the states after the time `after`. `key` is that of its command.

    `sample` is the state that the law is looking at. Any thread may `end` the run.
    """

    sample: Sample

    def __init__(
        self, law: Law, duration: float, model: ArmModel, key: tuple[str, int], after: float
    ) -> None:
        self._law: Law | None = law
        self.duration, self.model, self.key, self.after = duration, model, key, after
        self._ends_at = math.inf
        self.is_over = self.has_finished = self.is_thinking = False
        self.error: BaseException | None = None

    def end(self) -> None:
        self.is_over = True
        self._law = None  # It usually refers to its arm, which may then be dropped.

    def answer(self, sample: Sample) -> np.ndarray | None:
        """Seven finite torques, or None if the run is over. Only Ctrl-C and an exit are raised."""
        if (law := self._law) is None:
            return None
        if self._ends_at == math.inf:
            self._ends_at = sample.time + self.duration - _SAME_TIME
        self.sample, calling.law, self.is_thinking = sample, self, True
        try:
            given = law(ArmState(sample, self.model)) if sample.time < self._ends_at else None
            if given is not None:
                return _as_torques(given, sample.time)
            self.has_finished = not self.is_over
        except BaseException as error:
            self.error = error
            if not isinstance(error, Exception):
                self.end()
                raise
        finally:
            calling.law, self.is_thinking = None, False
        self.end()
        return None


def _unmasked(given: Any) -> Any:
    return given.filled(math.nan) if isinstance(given, np.ma.MaskedArray) else given


def _as_torques(given: Any, time: float) -> np.ndarray:
    is_plain = type(given) is np.ndarray and given.dtype is _FLOAT
    torques = given.copy() if is_plain else numbers_in(_unmasked(given))
    if torques.shape != (7,):
        what = f"an array of shape {torques.shape}" if torques.size > 1 else f"{given!r:.80}"
        raise CommandError(f"a control law must return seven torques or None, but it gave {what}")
    if not all(map(math.isfinite, torques.tolist())):
        joint = np.isfinite(torques).argmin()
        raise CommandError(
            f"the control law gave {torques[joint]} for joint {joint + 1}, at {time:.3f} s"
        )
    return torques
