"""The ROS 2 installation that the caller has sourced, if any."""

import os
import shutil
from pathlib import Path

from runtime.steps import RUNTIME, SetupError

STANDARD_MESSAGES = (
    *("diagnostic_msgs", "geometry_msgs", "rosgraph_msgs", "sensor_msgs", "shape_msgs"),
    *("std_msgs", "std_srvs", "trajectory_msgs", "visualization_msgs"),
)


def prefixes() -> list[Path]:
    return [Path(entry) for entry in os.environ.get("AMENT_PREFIX_PATH", "").split(":") if entry]


def interpreter() -> tuple[str, str]:
    """The Python that the sourced rclpy was built for, and its version such as "3.12"."""
    for prefix in prefixes():
        for pattern in ("lib/python3.*/*/rclpy", "local/lib/python3.*/*/rclpy"):
            for rclpy in prefix.glob(pattern):
                name = rclpy.parents[1].name
                python = shutil.which(name, path=f"/usr/bin:{os.environ.get('PATH', '')}")
                if python is None:
                    raise SetupError(f"the ROS 2 in {prefix} needs {name}, which is not installed")
                return python, name.removeprefix("python")
    raise SetupError(
        "the sourced ROS 2 has no rclpy. Install it, or unset AMENT_PREFIX_PATH "
        "to use the portable runtime"
    )


def missing_messages() -> list[str]:
    """The message packages that we speak and the sourced ROS 2 lacks."""
    ours = [folder.name for folder in (RUNTIME / "interfaces").iterdir()]
    ours.remove("franka_msgs")  # It comes with a real arm's driver, and nothing else needs it.
    index = "share/ament_index/resource_index/packages"
    return [
        package
        for package in sorted([*STANDARD_MESSAGES, *ours])
        if not any((prefix / index / package).exists() for prefix in prefixes())
    ]


def advice(packages: list[str]) -> str:
    distro = os.environ.get("ROS_DISTRO", "jazzy")
    debs = " ".join(f"ros-{distro}-{package.replace('_', '-')}" for package in packages)
    return (
        f"the sourced ROS 2 lacks {', '.join(packages)}. Install with: sudo apt-get install {debs}"
    )
