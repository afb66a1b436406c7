"""Chooses an OpenGL that works on this machine, whether or not MuJoCo has been imported."""

import contextlib
import ctypes.util
import functools
import glob
import importlib
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from panda_core.errors import PandaError

_HEADLESS = "osmesa", "egl"
_UNSET = "", "disable", "disabled", "off", "false", "0"
_GPU_FILES = "/dev/nvidiactl", "/dev/dri/renderD*", "/dev/dxg"
_TRIAL = "import mujoco as m; m.Renderer(m.MjModel.from_xml_string('<mujoco/>'), 8, 8).close()"
_TRIAL_TIME = 60  # Seconds.
_ADVICE = "with no display, install libosmesa6 and leave MUJOCO_GL unset"


def has_display() -> bool:
    if not sys.platform.startswith("linux"):
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def new_context() -> Any:
    """A `mujoco.GLContext`, of the kind that MUJOCO_GL names, or else of the best that works."""
    import mujoco

    name = _backend()
    try:
        # `mujoco.GLContext` itself was settled when MuJoCo was imported.
        is_module = name in (*_HEADLESS, "glfw")
        return (importlib.import_module(f"mujoco.{name}") if is_module else mujoco).GLContext(8, 8)
    except Exception as error:  # Each of MuJoCo's backends fails with errors of its own.
        raise no_opengl(error) from None


@contextlib.contextmanager
def current(context: Any) -> Iterator[None]:
    """Draw with `context`. It is let go afterwards, since another thread may draw next."""
    if hasattr(context, "as_current"):  # From MuJoCo 4 on.
        with context.as_current():
            yield
        return
    context.make_current()
    try:
        yield
    finally:
        if _backend() == "egl":
            importlib.import_module("OpenGL.EGL").eglReleaseThread()


def no_opengl(error: Exception) -> PandaError:
    cause = " ".join(str(error).split())[:200]
    return PandaError(f"OpenGL did not start ({cause}); {_ADVICE}")


@functools.cache
def _backend() -> str:
    """A process can use only one."""
    if (chosen := os.environ.get("MUJOCO_GL", "").lower().strip()) not in _UNSET:
        return chosen
    if not sys.platform.startswith("linux"):
        return "default"
    # With no GPU, EGL would draw in software too, and it is slower to try.
    headless = _HEADLESS[::-1] if any(map(glob.glob, _GPU_FILES)) else _HEADLESS
    platform = os.environ.get("PYOPENGL_PLATFORM", "").lower()
    for name in ["glfw"] * has_display() + [each for each in headless if platform in ("", each)]:
        if (name == "osmesa" and ctypes.util.find_library("OSMesa")) or _draws(name):
            return name
    raise PandaError("this machine has no OpenGL to draw with; install libosmesa6")


def _draws(backend: str) -> bool:
    """Another process tries it, since a driver that fails may crash, or spoil the next one."""
    env = os.environ | {"MUJOCO_GL": backend, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", _TRIAL]
    try:
        trial = subprocess.run(command, env=env, capture_output=True, timeout=_TRIAL_TIME)
    except subprocess.TimeoutExpired:
        return False
    return trial.returncode == 0
