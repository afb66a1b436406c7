"""The parameters of the simulator and of its node."""

from dataclasses import dataclass

from panda_core.errors import ParameterError
from panda_core.parameters import Parameters, parameter

INTEGRATORS = "euler", "rk4", "implicit", "implicitfast"
SOLVERS = "pgs", "cg", "newton"
_SHORTEST_STEP = 1e-6


@dataclass(frozen=True)
class SimulatorSettings(Parameters):
    model: str = parameter("", "An MJCF file, or the name of a bundled one. Empty: scene.xml.")
    keyframe: str = parameter("", "The starting keyframe. Empty: `ready`, else the model's first.")
    control_period: float = parameter(
        0.001, "Simulated seconds from one state to the next.", limits=(0.0001, 0.1)
    )
    command_timeout: float = parameter(
        0.1,
        "Simulated seconds without a command before the brakes close. 0: never.",
        limits=(0, 3600),
        live=True,
    )
    integrator: str = parameter("model", "How a step is taken.", choices=("model", *INTEGRATORS))
    solver: str = parameter("model", "What finds constraint forces.", choices=("model", *SOLVERS))
    timestep: float = parameter(0.0, "Of the physics, in seconds. 0: the model's.", limits=(0, 0.1))
    gravity_compensation: bool = parameter(False, "Add gravity to each command, as libfranka does.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.timestep < _SHORTEST_STEP:
            raise ParameterError(f"timestep must be 0, or at least {_SHORTEST_STEP:g}")


@dataclass(frozen=True)
class NodeSettings(SimulatorSettings):
    lockstep: bool = parameter(
        False, "Advance one control period for each command, not with the wall clock."
    )
    real_time_factor: float = parameter(
        1.0, "Simulated seconds for each second of the wall clock.", limits=(0.001, 100), live=True
    )
    viewer: str = parameter("none", "What shows the simulation.", choices=("none", "window", "web"))
    viewer_port: int = parameter(
        0, "The web viewer's port on localhost. 0: the first free one from 8080.", limits=(0, 65535)
    )
