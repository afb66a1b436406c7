"""Reads joint states by name, whatever their order and whatever else they hold."""

from collections.abc import Sequence

import numpy as np
from sensor_msgs.msg import JointState

from panda_core.errors import CommandError
from panda_core.states import require_plausible


class JointReader:
    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self._names: list[str] | None = None
        self._order = np.zeros(0, int)

    def __call__(self, message: JointState) -> np.ndarray:
        """(3, joints): position, velocity and effort. A CommandError says what is wrong."""
        names = message.name
        if names != self._names:
            if missing := [joint for joint in self._joints if joint not in names]:
                raise CommandError(
                    f"the joint state lacks {missing[0]}; it has {', '.join(names[:12]) or 'none'}"
                )
            self._names, self._order = names, np.array([names.index(j) for j in self._joints])
        rows = message.position, message.velocity, message.effort
        if not len(rows[0]) == len(rows[1]) == len(rows[2]) == len(names):
            raise CommandError(
                "the joint state needs a position, velocity and effort for each name"
            )
        values = np.array(rows).take(self._order, axis=1)
        require_plausible(values)
        return values
