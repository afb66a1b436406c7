"""The parameters of the bridge and its guard."""

from dataclasses import dataclass

from panda_control.settings import ContactSettings
from panda_core.errors import ParameterError
from panda_core.parameters import Parameters, parameter
from panda_core.scene.settings import ArmSettings

TICK_PERIOD = 0.005
LONGEST_SHUTDOWN = 1.5
# What the Panda's drivers set.
REFLEX_TORQUES = 20.0, 20.0, 18.0, 18.0, 16.0, 14.0, 12.0
REFLEX_WRENCH = 20.0, 20.0, 20.0, 25.0, 25.0, 25.0


@dataclass(frozen=True)
class StopSettings(Parameters):
    """What a stop needs. Give the bridge and the guard the same values."""

    driver: str = parameter("lcas", "A profile in config/, or the path of your own.")
    state_timeout: float = parameter(
        0.05, "Seconds for which a state may be missing, late or frozen.", limits=(0.002, 60)
    )
    heartbeat_timeout: float = parameter(
        0.05, "Seconds for which the bridge or the guard may be silent.", limits=(0.02, 60)
    )
    switch_timeout: float = parameter(
        3.0, "Seconds that the driver may take to switch or to recover.", limits=(0.1, 600)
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
class BridgeSettings(ContactSettings, ArmSettings, StopSettings):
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
    reflex_torques: tuple[float, ...] = parameter(
        REFLEX_TORQUES, "The robot's own collision thresholds, in N·m.", limits=(1, 100)
    )
    reflex_wrench: tuple[float, ...] = parameter(
        REFLEX_WRENCH, "Those along and about x, y and z, in N and N·m.", limits=(1, 100)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(low >= high for low, high in zip(self.box_lower, self.box_upper, strict=True)):
            raise ParameterError(f"box_lower {self.box_lower} must lie below {self.box_upper}")
