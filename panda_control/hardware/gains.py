"""The gains of a real arm, from the files that the launch gives the driver and the controller."""

import functools
from typing import Any

import numpy as np
import yaml

from panda_control.laws.joint import JointImpedance
from panda_control.settings import ControllerSettings
from panda_core.paths import CONFIG_DIR
from panda_core.robot import ARM_JOINTS

HOLDING_CONTROLLER = "panda_trajectory_controller"
CONTROLLERS_FILE = CONFIG_DIR / "ros2_control.yaml"


@functools.cache
def holding_gains() -> np.ndarray:
    """The stiffness and the damping, (2, 7), of the driver's trajectory controller."""
    gains = _parameters(CONTROLLERS_FILE.name, HOLDING_CONTROLLER)["gains"]
    return np.array([[gains[joint][gain] for joint in ARM_JOINTS] for gain in "pd"])


def gentle_gains() -> dict[str, Any]:
    """The controller's parameters that differ on a real arm."""
    return _parameters("controller_on_hardware.yaml", "controller_node")


class DriverImpedance(JointImpedance):
    """The driver's springs and dampers, with our feed-forward, which keeps it from overshooting."""

    name = "tracking"

    def set_gains(self, gains: ControllerSettings) -> None:
        self._use(*holding_gains())


def _parameters(file: str, node: str) -> dict[str, Any]:
    return yaml.safe_load((CONFIG_DIR / file).read_bytes())[f"/**/{node}"]["ros__parameters"]
