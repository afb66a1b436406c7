"""Copies what is whole in a bag's file whose recorder was killed, or whose end is missing."""

import contextlib
import sqlite3
import struct
from pathlib import Path

from panda_core.bags import MCAP_ENDING, MCAP_MAGIC

_RECORD = struct.Struct("<BQ")
_FOOTER, _DATA_END = 0x02, 0x0F
_MESSAGE, _CHUNK = 0x05, 0x06
_DEFINITIONS = 0x03, 0x04
_CHUNK_HEAD = struct.Struct("<QQQII")  # Two times, a size, a checksum, the compression's length.


def repair(source: Path, copy: Path) -> None:
    (_repair_mcap if source.suffix == ".mcap" else _repair_sqlite)(source, copy)


def _repair_mcap(source: Path, copy: Path) -> None:
    size = source.stat().st_size
    with source.open("rb") as old, copy.open("wb") as new:
        new.write(old.read(len(MCAP_MAGIC)))
        within_chunk = False
        while len(head := old.read(_RECORD.size)) == _RECORD.size:
            kind, length = _RECORD.unpack(head)
            if kind in (0, _FOOTER, _DATA_END):
                break
            if length <= size - old.tell():
                if not within_chunk or kind in (_MESSAGE, *_DEFINITIONS):
                    new.write(head + old.read(length))
                    continue
                break
            # The whole records of a cut chunk still count, unless it is compressed.
            start = old.read(_CHUNK_HEAD.size + 8)
            if kind != _CHUNK or len(start) < _CHUNK_HEAD.size + 8:
                break
            if _CHUNK_HEAD.unpack_from(start)[-1]:
                break
            within_chunk = True
        new.write(MCAP_ENDING)


def _repair_sqlite(source: Path, copy: Path) -> None:
    with (
        contextlib.closing(
            sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)
        ) as old,
        contextlib.closing(sqlite3.connect(copy)) as new,
    ):
        old.execute("PRAGMA writable_schema = ON")  # Or SQLite refuses a file that is too short.
        tables = dict(old.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
        for name in tables.keys() & {"schema", "topics", "messages"}:
            new.execute(tables[name])
            with contextlib.suppress(sqlite3.DatabaseError):
                for row in old.execute(f"SELECT * FROM {name}"):
                    new.execute(f"INSERT INTO {name} VALUES ({','.join('?' * len(row))})", row)
        if "message_definitions" in tables:
            new.execute(tables["message_definitions"])
        new.commit()
