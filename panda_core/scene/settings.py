"""The parameters that choose a scene and its arms."""

from dataclasses import KW_ONLY, dataclass

from panda_core.parameters import Parameters, parameter
from panda_core.robot import ROBOTS


def joints_parameter(default: str) -> str:
    return parameter(
        default,
        "`identified` adds a real arm's friction and rotors, and a file from panda-identify those "
        "of your own. `ideal` keeps the model's joints.",
    )


@dataclass(frozen=True)
class SceneSettings(Parameters):
    model: str = parameter("", "An MJCF file, or the name of a bundled one. Empty: scene.xml.")
    _: KW_ONLY
    robot: str = parameter(
        "model", "The robot that takes the place of the model's arms.", choices=("model", *ROBOTS)
    )
    tool: str = parameter(
        "", "hand, robotiq_2f85, suction, none, or an MJCF for the flange. Empty: the model's own."
    )
    joints: str = joints_parameter("ideal")


@dataclass(frozen=True)
class ArmSettings(SceneSettings):
    """For a program that stands for one real arm."""

    _: KW_ONLY
    joints: str = joints_parameter("identified")
    arm: str = parameter("", "The arm's name, if the model has several.")
