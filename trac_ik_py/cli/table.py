"""Read a table of poses, as spreadsheets, loggers and people save it."""

import csv
import io
import math
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice

from trac_ik_py.cli import header
from trac_ik_py.cli.cells import decimal_mark, is_number, read_number
from trac_ik_py.cli.header import ADVICE, POSITION, QUATERNION, RPY
from trac_ik_py.cli.report import progress
from trac_ik_py.errors import InputError
from trac_ik_py.kernels.layout import MAX_MAGNITUDE, Array
from trac_ik_py.transforms import pose_from_rpy, pose_from_wxyz

MAX_SIZE = 256 * 2**20  # bytes
MAX_LINES = 2_000_000
MAX_TITLE_LINES = 100

_DELIMITERS = ",;\t| "
LARGEST_RADIANS = 6.3  # A full turn, rounded up.

_REMARK = re.compile(r"```|#(?![A-Z/0]+[!?]|N/A)")  # Not a spreadsheet's #DIV/0!
_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|mean|average):?", re.IGNORECASE)
_ORIENTATION = re.compile("orient|quat|rot|rpy|euler", re.IGNORECASE)

# A line number, and the cells that start there or the reason why they cannot be told apart.
Record = tuple[int, list[str] | str]


@dataclass(frozen=True)
class Row:
    """A 4x4 pose or the reason why there is none, with the row's other cells."""

    line: int
    extras: list[str]
    pose: Array | None
    fault: str = ""


def read_lines(path: str, encoding: str) -> list[str]:
    """Read a file's lines, or standard input's if `path` is "-"."""
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        data = file.read(MAX_SIZE + 1)
    if len(data) > MAX_SIZE:
        raise InputError(f"it is larger than the limit of {MAX_SIZE >> 20} MB; split it")
    try:
        lines = list(islice(io.TextIOWrapper(io.BytesIO(data), encoding), MAX_LINES + 1))
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"cannot read it as text ({error}); save it as CSV in UTF-8, or give --encoding"
        ) from None
    if len(lines) > MAX_LINES:
        raise InputError(f"it has more than the limit of {MAX_LINES:,} lines; split it")
    return lines


