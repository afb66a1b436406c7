"""The mock's parameters."""

from dataclasses import dataclass

from panda_bridge.settings import GripperSettings
from panda_bridge.virtual.settings import BoxSettings
from panda_core.parameters import parameter

FAULTS = "none", "reflex", "user_stop", "guiding", "frozen", "silent"


@dataclass(frozen=True)
class MockSettings(BoxSettings, GripperSettings):
    driver: str = parameter("mock", "The profile whose names it takes.")
    state_period: float = parameter(
        0.001, "Simulated seconds between states.", limits=(0.001, 0.02)
    )
    real_time_factor: float = parameter(
        1.0, "Below 1, the bridge needs clocks_agree unset.", limits=(0.001, 1)
    )
    switch_delay: float = parameter(
        0.1, "Simulated seconds without torque or new states in each switch.", limits=(0, 2)
    )
    fault: str = parameter(
        "none",
        "Setting this causes a fault. `none` takes its cause away, but is no recovery.",
        choices=FAULTS,
        live=True,
    )
