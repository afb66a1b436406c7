"""Finds the names that are most like a wrong one, and tells a misspelling from another name."""

import heapq
import re
from collections.abc import Iterable
from difflib import SequenceMatcher

_SHORT, _LONG, _LONGEST = 8, 10, 200  # Letters.


def nearest(word: str, names: Iterable[str], count: int = 1) -> str:
    """Lists the `count` names that are most like `word`, however little, for an error message."""
    word = str(word)[:_LONGEST]

    def likeness(name: str) -> tuple[bool, float]:
        is_shuffled = sorted(_letters(word)) == sorted(_letters(name))
        return is_shuffled, _matcher(word, name).ratio()

    return ", ".join(heapq.nlargest(count, sorted(names), key=likeness)) or "none"


def meant(word: str, names: Iterable[str]) -> str | None:
    """The name of which `word` is a slip, if there is one.

    A slip is one wrong letter, two swapped, or two or three too many or too few. Case and
    separators do not count.
    """
    close = [name for name in names if _is_slip(word, name)]
    return nearest(word, close) if close else None


def _is_slip(word: str, name: str) -> bool:
    typed, right = _letters(word), _letters(name)
    if len(right) < _SHORT and typed[:1] != right[:1]:  # `node` is no slip for `mode`.
        return False
    shared = sum(block.size for block in _matcher(word, name).get_matching_blocks())
    return len(typed) + len(right) - 2 * shared <= (3 if len(right) >= _LONG else 2)


def _matcher(word: str, name: str) -> SequenceMatcher:
    return SequenceMatcher(None, _letters(word), _letters(name))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
