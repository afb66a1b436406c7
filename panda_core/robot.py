"""The Panda's names and limits, in SI units. Sources are in docs/model.md.

Arrays are read-only, have shape (7,) and follow the order of `ARM_JOINTS`.
"""

from math import pi

import numpy as np
from numpy.typing import NDArray


def _frozen(*values: float) -> NDArray[np.float64]:
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


# Names on ROS and in the URDF. A joint has the same name in the MJCF, without the prefix.
PREFIX = "panda_"
ARM_JOINTS = tuple(f"{PREFIX}joint{number}" for number in range(1, 8))
FINGER_JOINTS = (f"{PREFIX}finger_joint1", f"{PREFIX}finger_joint2")
BASE_LINK = f"{PREFIX}link0"
FLANGE_LINK = f"{PREFIX}link8"
TCP_LINK = f"{PREFIX}hand_tcp"

FLANGE_OFFSET = 0.107  # m along link7's z
TCP_OFFSET = 0.1034  # m along the flange's z

READY = _frozen(0, -pi / 4, 0, -3 * pi / 4, 0, pi / 2, pi / 4)  # rad; the hand points down

POSITION_LOWER = _frozen(-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973)  # rad
POSITION_UPPER = _frozen(2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973)  # rad
VELOCITY_LIMIT = _frozen(2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61)  # rad/s
ACCELERATION_LIMIT = _frozen(15, 7.5, 10, 12.5, 15, 20, 20)  # rad/s²
JERK_LIMIT = _frozen(7500, 3750, 5000, 6250, 7500, 10000, 10000)  # rad/s³
TORQUE_LIMIT = _frozen(87, 87, 87, 87, 12, 12, 12)  # N·m
TORQUE_RATE_LIMIT = _frozen(1000, 1000, 1000, 1000, 1000, 1000, 1000)  # N·m/s

# Cartesian limits of the end effector, on the norm.
LINEAR_VELOCITY_LIMIT = 1.7  # m/s
LINEAR_ACCELERATION_LIMIT = 13.0  # m/s²
ANGULAR_VELOCITY_LIMIT = 2.5  # rad/s
ANGULAR_ACCELERATION_LIMIT = 25.0  # rad/s²

# For each finger: the gap, its rate and the force on the MJCF's tendon are twice these.
FINGER_TRAVEL = 0.04  # m
FINGER_SPEED = 0.05  # m/s
FINGER_FORCE = 70.0  # N, continuous
