"""The mock's masses, which differ from our model's as a real arm's would."""

import mujoco
import numpy as np

from panda_core.arms import Arm
from panda_core.gripper import franka_links
from panda_core.robot import PANDA

# Of links 1 to 7, as franka_description has them for the Panda.
_PANDA_MASSES = 2.7907, 2.542, 2.2513, 2.2037, 2.2855, 1.353, 0.35973
_HAND_MASS = 0.6544
_FR3_ERRORS = np.array([1.05, 0.95, 1.05, 0.95, 1.05, 0.95, 1.05])  # It has only one set of masses.


def change_masses(model: mujoco.MjModel, arm: Arm) -> None:
    links = model.jnt_bodyid[arm.joints[:7]]
    own = _PANDA_MASSES if arm.robot.name == PANDA.name else _FR3_ERRORS * model.body_mass[links]
    masses = dict(zip(links, own, strict=True))
    masses |= dict.fromkeys(list(franka_links(model, arm.gripper))[:1], _HAND_MASS)
    for body, mass in masses.items():
        model.body(body).inertia *= mass / model.body(body).mass
        model.body(body).mass = mass
