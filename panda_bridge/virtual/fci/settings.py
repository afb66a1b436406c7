"""The options of `panda-fci`, and the parameters of `fci_node`."""

from dataclasses import KW_ONLY, dataclass

from panda_bridge.virtual.settings import BoxSettings
from panda_core.parameters import parameter
from sim_com_node.settings import CameraSettings, SimulatorSettings


def _patience(default: float) -> float:
    return parameter(
        default,
        "On the wall clock, the seconds after a state from which its command counts as lost.",
        limits=(0.001, 0.5),
    )


class _WithStiction(SimulatorSettings):
    """A real joint stands still under less than its friction, where MuJoCo's would creep."""

    stiction = True


@dataclass(frozen=True)
class FciSettings(BoxSettings):
    simulated_by = _WithStiction
    _: KW_ONLY
    address: str = parameter("127.0.0.1", "The IPv4 address to listen on.")
    protocol: int = parameter(
        0, "The one version of the arm's protocol to serve. With 0, any that this robot can have."
    )
    locked: bool = parameter(False, "Keep the joints locked, as they are until Desk unlocks them.")
    lockstep: bool = parameter(False, "Let time pass only with the client's commands.")
    patience: float = _patience(0.001)
    viewer: str = parameter("none", "What shows the simulation.", choices=("none", "window", "web"))
    record: str = parameter("", "A new folder for a bag of the run.")
    video: str = parameter("", "A .gif or .mp4 file for a video of the run.")
    force: bool = parameter(False, "Let the video replace a file that is not one of ours.")


@dataclass(frozen=True)
class FciNodeSettings(FciSettings, CameraSettings):
    _: KW_ONLY
    # Without a real-time kernel, a driver is now and then late by far more than a robot allows.
    patience: float = _patience(0.5)
    bridged: bool = parameter(False, "Leave the joint states and the planners' scene to a bridge.")
