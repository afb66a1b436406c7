"""Rows of numbers in shared memory, whose one writer never waits for a reader."""

import mmap
import os
from collections.abc import Iterator
from zlib import crc32

import numpy as np


class Ring:
    """The newest `length` rows of `width` floats, in the file that has this descriptor.

    Each row has a checksum, by which a reader knows one that is half written or overwritten.
    """

    def __init__(self, file: int, length: int, width: int) -> None:
        os.ftruncate(file, 8 * (1 + length + length * width))
        memory = mmap.mmap(file, 0, mmap.MAP_SHARED | mmap.MAP_POPULATE)
        self._length, self._header = length, memoryview(memory)[: 8 * (1 + length)].cast("Q")
        self._rows = np.frombuffer(memory, offset=self._header.nbytes).reshape(length, width)

    @property
    def count(self) -> int:
        """How many rows have ever been written."""
        return self._header[0]

    def append(self, row: np.ndarray) -> None:
        number = self._header[0]
        self._rows[number % self._length] = row
        self._header[1 + number % self._length] = crc32(row.data, number)
        self._header[0] = number + 1

    def row(self, number: int) -> np.ndarray | None:
        """A copy of that row, unless the ring no longer has it, or does not have it yet."""
        row = self._rows[number % self._length].copy()
        return row if crc32(row.data, number) == self._header[1 + number % self._length] else None

    def rows(self, first: int, end: int) -> Iterator[np.ndarray]:
        """Those of a range of numbers that the ring still has."""
        for number in range(max(first, end - self._length), end):
            if (row := self.row(number)) is not None:
                yield row

    def newest(self) -> np.ndarray | None:
        end = self.count
        for number in range(end - 1, max(end - 4, -1), -1):
            if (row := self.row(number)) is not None:
                return row
        return None
