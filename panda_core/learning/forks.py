"""Lets an environment go on in a forked child, which has none of its parent's threads."""

import copy
import ctypes
import os
import weakref
from typing import Any

_parts: "weakref.WeakKeyDictionary[Any, tuple[str, ...]]" = weakref.WeakKeyDictionary()
_stale: "weakref.WeakSet[Any]" = weakref.WeakSet()


class Renewed:
    """In a forked child, `renew` replaces the attributes in `threaded` by copies."""

    threaded: tuple[str, ...] = ()

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        _parts[made := super().__new__(cls)] = cls.threaded
        return made

    def renew(self) -> None:
        if self in _stale:
            _stale.remove(self)
            for name in self.threaded:
                setattr(self, name, copy.deepcopy(getattr(self, name)))


def _note_fork() -> None:
    for owner, names in _parts.items():
        _stale.add(owner)
        for name in names:  # To free it would be to wait for those threads.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(getattr(owner, name, None)))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
