"""Reads single keys from the terminal, without waiting."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

QUIT = "q\x04"


@contextmanager
def single_keys() -> Iterator[None]:
    usual = termios.tcgetattr(sys.stdin)
    tty.setcbreak(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, usual)


def new_keys(lasting: str) -> str:
    """The newest key, after any `lasting` ones.

    Keys that have piled up during a slow call must not move the arm afterwards.
    """
    if not select.select([sys.stdin], [], [], 0)[0]:
        return ""
    typed = (os.read(sys.stdin.fileno(), 4096) or b"q").decode(errors="replace").lower()
    if "\x1b" in typed:  # An arrow key sends an escape and a letter.
        return ""
    return "".join(key for key in typed[:-1] if key in lasting + QUIT) + typed[-1]
