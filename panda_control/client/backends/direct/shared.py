"""The memory through which the states go to the client, and a control law's answers come back."""

import math
import os
import select
import weakref
from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryFile

import numpy as np

from panda_control.client.backends.direct.ring import Ring
from panda_control.samples import Sample, row_width

_BACKLOG = 2**15  # States, for a program whose other threads leave its log no time.
_ANSWERS = 256
_MEMORY = "/dev/shm"  # Writing to a file on a disk could make the loop wait.
_LAST_WORD = np.full(7, math.nan)


class Shared:
    """`files` are descriptors, which it closes when it is dropped. `joints` counts the fingers."""

    def __init__(self, files: list[int], joints: int) -> None:
        self.files, self._bell = files, files[2]
        self.samples = Ring(files[0], _BACKLOG, row_width(joints))
        self._answers = Ring(files[1], _ANSWERS, 9)
        self._answered = self._answers.count
        for file in files:
            weakref.finalize(self, os.close, file).atexit = False

    @classmethod
    def create(cls, joints: int) -> "Shared":
        with TemporaryFile(dir=_MEMORY) as samples, TemporaryFile(dir=_MEMORY) as answers:
            files = [os.dup(samples.fileno()), os.dup(answers.fileno())]
        return cls([*files, os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)], joints)

    def publish(self, sample: Sample, wakes_a_law: bool) -> None:
        self.samples.append(sample.as_row())
        if wakes_a_law:
            os.eventfd_write(self._bell, 1)

    def newest(self) -> Sample | None:
        row = self.samples.newest()
        return None if row is None else Sample.from_row(row)

    def await_sample(self, seconds: float) -> Sample | None:
        """For a control law: the newest, once there is one that it has not had."""
        waiting = select.poll()
        waiting.register(self._bell, select.POLLIN)
        with suppress(BlockingIOError):
            waiting.poll(1e3 * seconds)
            os.eventfd_read(self._bell)
            return self.newest()
        return None

    def answer(self, number: int, answered: float, torque: np.ndarray | None) -> None:
        """Those of the law whose command has `number`, for the state at `answered`."""
        torque = _LAST_WORD if torque is None else torque
        self._answers.append(np.concatenate(((number, answered), torque)))

    def take_answers(self) -> Iterator[tuple[int, float, np.ndarray | None]]:
        first, self._answered = self._answered, self._answers.count
        for row in self._answers.rows(first, self._answered):
            number, answered, torque = row[:3].tolist()
            yield int(number), answered, None if math.isnan(torque) else row[2:]
