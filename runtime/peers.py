"""Installs what `./run bench` compares with. A peer that fails leaves the others to be measured."""

import sysconfig
import tempfile
from pathlib import Path

from runtime.native import compiler_packages
from runtime.side import VENV, install, lock_file
from runtime.steps import SetupError, require_system_packages, say, step

PEERS = ("optik-py", "pytracik", "roboticstoolbox-python")


def set_up() -> None:
    _once("bench", "the benchmarks' libraries", "--reinstall")
    for peer in PEERS:
        try:
            _add(peer)
        except SetupError as error:
            say(f"{error}\nrun: carrying on without {peer}, whose goals will count as missed")


def _add(peer: str) -> None:
    again = f"--reinstall-package={peer}"  # Cut off half way, it may still look installed.
    try:
        _once(peer, peer, again, f"--only-binary={peer}")
    except SetupError:
        if peer != "pytracik":
            raise
        say("  no wheel could be installed")
        require_system_packages(_build_packages())
        _once(peer, f"{peer} from source, a minute or so", again)


def _once(name: str, what: str, *options: str) -> None:
    """Install the lock, leaving out every peer but `name`."""

    def work() -> None:
        with tempfile.NamedTemporaryFile("w", suffix=".txt") as others:
            others.write("\n".join(peer for peer in PEERS if peer != name))
            others.flush()
            install("bench", "--excludes", others.name, *options)

    step(f"installing {what}", VENV / f"{name}.done", [lock_file("bench")], work)


def _build_packages() -> dict[str, object]:
    """The Debian packages that pytracik builds against, each with whether it is here."""
    libraries = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
    return {
        **compiler_packages(),
        "libeigen3-dev": Path("/usr/include/eigen3").exists(),
        "liborocos-kdl-dev": Path("/usr/include/kdl").exists(),
        "libnlopt-cxx-dev": Path("/usr/include/nlopt.hpp").exists(),
        "libnlopt-dev": (libraries / "libnlopt.so").exists(),
        "libboost-date-time-dev": (libraries / "libboost_date_time.so").exists(),
        "libboost-system-dev": (libraries / "libboost_system.so").exists(),
        "libboost-thread-dev": (libraries / "libboost_thread.so").exists(),
    }
