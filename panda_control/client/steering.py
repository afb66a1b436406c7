"""`Panda`'s forces, targets, velocities and gains."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from panda_control.client.arguments import numbers
from panda_control.client.backends.backend import Target, move_failure
from panda_control.client.calls import Calls
from panda_control.client.session import ARM
from panda_control.laws.force import require_stiffness
from panda_control.settings import ContactSettings, ControllerSettings
from panda_core.dynamics import Dynamics
from panda_core.errors import ParameterError

_FARTHEST_TARGET = 20.0  # Metres.


class Steering(Calls):
    @property
    def wrench(self) -> np.ndarray:
        """What the world does to the arm, (6,): force and moment at the TCP, in the base's axes."""
        with self._turn() as backend:
            return backend.wrench()

    def tare(self) -> None:
        """Take the present wrench for zero, until the next tare or payload."""
        with self._turn() as backend:
            backend.tare()
            self._has_tared = True

    def set_payload(self, mass: float, center: ArrayLike | None = None) -> None:
        """Declare what the tool carries, in kg. `center` is in the flange's frame, or the TCP."""
        with self._turn() as backend:
            if center is None:
                center = Dynamics(backend.scene, arm=backend.arm.name).tcp_in_flange[:3, 3]
            self.set_gains(payload_mass=mass, payload_center=center)

    def set_target(
        self, pose: ArrayLike, stiffness: ArrayLike | None = None, wrench: ArrayLike | None = None
    ) -> None:
        """Pull the TCP towards a pose by Cartesian impedance, and return at once.

        `stiffness` has a value for each axis of the base, and the arm exerts `wrench` besides.
        Both are (6,), and last until the next call. The way is not checked for collisions.
        """
        if stiffness is not None:
            require_stiffness(stiffness := numbers("stiffness", stiffness, 6))
        if wrench is not None:
            wrench = numbers("wrench", wrench, 6)
        with self._turn() as backend:
            pose = self._session.planner.pose(backend.joints().position, pose)
            if (distance := math.hypot(*pose[:3, 3])) > _FARTHEST_TARGET:
                raise ParameterError(f"the target is {distance:.3g} m away; poses are in metres")
            self._session.cancel(ARM)
            backend.set_target(Target(pose, stiffness, wrench))
            self._is_jogging = False

    def set_twist(self, twist: ArrayLike) -> None:
        """Move the TCP with a linear and an angular velocity, (6,). It lapses unless repeated."""
        self._jog(numbers("twist", twist, 6, 100))

    def set_joint_velocity(self, dq: ArrayLike) -> None:
        """In rad/s, (7,). It lapses unless repeated."""
        self._jog(numbers("dq", dq, 7, 100))

    def set_mode(self, mode: str) -> None:
        """`tracking`, `joint_impedance`, `floating` or `released`."""
        self.set_gains(mode=mode)

    def set_gains(self, **gains: float | str | Sequence[float] | ArrayLike) -> None:
        """Change live parameters of the controller. If one is wrong, none changes."""
        rules = {name: rule for name, rule in ControllerSettings.rules().items() if rule.live}
        if unknown := gains.keys() - rules.keys():
            raise ParameterError(f"there is no {min(unknown)}; choose from {', '.join(rules)}")
        values = {name: rules[name].checked(name, value) for name, value in gains.items()}
        shared = {name: values.pop(name) for name in ContactSettings.rules() if name in values}
        with self._turn() as backend:
            if shared:
                self._session.finish(ARM)
                backend.set_contact_settings(shared)
            if "payload_mass" in shared:
                self._declared_mass = shared["payload_mass"]
                self._session.plan_for(self._declared_mass)
            if values:
                backend.set_gains(values)
            if "mode" in values:
                backend.withdraw_target()

    def _jog(self, values: np.ndarray) -> None:
        with self._turn() as backend:
            self._session.cancel(ARM)
            collision, self._is_jogging = backend.jog(values), True
        if collision:
            raise move_failure(str(collision))
