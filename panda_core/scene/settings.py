"""The parameters that choose a scene and its arms."""

from dataclasses import dataclass

from panda_core.parameters import Parameters, parameter
from panda_core.robot import ROBOTS


@dataclass(frozen=True)
class SceneSettings(Parameters):
    model: str = parameter("", "An MJCF file, or the name of a bundled one. Empty: scene.xml.")
    robot: str = parameter(
        "model", "The robot that takes the place of the model's arms.", choices=("model", *ROBOTS)
    )
    tool: str = parameter(
        "", "hand, none, or an MJCF with a site tcp for the flange. Empty: the model's own."
    )


@dataclass(frozen=True)
class ArmSettings(SceneSettings):
    """For a program that stands for one arm."""

    arm: str = parameter("", "The arm's name, if the model has several.")