class PoseTable:
    """The rows of a table. A fault of the whole table raises; that of one row is in its `Row`.

    Args:
        lines: The text.
        names: Column names with commas between them, which stand in for the file's header.
        position_only: Whether to treat an orientation's columns like any others.
    """

    def __init__(self, lines: list[str], names: str | None, position_only: bool) -> None:
        self._lines = lines
        if names is None:
            self._find_header()
        else:
            self._find_data([name.strip() for name in names.split(",")])
        self._columns = header.pose_columns(self._names, position_only)
        self._used = {column.index for column in self._columns.values()}
        self._extras = [index for index in range(len(self._names)) if index not in self._used]
        self.extra_names = [self._names[index] for index in self._extras]
        self.has_orientation = len(self._columns) > len(POSITION)
        self.has_length_unit = self._columns["x"].scale is not None
        self._survey()
        if not self.has_orientation and not position_only:
            self._check_for_unread_orientation()

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        for line, cells in self._data():
            if isinstance(cells, str):
                yield Row(line, [""] * len(self._extras), None, cells)
                continue
            extras = [cells[index] for index in self._extras]
            try:
                yield Row(line, extras, self._pose(cells))
            except InputError as error:
                yield Row(line, extras, None, str(error))

    def _find_header(self) -> None:
        for delimiter in _DELIMITERS:
            for index, line in enumerate(self._lines[:MAX_TITLE_LINES]):
                _, cells = next(_records([line.lstrip("#% ")], 0, delimiter), (0, ""))
                if isinstance(cells, list) and header.is_header(cells):
                    self._names = self._titles = cells
                    self._start, self._delimiter = index + 1, delimiter
                    self._take_units_row()
                    return
        raise InputError(f"found no header; {ADVICE}")

    def _take_units_row(self) -> None:
        line, cells = next(_records(self._lines, self._start, self._delimiter), (0, ""))
        if isinstance(cells, list) and (names := header.with_units(self._names, cells)):
            self._names, self._start = names, line

    def _find_data(self, names: list[str]) -> None:
        self._names = self._titles = names
        top = self._lines[:MAX_TITLE_LINES]
        # Commas come late, because they may be decimal marks.
        for delimiter in ";\t|, ":
            records = _records(top, 0, delimiter)
            counts = {line: sum(map(is_number, cells)) for line, cells in records}
            if max(counts.values(), default=0) >= len(POSITION):
                self._start = next(line for line, count in counts.items() if count) - 1
                self._delimiter = delimiter
                return
        raise InputError("found no row of numbers")

    def _data(self) -> Iterator[Record]:
        width = len(self._names)
        for line, cells in _records(self._lines, self._start, self._delimiter):
            if isinstance(cells, str):
                yield line, cells
                continue
            is_comment = _REMARK.match(cells[0]) and (0 in self._used or len(cells) < 4)
            if not is_comment and cells != self._titles:
                yield line, cells + [""] * (width - len(cells))

    def _survey(self) -> None:
        """Learn what one row cannot tell: the decimal mark, and whether bare angles are radians."""
        self._count = 0
        self._marks: set[str] = set()
        bare = [c for part, c in self._columns.items() if part in RPY and c.scale is None]
        for line, cells in progress(self._data(), len(self._lines), "reading"):
            self._count += 1
            if isinstance(cells, list) and self._is_new_header(cells):
                raise InputError(f"line {line} is a second, different header; split the file there")
            if isinstance(cells, str) or len(cells) > len(self._names):
                continue
            self._marks.update(decimal_mark(cells[index]) for index in self._used)
            for column in bare:
                if _is_too_large_for_radians(cells[column.index]):
                    raise InputError(
                        f"line {line}: {column.name} is {cells[column.index]}, which looks like "
                        "degrees; give each angle's unit in the header, as roll_deg or roll_rad"
                    )
        self._marks.discard("")
        if not self._marks and self._delimiter in ", ":
            self._marks.add(".")
        if not self._count:
            raise InputError("there are no poses below the header")

    def _is_new_header(self, cells: list[str]) -> bool:
        return not is_number(cells[self._columns["x"].index]) and header.is_header(cells)

    def _check_for_unread_orientation(self) -> None:
        rows = [cells for _, cells in islice(self._data(), 100) if isinstance(cells, list)]
        numeric = [i for i in self._extras if any(is_number(cells[i]) for cells in rows)]
        named = [i for i in self._extras if _ORIENTATION.match(self._names[i])]
        if suspects := numeric if len(numeric) >= len(RPY) else named:
            names = ", ".join(self._names[index] for index in suspects[:12])
            raise InputError(
                f"columns {names} may hold an orientation, but do not say in which convention; "
                f"{ADVICE}, or pass --position-only"
            )

    def _pose(self, cells: list[str]) -> Array:
        if len(cells) > len(self._names):
            raise InputError(f"the row has {len(cells)} cells, but the header {len(self._names)}")
        if _TOTAL.fullmatch(cells[0]):
            raise InputError(f"'{cells[0]}' marks a summary, not a pose; remove or rename the row")
        x, y, z, *rotation = (self._value(part, cells) for part in self._columns)
        if math.hypot(x, y, z) >= MAX_MAGNITUDE:
            raise InputError(f"the position must be within {MAX_MAGNITUDE:g} m of the base")
        if len(rotation) == len(QUATERNION):
            return pose_from_wxyz((x, y, z), rotation)
        roll, pitch, yaw = rotation or (0.0, 0.0, 0.0)
        return pose_from_rpy((x, y, z), (roll, pitch, yaw))

    def _value(self, part: str, cells: list[str]) -> float:
        column = self._columns[part]
        try:
            value, unit = read_number(cells[column.index], self._marks)
        except InputError as error:
            raise InputError(f"{column.name} {error}") from None
        scale = header.units_of(part).get(unit) if unit else column.scale or 1.0
        if scale is None or column.scale not in (None, scale):
            raise InputError(f"{column.name} has unit '{unit}', which does not fit the column")
        return value * scale


def _is_too_large_for_radians(cell: str) -> bool:
    try:
        return abs(float(cell.replace(",", ".").replace("−", "-"))) > LARGEST_RADIANS
    except ValueError:
        return False


def _records(lines: list[str], start: int, delimiter: str) -> Iterator[Record]:
    """Yield the rows from `lines[start]` on that are not empty, without trailing empty cells."""
    while start < len(lines):
        offset = start
        rest: Iterable[str] = (lines[index] for index in range(offset, len(lines)))
        if delimiter == " ":
            rest = (" ".join(line.split()) for line in rest)
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    yield start + 1, cells
                start = offset + reader.line_num
            return
        except csv.Error as error:
            # Go on from the next line, so that a stray quote swallows no other row.
            start += 1
            yield start, f"cannot split the row; check its quotes ({error})"
