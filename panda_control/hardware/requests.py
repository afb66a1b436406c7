"""Answers from another process, and work that waits for them without a thread."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
Clock = Callable[[], float]  # Steady, in seconds.
Coroutine = Generator[None, None, T]  # Its owner resumes it regularly.


@dataclass(eq=False)
class Request(Generic[T]):
    """Something asked of another process, which may never answer."""

    answer: T | None = None
    cancel: Callable[[], None] = lambda: None


class Reply(NamedTuple):
    success: bool
    complaint: str = ""


class GripResult(NamedTuple):
    """How a goal of the hand ended. `gap` is the result's position, in the driver's units."""

    reached: bool
    gap: float
    is_rejected: bool = False


def until(condition: Callable[[], object], seconds: float, clock: Clock) -> Coroutine[bool]:
    """Whether the condition came true in time."""
    deadline = clock() + seconds
    while not condition():
        if clock() > deadline:
            return False
        yield
    return True
