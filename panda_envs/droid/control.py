"""What one of DROID's joint actions asks of an arm."""

import numpy as np
from numpy.typing import ArrayLike

from panda_control import Panda
from panda_control.laws.hybrid import DROID_GAINS
from panda_core.robot import frozen
from panda_envs.schema import ACTIONS

START = frozen(*np.pi / 5 * np.array([0, -1, 0, -4, 0, 3, 0]))
RATE, JOINT_STEP = round(ACTIONS["droid"].rate), ACTIONS["droid"].step


def joint_targets(velocities: ArrayLike, q: np.ndarray) -> np.ndarray:
    """The targets q + 0.2 a for DROID's joint "velocities" a. All are (7,), or rows of seven.

    As in DROID, a row with a value beyond ±1 is scaled down as a whole.
    """
    largest = np.abs(velocities).max(axis=-1, keepdims=True)
    return q + JOINT_STEP * np.divide(velocities, np.maximum(largest, 1))


def send_joint_target(arm: Panda, target: ArrayLike) -> None:
    """Pull towards seven angles with DROID's law and gains. They may lie past a joint's end."""
    within = np.clip(target, *arm.robot.joint_range)
    arm.set_joint_target(within, **DROID_GAINS._asdict())
