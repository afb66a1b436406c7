"""The parameters of the simulator and of its node."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from panda_core.cameras import QUALITIES, SIZES, View
from panda_core.errors import ModelError, ParameterError
from panda_core.meshes.simplified import require_meshes
from panda_core.parameters import Parameters, parameter
from panda_core.scene.settings import SceneSettings

INTEGRATORS = "euler", "rk4", "implicit", "implicitfast"
SOLVERS = "pgs", "cg", "newton"
_SHORTEST_STEP = 1e-6


def _command_timeout(default: float) -> float:
    return parameter(
        default,
        "Simulated seconds without a fresh command before the brakes close. 0: never.",
        limits=(0, 3600),
        live=True,
    )


def _noise(quantity: str) -> float:
    meaning = f"The standard deviation of the noise on the joint states' {quantity}."
    return parameter(0.0, meaning, limits=(0, 10))


def _camera_quality() -> str:
    meaning = "`meshes` shows the arm's simplified meshes. `fine` adds shadows and reflections."
    return parameter("fast", meaning, choices=QUALITIES, live=True)


@dataclass(frozen=True)
class SimulatorSettings(SceneSettings):
    """The settings of a `Simulator`, which docs/simulator.md describes."""

    # No parameter, since our controller's estimate of the wrench counts on MuJoCo's soft friction.
    stiction: ClassVar[bool] = False
    keyframe: str = parameter("", "The starting keyframe. Empty: `ready`, else the model's first.")
    control_period: float = parameter(
        0.001, "Simulated seconds from one state to the next.", limits=(0.0001, 0.1)
    )
    command_timeout: float = _command_timeout(0.0)
    integrator: str = parameter("model", "How a step is taken.", choices=("model", *INTEGRATORS))
    solver: str = parameter("model", "What finds constraint forces.", choices=("model", *SOLVERS))
    timestep: float = parameter(0.0, "Of the physics, in seconds. 0: the model's.", limits=(0, 0.1))
    gravity_compensation: bool = parameter(
        False, "Add gravity, as libfranka does, to each command that is not marked as including it."
    )
    position_noise: float = _noise("positions")
    velocity_noise: float = _noise("velocities")
    effort_noise: float = _noise("efforts")
    noise_seed: int = parameter(0, "The same seed gives the same noise.", limits=(0, 2**32))
    state_delay: float = parameter(0.0, "Seconds by which the joint states lag.", limits=(0, 1))
    camera_quality: str = _camera_quality()

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.timestep < _SHORTEST_STEP:
            raise ParameterError(f"timestep must be 0, or at least {_SHORTEST_STEP:g}")


@dataclass(frozen=True)
class CameraSettings(Parameters):
    _: KW_ONLY
    camera_quality: str = _camera_quality()
    camera_width: int = parameter(320, "Of each camera, in pixels.", limits=SIZES, live=True)
    camera_height: int = parameter(240, "Of each camera, in pixels.", limits=SIZES, live=True)
    camera_rate: float = parameter(
        10.0, "Frames for each simulated second.", limits=(0.01, 1000), live=True
    )
    camera_hidden: str = parameter("", "Geoms that cameras leave out, with commas.", live=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            if self.camera_quality == "meshes":
                require_meshes()
        except ModelError as error:
            raise ParameterError(str(error)) from None

    @property
    def view(self) -> View:
        hidden = tuple(filter(None, map(str.strip, self.camera_hidden.split(","))))
        return View(self.camera_width, self.camera_height, self.camera_quality, hidden)


@dataclass(frozen=True)
class NodeSettings(SimulatorSettings, CameraSettings):
    # A node's sender can die. A program that steps the simulator itself cannot fall behind it.
    command_timeout: float = _command_timeout(0.1)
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
