"""A model's own `gravcomp`, which must not carry a weight that the motors carry too."""

import mujoco
import numpy as np

from sim_com_node.actuators import arm_joint_strengths


def compensated_bodies(model: mujoco.MjModel) -> list[int]:
    """The bodies with `gravcomp` whose weight bears on a motor of the arm."""
    carried = np.zeros(model.nbody, bool)
    carried[model.jnt_bodyid[list(arm_joint_strengths(model))]] = True
    for body in range(1, model.nbody):  # A parent comes before its children.
        carried[body] |= carried[model.body_parentid[body]]
    return np.flatnonzero(carried & (model.body_gravcomp != 0)).tolist()


class Gravcomp:
    """Switches the `gravcomp` of `compensated_bodies` off and on."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._shares, self._bodies = model.body_gravcomp, compensated_bodies(model)
        self._own = self._shares[self._bodies]
        self.suspended = False

    def suspend(self, suspended: bool) -> None:
        self._shares[self._bodies] = 0 if suspended else self._own
        self.suspended = suspended
