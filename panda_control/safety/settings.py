"""The parameters of the safety filter, and of the robot's own reflexes."""

from dataclasses import KW_ONLY, dataclass

from panda_control.safety.limits import SafetyLimits, TorqueLimits
from panda_control.settings import ContactSettings
from panda_core.parameters import Parameters, parameter
from panda_core.scene.settings import ArmSettings

# What the Panda's drivers set.
REFLEX_TORQUES = 20.0, 20.0, 18.0, 18.0, 16.0, 14.0, 12.0
REFLEX_WRENCH = 20.0, 20.0, 20.0, 25.0, 25.0, 25.0


@dataclass(frozen=True)
class ReflexSettings(Parameters):
    _: KW_ONLY
    reflex_torques: tuple[float, ...] = parameter(
        REFLEX_TORQUES, "The robot's own collision thresholds, in N·m.", limits=(1, 100)
    )
    reflex_wrench: tuple[float, ...] = parameter(
        REFLEX_WRENCH, "Those along and about x, y and z, in N and N·m.", limits=(1, 100)
    )


@dataclass(frozen=True)
class TorqueStopSettings(TorqueLimits):
    state_timeout: float = parameter(
        0.05, "Seconds for which a state may be missing, late or frozen.", limits=(0.002, 60)
    )
    clocks_agree: bool = parameter(
        True, "The driver's stamps are on this machine's clock, so a late state is noticed."
    )
    detect_frozen: bool = parameter(
        True, "Take unchanging states or missing modes for a fault. Off only for faked hardware."
    )


@dataclass(frozen=True)
class CommandTimeout(Parameters):
    _: KW_ONLY
    command_timeout: float = parameter(
        0.02, "Seconds without a command before the arm is stopped.", limits=(0.002, 10)
    )


@dataclass(frozen=True)
class FilterSettings(
    CommandTimeout, ContactSettings, ArmSettings, SafetyLimits, TorqueStopSettings
):
    gravity_compensation: bool = parameter(
        False, "Commands leave gravity out, as for libfranka, unless they say that they include it."
    )
    enable_tolerance: tuple[float, ...] = parameter(
        (4.0, 4.0, 4.0, 4.0, 1.0, 1.0, 1.0),
        "How far the first command may be from the holding torque, in N·m.",
        limits=(0.01, 8),
    )
