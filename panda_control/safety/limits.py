"""The safety filter's limits, which hold on a real arm and for a control law in simulation."""

from dataclasses import dataclass

from panda_core.errors import ParameterError
from panda_core.parameters import Parameters, parameter


@dataclass(frozen=True)
class TorqueLimits(Parameters):
    torque_limit: tuple[float, ...] = parameter(
        (40.0, 40.0, 40.0, 40.0, 8.0, 8.0, 8.0),
        "The largest torque on top of gravity, in N·m.",
        limits=(1, 87),
    )
    torque_rate_limit: float = parameter(
        950.0, "The fastest change of torque, in N·m/s.", limits=(200, 1000)
    )


@dataclass(frozen=True)
class SafetyLimits(TorqueLimits):
    velocity_share: float = parameter(
        0.8,
        "The share of a joint's velocity limit at which the arm is stopped.",
        limits=(0.05, 0.95),
    )
    box_lower: tuple[float, ...] = parameter(
        (-0.9, -0.9, 0.005), "The lowest x, y and z of the TCP, in metres.", limits=(-2, 2)
    )
    box_upper: tuple[float, ...] = parameter(
        (0.9, 0.9, 1.3), "The highest x, y and z of the TCP, in metres.", limits=(-2, 2)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(low >= high for low, high in zip(self.box_lower, self.box_upper, strict=True)):
            raise ParameterError(f"box_lower {self.box_lower} must lie below {self.box_upper}")
