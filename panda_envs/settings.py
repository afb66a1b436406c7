"""The options of the Panda's environments."""

import math
from dataclasses import dataclass

from panda_core.errors import ParameterError
from panda_core.parameters import Parameters, parameter

STEP_TIME = 0.05


@dataclass(frozen=True)
class EnvSettings(Parameters):
    action: str = parameter("joint", "What an action is.", choices=("torque", "joint", "cartesian"))
    gravity_compensation: bool = parameter(False, "Add gravity to torque actions.")
    control_period: float = parameter(
        0.005, "Seconds between runs of the control law.", limits=(0.001, 0.01)
    )
    mass_range: tuple[float, ...] = parameter(
        (1.0, 1.0), "Of the factor on each body's mass.", limits=(0.2, 5)
    )
    friction_range: tuple[float, ...] = parameter(
        (1.0, 1.0), "Of the factor on contact friction and joint damping.", limits=(0.05, 10)
    )
    delay_range: tuple[float, ...] = parameter(
        (0.0, 0.0), "Of the torques' delay, in seconds.", limits=(0, 0.1)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not any(math.isclose(self.control_period, p) for p in (0.001, 0.002, 0.005, 0.01)):
            raise ParameterError("control_period must be 0.001, 0.002, 0.005 or 0.01")
        for name in "mass_range", "friction_range", "delay_range":
            if (bounds := getattr(self, name))[0] > bounds[1]:
                raise ParameterError(
                    f"{name} must be the lowest and then the highest, not {bounds}"
                )
