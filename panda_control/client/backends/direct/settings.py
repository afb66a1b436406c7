"""What `Panda.connect` takes besides its own arguments, and what it gives the loop."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from panda_control.safety.limits import SafetyLimits
from panda_control.safety.settings import CommandTimeout, ReflexSettings
from panda_core.scene.settings import joints_parameter


@dataclass(frozen=True)
class DirectSettings(ReflexSettings, CommandTimeout, SafetyLimits):
    joints: str = joints_parameter("identified")


class Setup(NamedTuple):
    """`description` is the scene's. `gains` are the controller's parameters that were changed."""

    description: str
    arm: str
    settings: DirectSettings
    gains: dict[str, Any]
