"""Control laws, trajectories, the controller node, and `Panda`, the Python client."""

from typing import TYPE_CHECKING, Any

from panda_control.errors import (
    ExecutionError,
    GraspError,
    NotConnectedError,
    PandaTimeoutError,
    PlanningError,
)
from panda_control.poses import pose_at
from panda_core.errors import PandaError

if TYPE_CHECKING:
    from panda_control.client.panda import Panda

__all__ = [
    "ExecutionError",
    "GraspError",
    "NotConnectedError",
    "Panda",
    "PandaError",
    "PandaTimeoutError",
    "PlanningError",
    "pose_at",
]


def __getattr__(name: str) -> Any:
    """The client needs ROS and the rest does not, so it is imported when it is asked for."""
    if name != "Panda":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from panda_control.client.panda import Panda

    return Panda
