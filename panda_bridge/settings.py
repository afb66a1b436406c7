"""The parameters of the bridge and its guard."""

from dataclasses import KW_ONLY, dataclass

from panda_control.safety.settings import FilterSettings, ReflexSettings, TorqueStopSettings
from panda_core.parameters import Parameters, parameter

TICK_PERIOD = 0.005
LONGEST_SHUTDOWN = 1.5


@dataclass(frozen=True)
class StopSettings(TorqueStopSettings):
    """What a stop needs. Give the bridge and the guard the same values."""

    driver: str = parameter("lcas", "A profile in config/, or the path of your own.")
    heartbeat_timeout: float = parameter(
        0.05, "Seconds for which the bridge or the guard may be silent.", limits=(0.02, 60)
    )
    switch_timeout: float = parameter(
        3.0, "Seconds that the driver may take to switch or to recover.", limits=(0.1, 600)
    )


@dataclass(frozen=True)
class GripperSettings(Parameters):
    """How to reach a gripper that has a driver of its own."""

    _: KW_ONLY
    gripper_action: str = parameter("", "The GripperCommand action of the gripper's own driver.")
    gripper_states: str = parameter(
        "", "That driver's JointState topic. Empty: joint_states in its controller's namespace."
    )
    gripper_joint: str = parameter(
        "", "The driven joint there. Empty: the only one, or the one named as in the model."
    )
    gripper_range: tuple[float, ...] = parameter(
        (0.0, 0.0), "That joint's positions when open and when closed. Zeros: as in the model."
    )


@dataclass(frozen=True)
class BridgeSettings(ReflexSettings, FilterSettings, StopSettings, GripperSettings):
    """All parameters of `bridge_node`."""
