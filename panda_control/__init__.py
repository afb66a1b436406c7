"""Control laws, trajectories, the controller node, and `Panda`, the Python client."""

from typing import TYPE_CHECKING, Any

from panda_control.errors import (
    ExecutionError,
    GraspError,
    NotConnectedError,
    PandaTimeoutError,
    PlanningError,
)
from panda_core.errors import ModelError, PandaError, ParameterError
from panda_core.spatial import pose_at

if TYPE_CHECKING:
    from panda_control.client.panda import Panda

__all__ = [
    "ExecutionError",
    "GraspError",
    "ModelError",
    "NotConnectedError",
    "Panda",
    "PandaError",
    "PandaTimeoutError",
    "ParameterError",
    "PlanningError",
    "pose_at",
]


def __getattr__(name: str) -> Any:
    """The client needs ROS and the rest does not, so it is imported when it is asked for."""
    if name != "Panda":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from panda_control.client.panda import Panda
    except ModuleNotFoundError as error:
        advice = "Panda needs ROS 2: source it, or start Python through `./run ros`"
        raise ModuleNotFoundError(f"{error}. {advice}", name=error.name) from None
    return Panda
