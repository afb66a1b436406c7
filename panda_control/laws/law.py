"""What every control law offers."""

import abc
from typing import Any, ClassVar

import numpy as np

from panda_control.settings import ControllerSettings
from panda_core.robot import READY

Arms = Any  # `Dynamics`, or `ManyDynamics` with a first axis on every array.


class Law(abc.ABC):
    """A law from its start at the posture `start`, (7,), at which `arm` stands.

    `follows_reference` tells whether it uses `desired`. `frequency` is about the highest natural
    frequency that its gains give the arm, in rad/s.
    """

    name: ClassVar[str]
    follows_reference: ClassVar[bool] = False
    frequency: float

    def __init__(self, arm: Arms, gains: ControllerSettings, start: np.ndarray = READY) -> None:
        self.set_gains(gains)

    @abc.abstractmethod
    def set_gains(self, gains: ControllerSettings) -> None: ...

    def restart(self, ids: np.ndarray, arms: Arms, start: np.ndarray) -> None:  # noqa: B027
        """Begin afresh for some of many arms. `start` has a row for each, as it had at first."""

    @abc.abstractmethod
    def torque(
        self,
        arm: Arms,
        q: np.ndarray,
        dq: np.ndarray,
        desired: np.ndarray,
        dt: float,
        softness: float = 1.0,
    ) -> np.ndarray:
        """The whole motor torque, for an `arm` that stands at `q` and `dq`.

        `desired` holds the reference's positions, velocities and accelerations. `softness` scales
        every damping, and its square every stiffness.
        """
