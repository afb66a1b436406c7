"""What a tool carries."""

from dataclasses import dataclass

from panda_core.gripper import HAND_TCP
from panda_core.parameters import Parameters, parameter


@dataclass(frozen=True)
class PayloadSettings(Parameters):
    payload_mass: float = parameter(0.0, "What the tool carries, in kg.", limits=(0, 3), live=True)
    payload_center: tuple[float, ...] = parameter(
        (0.0, 0.0, HAND_TCP),
        "Its centre of mass in the flange's frame, in metres.",
        limits=(-0.5, 0.5),
        live=True,
    )
