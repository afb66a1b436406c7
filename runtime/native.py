"""The native environment in .venv, for everything that needs no ROS."""

import ctypes
import os
import platform
import shutil
import sys
import sysconfig
from pathlib import Path

from runtime.side import VENV, Side, install, lock_file
from runtime.steps import ROOT, SetupError, call, remove, step

NATIVE = Side("native", VENV)
SYSTEM_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
SUPPORTED_VERSIONS = ("3.10", "3.11", "3.12", "3.13", "3.14")
_OUR_MARKS = "made_by_run", "installer.done"  # In a .venv that we began, and in a finished one.
BUILDS_RUCKIG = platform.machine() != "x86_64"

# A sourced ROS 2 needs the Python packages of its system, or of the environment it was built in.
# They come last, and only while it is sourced.
BORROW_SYSTEM_PACKAGES = (
    "import os, site, sys; prefix = os.environ.get('PANDA_MUJOCO_ROS_PYTHON'); "
    "prefix is None or sys.path.extend(site.getsitepackages([prefix, sys.base_prefix]))\n"
)


def system_packages() -> dict[str, object]:
    """The Debian packages that .venv needs, each with whether it is here."""
    packages: dict[str, object] = {
        "python3-venv": (Path(os.__file__).parent / "ensurepip/__main__.py").exists(),
        "ca-certificates": Path("/etc/ssl/certs/ca-certificates.crt").exists()
        or not Path("/etc/debian_version").exists(),
    }
    if BUILDS_RUCKIG:
        packages |= compiler_packages() | {name: shutil.which(name) for name in ("cmake", "make")}
    return packages


def compiler_packages() -> dict[str, object]:
    """What builds a Python extension."""
    headers = Path(sysconfig.get_config_var("INCLUDEPY"))
    return {"g++": shutil.which("g++"), "python3-dev": (headers / "Python.h").exists()}


def has_library(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def create(python: str, version: str) -> None:
    """Make .venv, holding just the installer. `version` is that of `python`, such as "3.12"."""
    if version not in SUPPORTED_VERSIONS:
        raise SetupError(f"{python} is Python {version}; use {', '.join(SUPPORTED_VERSIONS)}")

    def make() -> None:
        if any(VENV.glob("*")) and not any((VENV / mark).exists() for mark in _OUR_MARKS):
            raise SetupError(f"{VENV} exists, and ./run did not make it; move it or delete it")
        remove(VENV)
        VENV.mkdir()
        (VENV / _OUR_MARKS[0]).touch()
        call(python, "-I", "-m", "venv", VENV)
        (VENV / f"lib/python{version}/site-packages/ros.pth").write_text(BORROW_SYSTEM_PACKAGES)
        (VENV / "COLCON_IGNORE").touch()

    inputs = [os.path.realpath(python), BORROW_SYSTEM_PACKAGES]
    step(f"creating .venv with Python {version}", VENV / "venv.done", inputs, make)
    pip = [str(NATIVE.python), "-I", "-m", "pip", "install", "--require-hashes", "--no-deps"]
    step(
        "installing uv",
        VENV / "installer.done",
        [lock_file("installer")],
        lambda: call(*pip, "--force-reinstall", "-r", lock_file("installer")),
    )


def set_up(python: str, version: str) -> None:
    create(python, version)
    if BUILDS_RUCKIG:
        add("ruckig", "what builds Ruckig, which has no wheel for this processor")
    add("base", "MuJoCo, numba and the package's other requirements")
    add("meshes", "the Panda's meshes")
    convert_meshes()
    NATIVE.add_package()


def convert_meshes() -> None:
    """Fill the user's mesh cache, which is all that the emulated side has to draw from."""
    stamp = VENV / "converted.done"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "panda_mujoco")
    if not cache.exists():
        stamp.unlink(missing_ok=True)
    inputs = [lock_file("meshes"), *sorted(ROOT.glob("panda_core/meshes/*.py"))]
    step("converting the meshes", stamp, inputs, lambda: NATIVE.prepare_cache("panda_core.meshes"))


def add(group: str, what: str) -> None:
    """Install one of runtime/locks into .venv."""
    stamp = VENV / f"{group}.done"
    unfinished = VENV / f"{group}.unfinished"

    def work() -> None:
        # A package that was cut off half way may still look installed.
        options = ["--reinstall"] if unfinished.exists() else []
        unfinished.touch()
        install(group, *options)
        unfinished.unlink()

    step(f"installing {what}", stamp, [lock_file(group)], work)
