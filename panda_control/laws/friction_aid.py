"""The torques that make up for most of the joints' dry friction."""

from collections.abc import Callable
from functools import partial

import mujoco
import numpy as np

from panda_core.friction import DryFriction

# The share of the dry friction that is made up for, and the least speed at which all of that is.
# A real arm's is known only roughly, and too much would drive it.
_AID = {False: (0.9, 1e-6), True: (0.5, 0.02)}


def friction_aid(
    model: mujoco.MjModel, on_hardware: bool = False
) -> Callable[[np.ndarray], np.ndarray] | None:
    """A function of the velocities of an arm's own `model`, if that has any friction."""
    share, onset = _AID[on_hardware]
    friction = DryFriction(model, slice(7), onset)
    return partial(_share_of, share, friction) if friction.is_present else None


def _share_of(share: float, friction: DryFriction, dq: np.ndarray) -> np.ndarray:
    return share * friction(dq)
