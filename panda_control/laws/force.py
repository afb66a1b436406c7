"""Cartesian impedance with a stiffness for each axis, and a wrench to exert."""

import math
from typing import Any

import numpy as np

from panda_control.commands import LimitError
from panda_control.laws.cartesian import CartesianImpedance
from panda_control.laws.law import Arms
from panda_control.settings import ControllerSettings
from panda_core.robot import READY

_PUSH_SPRINGS = (600.0, 160.0), (30.0, 5.0)  # Stiffness and damping, linear and angular.
_PUSH_SPEED = 0.9  # Of the largest speed.


def require_stiffness(stiffness: np.ndarray) -> None:
    if np.shape(stiffness) != (6,):
        raise LimitError(f"a pose target's stiffness has 6 values, not {np.size(stiffness)}")
    rules = ControllerSettings.rules()
    limits = np.repeat([rules[f"{kind}_stiffness"].limits for kind in ("linear", "angular")], 3, 0)
    if not np.all((limits[:, 0] <= stiffness) & (stiffness <= limits[:, 1])):
        raise LimitError(
            f"a stiffness is from 0 to {limits[0, 1]:g} N/m or to {limits[3, 1]:g} N·m/rad, "
            f"not {stiffness.tolist()}"
        )


def require_wrench(wrench: np.ndarray, max_force: float, max_moment: float) -> None:
    for name, part, most in ("force", wrench[:3], max_force), ("moment", wrench[3:], max_moment):
        if not (size := math.hypot(*part)) <= most:
            raise LimitError(
                f"the {name} is {size:.4g}, and max_{name} is {most:g}; set_gains can raise that"
            )


class ForceControl(CartesianImpedance):
    """For one arm. `stiffness` and the wrench that it `exerts` are (6,), in the base's axes.

    With no stiffness of its own, it takes that of the gains. The wrench builds up as if a damped
    spring were pulled at the largest speed, so with nothing to push on, the TCP is no faster.
    `push_pace` is to that spring what `pace` is to the set-point.
    """

    name = "force_control"

    def __init__(self, arm: Arms, gains: ControllerSettings, start: np.ndarray = READY) -> None:
        self.stiffness: np.ndarray | None = None
        self.exerts, self._pushes = np.zeros(6), np.zeros((2, 3))
        self.push_pace = [1.0, 1.0]
        super().__init__(arm, gains, start)

    @classmethod
    def taking_over(cls, spring: CartesianImpedance, arm: Arms) -> "ForceControl":
        law = cls(arm, spring._gains, spring._posture)
        law.target, law.position, law.rotation = spring.target, spring.position, spring.rotation
        law._limits, law.pace = spring._limits, spring.pace
        return law

    def set_gains(self, gains: ControllerSettings) -> None:
        super().set_gains(gains)
        self._has_spring = [np.sign(values) for values in self._stiffness]

    def landing_time(self) -> np.ndarray:
        """The longest while the arm exerts a wrench, which a brisk start or stop would disturb."""
        return self._landing_time(np.array(np.inf)) if self.exerts.any() else super().landing_time()

    def push_stretch(self) -> np.ndarray:
        """(2, 3): how far the present push would carry the TCP if its spring's end stood still."""
        return self._pushes / np.array(_PUSH_SPRINGS)[:, :1]

    def _stiffness_of(self, gains: ControllerSettings) -> tuple[Any, Any]:
        if self.stiffness is None:
            return super()._stiffness_of(gains)
        return self.stiffness[:3], self.stiffness[3:]

    def along_springs(self, part: int, way: np.ndarray) -> np.ndarray:
        """Along an axis with no spring, the set-point goes with the TCP."""
        return way * self._has_spring[part]

    def _task_wrench(self, arm: Arms, twist: np.ndarray, dt: float) -> np.ndarray:
        gains, wrench = self._gains, super()._task_wrench(arm, twist, dt)
        limits = (
            (gains.max_linear_speed, gains.max_force),
            (gains.max_angular_speed, gains.max_moment),
        )
        for part, (speed, most) in enumerate(limits):
            half = slice(3 * part, 3 * part + 3)
            if size := math.hypot(*(wanted := self.exerts[half]).tolist()):
                stiffness, damping = _PUSH_SPRINGS[part]
                along = twist[half] @ (direction := wanted / size)
                lag = _PUSH_SPEED * self.push_pace[part] * speed - along
                push = self._pushes[part] @ direction + stiffness * lag * dt
                self._pushes[part] = direction * min(max(push, 0), size, most)
                # Axes with no spring have no damper either, and the TCP would drift along them.
                damped = np.where(self._has_spring[part], along * direction, twist[half])
                # Softness scales the springs down, and must spare the wrench.
                wrench[half] += self._pushes[part] / self._softness**2 - damping * damped
            else:
                self._pushes[part] = 0
        return wrench

    def _drag_share(self, led: float) -> float:
        return 1.0  # The joints' own drag would otherwise take its share of the force.
