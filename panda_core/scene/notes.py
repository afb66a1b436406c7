"""Tells a program's user how a model differs from its file, or from the robot."""

import logging
from collections.abc import Iterable
from pathlib import Path

_logger = logging.getLogger(__name__)
_told: set[tuple[Path, str]] = set()


def tell_once(file: Path, notes: Iterable[str]) -> None:
    """Log each sentence that this process has not yet logged of that file."""
    for note in notes:
        if (file, note) not in _told:
            _told.add((file, note))
            _logger.warning("%s: %s", file.name, note)
