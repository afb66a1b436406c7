"""A control law's answer on ROS: the time of the state, and then seven torques or none."""

import math

import numpy as np
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from panda_control.controller.dispatcher import Key
from panda_core.errors import CommandError


def to_answer(key: Key, answered: float, torque: np.ndarray | None) -> Float64MultiArray:
    message = Float64MultiArray(data=[answered, *([] if torque is None else torque.tolist())])
    message.layout.dim = [MultiArrayDimension(label=key[0], size=key[1])]
    return message


def from_answer(message: Float64MultiArray) -> tuple[Key, float, np.ndarray | None]:
    values, names = message.data, message.layout.dim
    if not (names and len(values) in (1, 8) and all(map(math.isfinite, values))):
        raise CommandError("that is no answer of a control law")
    return (names[0].label, names[0].size), values[0], np.array(values[1:]) if values[1:] else None
