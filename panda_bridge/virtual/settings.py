"""The parameters that both fronts of the control box have."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from panda_core.parameters import parameter
from panda_core.payload import PayloadSettings
from panda_core.scene.settings import ArmSettings
from sim_com_node import SimulatorSettings


@dataclass(frozen=True)
class BoxSettings(PayloadSettings, ArmSettings):
    """The payload is the true one, of which the robot knows only what it is told."""

    simulated_by: ClassVar[type[SimulatorSettings]] = SimulatorSettings
    _: KW_ONLY
    keyframe: str = parameter("", "The starting keyframe. Empty: `ready`, else the model's first.")
    hand_homed: bool = parameter(True, "If false, the hand refuses to open until it is homed.")
