"""The parameters of the safety filter."""

from dataclasses import dataclass

from panda_control.settings import ContactSettings
from panda_core.errors import ParameterError
from panda_core.parameters import Parameters, parameter
from panda_core.scene.settings import ArmSettings


@dataclass(frozen=True)
class TorqueStopSettings(Parameters):
    state_timeout: float = parameter(
        0.05, "Seconds for which a state may be missing, late or frozen.", limits=(0.002, 60)
    )
    clocks_agree: bool = parameter(
        True, "The driver's stamps are on this machine's clock, so a late state is noticed."
    )
    detect_frozen: bool = parameter(
        True, "Take unchanging states or missing modes for a fault. Off only for faked hardware."
    )
    torque_limit: tuple[float, ...] = parameter(
        (40.0, 40.0, 40.0, 40.0, 8.0, 8.0, 8.0),
        "The largest torque on top of gravity, in N·m.",
        limits=(1, 87),
    )
    torque_rate_limit: float = parameter(
        950.0, "The fastest change of torque, in N·m/s.", limits=(200, 1000)
    )


@dataclass(frozen=True)
class FilterSettings(ContactSettings, ArmSettings, TorqueStopSettings):
    gravity_compensation: bool = parameter(
        False, "Commands leave gravity out, as for libfranka, unless they say that they include it."
    )
    command_timeout: float = parameter(
        0.02, "Seconds without a command before the arm is stopped.", limits=(0.002, 10)
    )
    enable_tolerance: tuple[float, ...] = parameter(
        (4.0, 4.0, 4.0, 4.0, 1.0, 1.0, 1.0),
        "How far the first command may be from the holding torque, in N·m.",
        limits=(0.01, 8),
    )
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
