"""The parameters of the simulator and of its node."""

from dataclasses import dataclass

from panda_core.parameters import Parameters, parameter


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
    gravity_compensation: bool = parameter(False, "Add gravity to each command, as libfranka does.")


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
