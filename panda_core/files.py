"""Writes a command's files whole or not at all, and never over somebody else's."""

import contextlib
import os
import re
import secrets
import shutil
import signal
import stat
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from panda_core.errors import PandaError

FORCE_HELP = "replace a file even if this command did not write it"
_ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP

# Tells from a file's content whether the command wrote it. To raise is to say no.
Recogniser = Callable[[Path], bool]


class OutputError(PandaError):
    """A file cannot be written, or must not be replaced."""


class Outputs:
    """The files of one command. Make it before the long work, since it refuses at once.

    Args:
        files: Each path, with what recognises this command's earlier output there.
        force: Whether to replace files that are not recognised.
        inputs: Paths or descriptors that the command reads. Not even `force` replaces these.
        make_folders: Whether `write` makes the folders that are missing.
    """

    def __init__(
        self,
        files: Mapping[Path, Recogniser],
        force: bool = False,
        inputs: Iterable[Path | str | int | None] = (),
        make_folders: bool = False,
    ) -> None:
        self._files, self._force, self._make_folders = files, force, make_folders
        self._inputs = [os.stat(each) for each in inputs if each is not None]
        for path in files:
            self._check(path)

    def write(self, contents: Mapping[Path, bytes | None]) -> None:
        """Give each path its content, or remove it for None. All of them change, or none does.

        A signal to end waits until that is done. A link is followed, and a replaced file keeps its
        permissions. A pipe, a device or `/dev/stdout` cannot be replaced, so it is written to.
        """
        for path in contents:
            self._check(path)  # The work may have taken long.
        files = dict(contents)
        for path, content in contents.items():
            if content is not None and is_stream(path):
                with _naming(path):
                    _pour(path, content)
                del files[path]
        with _signals_held(), contextlib.ExitStack() as undo:
            drafts = {}
            for path, content in files.items():
                with _naming(path):
                    drafts[path] = None if content is None else _draft(path, content, undo)
            for path, draft in drafts.items():
                with _naming(path):
                    if draft:
                        draft.replace(path.resolve())
                    else:
                        path.unlink(missing_ok=True)
            undo.pop_all()

    def _check(self, path: Path) -> None:
        with _naming(path):
            with contextlib.suppress(FileNotFoundError):
                self._check_existing(path, path.stat())
            if not is_stream(path):
                folder = path.resolve().parent
                while self._make_folders and not folder.exists():
                    folder = folder.parent
                if not folder.exists():
                    raise OutputError(f"cannot write {path}: make the folder {folder} first")
                tempfile.TemporaryFile(dir=folder).close()

    def _check_existing(self, path: Path, status: os.stat_result) -> None:
        if path.is_dir():
            raise OutputError(f"{path} is a folder; name a file")
        if path.is_file() and any(os.path.samestat(status, each) for each in self._inputs):
            raise OutputError(f"the output would overwrite the input {path}; name another")
        if is_stream(path):
            return
        # An empty file, as `mktemp` leaves, has nothing to lose.
        if status.st_size and not self._force and not is_recognised(path, self._files[path]):
            raise OutputError(
                f"{path} exists, and this command did not write it; "
                "move it, name another output, or add --force to replace it"
            )
        if not os.access(path, os.W_OK):
            raise OutputError(f"{path} is read-only; make it writable, or name another output")


def is_recognised(path: Path, recogniser: Recogniser) -> bool:
    try:
        return path.is_file() and recogniser(path)
    except Exception:  # A stranger's file can trip a parser in any way.
        return False


def starts_with(start: str) -> Recogniser:
    """Recognises a file by its first words, in UTF-8."""

    def recognise(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(len(start.encode())) == start.encode()

    return recognise


def is_draft(path: Path) -> bool:
    """Whether `Outputs` made it. Only a kill or a power cut leaves one behind."""
    return bool(re.fullmatch(r"\.panda_mujoco-[0-9a-f]{16}\.draft", path.name)) and path.is_file()


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device, or an open descriptor such as `/dev/stdout`."""
    return path.exists() and (not path.is_file() or _descriptor(path) is not None)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that goes even when a signal ends the process and no `finally` runs."""

    def end(number: int, _: object) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    fatal = [number for number in _ENDING_SIGNALS if signal.getsignal(number) is signal.SIG_DFL]
    with tempfile.TemporaryDirectory() as folder, _handling(fatal, end):
        yield Path(folder)


def _descriptor(path: Path) -> int | None:
    while path.is_symlink():
        if path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        path = path.parent / path.readlink()
    return None


def _pour(path: Path, content: bytes) -> None:
    # Opening a descriptor's path anew would empty a file that the shell appends to.
    descriptor = _descriptor(path)
    with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
        stream.write(content)


def _draft(path: Path, content: bytes, undo: contextlib.ExitStack) -> Path:
    """A whole file beside the real one, from where a rename is atomic."""
    target = path.resolve()
    for folder in reversed(target.parents):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, folder)
    draft = target.with_name(f".panda_mujoco-{secrets.token_hex(8)}.draft")
    with draft.open("xb") as file:
        undo.callback(draft.unlink, missing_ok=True)
        with contextlib.suppress(OSError):  # There may be no old file, or no such thing as modes.
            old = target.stat()
            draft.chmod(stat.S_IMODE(old.st_mode))
            os.chown(draft, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())  # Some file systems tell only now that they are full.
    return draft


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Errors name the user's file, and not its draft."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None


@contextlib.contextmanager
def _signals_held() -> Iterator[None]:
    # A signal mask would not do: any other thread, such as one of BLAS, would take the signal.
    held: list[int] = []
    try:
        with _handling(_ENDING_SIGNALS, lambda number, _: held.append(number)):
            yield
    finally:
        for number in held:
            signal.raise_signal(number)


@contextlib.contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # No other may set handlers.
            for number in numbers:
                if signal.getsignal(number) is not None:  # One set from C cannot be put back.
                    stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
