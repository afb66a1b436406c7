"""What this machine can draw with."""

import ctypes.util
import os
import sys


def has_display() -> bool:
    if not sys.platform.startswith("linux"):
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def drawing_python() -> str:
    """Where ROS runs emulated, a native Python draws."""
    return os.environ.get("PANDA_MUJOCO_NATIVE_PYTHON", sys.executable)


def offscreen_environment() -> dict[str, str]:
    """The variables that let MuJoCo draw with no window. It reads them when it is imported."""
    if (chosen := os.environ.get("MUJOCO_GL", "disable")) != "disable":
        return {"MUJOCO_GL": chosen}
    needs_software = not has_display() and ctypes.util.find_library("OSMesa")
    return {"MUJOCO_GL": "osmesa" if needs_software else ""}
