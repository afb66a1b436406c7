"""Set-up steps that run once, run again when their inputs change, and survive interruption."""

import fcntl
import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RUNTIME = ROOT / "runtime"
BUILD = RUNTIME / ".build"

_held_locks: list[int] = []


class SetupError(Exception):
    """Something that the user has to put right; the message says what."""


def say(message: str) -> None:
    print(f"run: {message}", file=sys.stderr, flush=True)


def call(*command: str | Path, env: Mapping[str, str] | None = None) -> str:
    """Run a set-up command and return its output; what it complains of is shown if it fails."""
    words = [str(word) for word in command]
    # The child shares our lock, so it is never raced even if we are killed before it.
    with subprocess.Popen(
        words,
        env=env,
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        pass_fds=_held_locks,
    ) as process:
        try:
            output, complaints = process.communicate()
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            process.communicate()  # Let it tidy up.
            raise
    if process.returncode:
        raise SetupError(f"this failed: {shlex.join(words)}\n{output}{complaints}".rstrip())
    return output


@contextmanager
def alone() -> Iterator[None]:
    """Keep every other `./run` of this checkout from setting up meanwhile."""
    BUILD.mkdir(exist_ok=True)
    with open(BUILD / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say("waiting for another ./run that is setting up")
            fcntl.flock(lock, fcntl.LOCK_EX)
        _held_locks.append(lock.fileno())
        try:
            yield
        finally:
            _held_locks.clear()


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def fingerprint(inputs: Iterable[str | Path]) -> str:
    """Digest texts, files' contents, and the checkout's place, which built files refer to."""
    digest = hashlib.sha256(bytes(ROOT))
    for item in inputs:
        digest.update(os.fsencode(item) + b"\0")
        if isinstance(item, Path):
            digest.update(item.read_bytes())
    return digest.hexdigest()


def step(title: str, stamp: Path, inputs: Iterable[str | Path], work: Callable[[], object]) -> None:
    """Do `work` unless `stamp` says that it was finished for the same `inputs`.

    A stamp lives in the folder that its step fills, so deleting that folder undoes the step.
    """
    wanted = fingerprint(inputs)

    def is_done() -> bool:
        try:
            return stamp.read_text() == wanted
        except FileNotFoundError:
            return False

    if is_done():
        return
    with alone():
        if is_done():
            return
        say(f"{title} ...")
        started = time.monotonic()
        stamp.unlink(missing_ok=True)
        work()
        stamp.write_text(wanted)
        say(f"  done in {time.monotonic() - started:.0f} s")


def require_system_packages(present: Mapping[str, object]) -> None:
    """Install the Debian packages whose value is false, or name them if we are not root."""
    missing = [package for package, found in present.items() if not found]
    if not missing:
        return
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        raise SetupError(
            "system packages are missing. On Debian or Ubuntu, install them with:\n"
            f"  sudo apt-get install --no-install-recommends {' '.join(missing)}"
        )
    say(f"installing system packages: {' '.join(missing)}")
    env = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    apt = ["apt-get", "-q", "-o", "DPkg::Lock::Timeout=300"]
    with alone():
        if any(Path("/var/lib/dpkg/updates").iterdir()):  # An interrupted installation.
            subprocess.run(["dpkg", "--configure", "-a"], env=env, stdout=sys.stderr)
        call(*apt, "update", env=env)
        call(*apt, "install", "-y", "--no-install-recommends", *missing, env=env)
