"""The two robots' names and limits, in SI units. Sources are in docs/model.md.

Arrays are read-only, have shape (7,) and follow the order of the joints.
"""

import dataclasses
from functools import cached_property
from math import pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

FLANGE_OFFSET = 0.107  # m along link7's z

_STILL, _CREEPING = 0.001, 0.02  # rad/s


def frozen(*values: float) -> Array:
    array = np.array(values, dtype=np.float64)
    array.flags.writeable = False
    return array


class Approach(NamedTuple):
    """At the distance d from `lower` or `upper`, a joint may near it at √(2 a d) − offset."""

    lower: Array
    upper: Array
    deceleration: Array
    offset: Array


@dataclasses.dataclass(frozen=True, eq=False)
class Robot:
    """A kind of arm. An arm of a scene has its own copy, with that scene's limits and prefix."""

    name: str
    prefix: str
    """Of its joints and links on ROS."""
    ready: Array  # rad; the hand points down
    lower: Array  # rad
    upper: Array
    velocity: Array  # rad/s
    acceleration: Array  # rad/s²
    jerk: Array  # rad/s³
    torque: Array  # N·m
    torque_rate: Array  # N·m/s
    tcp_velocity: tuple[float, float]  # m/s and rad/s, on the norm
    tcp_acceleration: tuple[float, float]
    top_speed: float
    """Of the TCP, in m/s. Above this, the robot has a reflex."""
    approaches: tuple[Approach, ...] = ()
    """All of them hold at once."""

    @cached_property
    def joints(self) -> tuple[str, ...]:
        return tuple(f"{self.prefix}joint{number}" for number in range(1, 8))

    @cached_property
    def joint_range(self) -> Array:
        """The lowest and the highest angles, (2, 7)."""
        return frozen(*self.lower, *self.upper).reshape(2, 7)

    @cached_property
    def usable_range(self) -> Array:
        """As `joint_range`, without the last milliradians that `approaches` let no joint enter."""
        usable = self.joint_range
        for lower, upper, deceleration, offset in self.approaches:
            margin = (offset + _CREEPING) ** 2 / (2 * deceleration)
            usable = usable.clip(lower + margin, upper - margin)
        return usable

    @property
    def base_link(self) -> str:
        return f"{self.prefix}link0"

    @property
    def flange_link(self) -> str:
        return f"{self.prefix}link8"

    @property
    def tcp_link(self) -> str:
        """It has this name with any tool."""
        return f"{self.prefix}hand_tcp"

    def velocity_range(self, q: Array) -> tuple[Array, Array]:
        """The lowest and the highest velocities that are allowed at the angles `q`, (..., 7)."""
        if not self.approaches:
            return -self.velocity, self.velocity
        ends, gains, offsets = self._stacked_approaches
        room = np.maximum((q[..., None, None, :] - ends) * gains, 0)
        speeds = np.minimum.reduce(np.sqrt(room) - offsets, -3)
        speeds = np.minimum(np.maximum(speeds, 0), self.velocity)
        return -speeds[..., 0, :], speeds[..., 1, :]

    @cached_property
    def _stacked_approaches(self) -> tuple[Array, Array, Array]:
        """Each is (approaches, 2, 7), for the lower and the upper end."""
        lower, upper, deceleration, offset = np.swapaxes(self.approaches, 0, 1)
        pairs = (lower, upper), (2 * deceleration, -2 * deceleration), (offset, offset)
        ends, gains, offsets = (np.stack(pair, axis=1) for pair in pairs)
        return ends, gains, offsets

    def speed_limit(self, q: Array, dq: Array) -> Array:
        """How fast each joint may be at `q`, in the direction of `dq`. It is never quite zero."""
        lowest, highest = self.velocity_range(q)
        return np.maximum(np.where(dq < 0, -lowest, highest), _STILL)


PANDA = Robot(
    name="panda",
    prefix="panda_",
    ready=frozen(0, -pi / 4, 0, -3 * pi / 4, 0, pi / 2, pi / 4),
    lower=frozen(-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973),
    upper=frozen(2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973),
    velocity=frozen(2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61),
    acceleration=frozen(15, 7.5, 10, 12.5, 15, 20, 20),
    jerk=frozen(7500, 3750, 5000, 6250, 7500, 10000, 10000),
    torque=frozen(87, 87, 87, 87, 12, 12, 12),
    torque_rate=frozen(*[1000] * 7),
    tcp_velocity=(1.7, 2.5),
    tcp_acceleration=(13.0, 25.0),
    top_speed=2.0,
)
_BEFORE_5_9 = Approach(
    lower=frozen(-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.54092, -3.0196),
    upper=frozen(2.7501, 1.7918, 2.9065, -0.1458, 2.8101, 4.5205, 3.0196),
    deceleration=frozen(6, 2.585, 3.5, 4, 17, 5.5, 17),
    offset=frozen(0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35),
)
_FROM_5_9 = _BEFORE_5_9._replace(
    lower=frozen(-2.9007, -1.8361, -2.9007, -3.0770, -2.8763, 0.4398, -3.0508),
    upper=frozen(2.9007, 1.8361, 2.9007, -0.1169, 2.8763, 4.6216, 3.0508),
    offset=frozen(0.6599, 0.2517, 0.2, 0.3533, 0.5757, 0.4878, 0.4628),
)
# The limits changed with the robot's system 5.9. These are within those of every system.
FR3 = dataclasses.replace(
    PANDA,
    name="fr3",
    prefix="fr3_",
    lower=frozen(-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159),
    upper=frozen(2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159),
    velocity=frozen(2.62, 2.62, 2.62, 2.62, 5.26, 4.18, 5.26),
    acceleration=frozen(*[10] * 7),
    jerk=frozen(*[5000] * 7),
    tcp_velocity=(3.0, 2.5),
    tcp_acceleration=(9.0, 17.0),
    top_speed=3.0,
    approaches=(_BEFORE_5_9, _FROM_5_9),
)
FR3_BEFORE_5_9 = dataclasses.replace(FR3, approaches=(_BEFORE_5_9,))
FR3_FROM_5_9 = dataclasses.replace(
    FR3, lower=_FROM_5_9.lower, upper=_FROM_5_9.upper, approaches=(_FROM_5_9,)
)
ROBOTS = {robot.name: robot for robot in (PANDA, FR3)}

# The stock Panda's, for programs that drive no other arm.
READY, ARM_JOINTS, BASE_LINK = PANDA.ready, PANDA.joints, PANDA.base_link
