"""What the command writes: CSV for the results, and standard error for everything else."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO, TypeVar

Item = TypeVar("Item")

_STATUS, _ERRORS = "status", ["position_error_m", "rotation_error_rad"]
_LONGEST_HEADER = 2**20
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?(?:[eE][+-]?[0-9]+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# A spreadsheet set to another separator starts a cell after any of these.
_FORMULA_START = re.compile(r"(^|[;\t\n])(?=[ \"]*[=+\-@])")


def say(message: str) -> None:
    """Write one line to standard error."""
    line = "".join(character if character.isprintable() else " " for character in message[:2000])
    print(f"trac-ik: {line}", file=sys.stderr)


def progress(items: Iterable[Item], total: int, label: str) -> Iterable[Item]:
    """Show a progress bar on standard error, once the work has taken a second."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 5.0  # Spare a log file.
    return tqdm(items, label, total, leave=False, delay=1.0, mininterval=interval, unit=" rows")


def as_text(cell: str) -> str:
    """Put an apostrophe before anything that a spreadsheet would run as a formula."""
    cell = _CONTROL.sub("", cell)  # A terminal would obey them.
    return cell if _PLAIN_NUMBER.fullmatch(cell) else _FORMULA_START.sub(r"\1'", cell)


def is_report(path: Path) -> bool:
    """Whether the file starts with a `Report`'s header, for any robot and labels."""
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        names = next(csv.reader(io.StringIO(file.read(_LONGEST_HEADER))))
    return names[0] in ("line", _STATUS) and _STATUS in names and names[-2:] == _ERRORS


class Report:
    """The table of results: a row for each pose, after that pose's labels."""

    def __init__(self, file: TextIO, labels: Sequence[str], joint_names: Sequence[str]) -> None:
        self._writer = csv.writer(file, lineterminator="\n")
        self._joint_count = len(joint_names)
        own = [_STATUS, *joint_names, *_ERRORS]
        names: list[str] = []
        taken = set(own)
        for label in labels:
            name = label or "column"
            if name in taken:
                name = f"{name}_{len(names) + 1}"
            taken.add(name)
            names.append(name)
        self._writer.writerow(map(as_text, [*names, *own]))

    def add(
        self,
        labels: Sequence[str],
        status: str,
        q: Sequence[float] | None = None,
        errors: Sequence[float | None] = (None, None),
    ) -> None:
        """Write a row. Joint positions keep every digit, since rounding could cross a limit."""
        joints = [""] * self._joint_count if q is None else q
        residuals = ["" if error is None else f"{error:.3g}" for error in errors]
        self._writer.writerow([*map(as_text, [*labels, status]), *joints, *residuals])
