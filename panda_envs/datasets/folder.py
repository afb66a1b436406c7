"""A dataset's folder: one writer at a time, who replaces and deletes only its own files."""

import fcntl
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from panda_core.files import OutputError, Outputs, Recogniser, is_draft, is_recognised


class Folder:
    """It is locked until `close`. `replaceable` has the files that change, by their names."""

    def __init__(self, path: Path, replaceable: Mapping[str, Recogniser]) -> None:
        self.path, self._replaceable = path, replaceable
        try:
            path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(path, os.O_RDONLY)
        except OSError as error:
            raise OutputError(f"cannot write {path}: {error.strerror}") from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise OutputError(f"another program is writing {path}") from None

    def close(self) -> None:
        os.close(self._lock)

    def files(self, pattern: str) -> Iterator[Path]:
        """Without our drafts."""
        return (path for path in self.path.glob(pattern) if not (path.is_dir() or is_draft(path)))

    def remove_drafts(self) -> None:
        """Those that a killed run has left."""
        for part in "meta", "data", "videos":
            for path in filter(is_draft, (self.path / part).rglob(".*")):
                path.unlink()

    def remove(self, pattern: str, recogniser: Recogniser) -> None:
        for path in list(self.files(pattern)):
            if is_recognised(path, recogniser):
                path.unlink()

    def check(self, name: str) -> None:
        """Refuse if to write that file would lose what may be somebody else's."""
        path, recogniser = self.path / name, self._replaceable.get(name, lambda _: False)
        if os.path.lexists(path) and not is_recognised(path, recogniser):
            raise OutputError(
                f"{path} is in the way, and panda-dataset cannot tell that it wrote it; "
                "move it, or name a new folder"
            )

    def write(self, files: Mapping[str, bytes]) -> None:
        """They appear in their order. One that has its content already is left alone."""
        contents = {}
        for name, content in files.items():
            if not is_recognised(self.path / name, _holding(content)):
                self.check(name)
                contents[self.path / name] = content
        Outputs(dict.fromkeys(contents, lambda _: True), make_folders=True).write(contents)


def _holding(content: bytes) -> Recogniser:
    return lambda path: path.stat().st_size == len(content) and path.read_bytes() == content
