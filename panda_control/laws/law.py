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


class SpringLaw(Law):
    """Springs and dampers on top of the bias forces. Softness slows their world's time down."""

    _softness = 1.0

    def torque(
        self,
        arm: Arms,
        q: np.ndarray,
        dq: np.ndarray,
        desired: np.ndarray,
        dt: float,
        softness: float = 1.0,
    ) -> np.ndarray:
        self._softness = softness
        if softness == 1:
            return self._pull(arm, q, dq, dt) + arm.bias()
        return softness**2 * self._pull(arm, q, dq / softness, softness * dt) + arm.bias()

    @abc.abstractmethod
    def _pull(self, arm: Arms, q: np.ndarray, dq: np.ndarray, dt: float) -> np.ndarray:
        """The torques beyond the bias forces, at full stiffness."""
