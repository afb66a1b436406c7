"""Control laws, trajectories, the controller node, and `Panda`, the Python client."""

from typing import TYPE_CHECKING, Any

from panda_control.errors import (
    CollisionError,
    ExecutionError,
    GraspError,
    NotConnectedError,
    ObstacleError,
    PandaTimeoutError,
    PlanningError,
    ReplacedError,
)
from panda_core.errors import CommandError, ModelError, PandaError, ParameterError
from panda_core.scene import Box, Cylinder, Mesh, Sphere
from panda_core.spatial import pose_at

if TYPE_CHECKING:
    from panda_control.client.panda import Panda

__all__ = [
    "Box",
    "CollisionError",
    "CommandError",
    "Cylinder",
    "ExecutionError",
    "GraspError",
    "Mesh",
    "ModelError",
    "NotConnectedError",
    "ObstacleError",
    "Panda",
    "PandaError",
    "PandaTimeoutError",
    "ParameterError",
    "PlanningError",
    "ReplacedError",
    "Sphere",
    "pose_at",
]


def __getattr__(name: str) -> Any:
    """The client brings the IK solver and numba, which the nodes would only start slower for."""
    if name != "Panda":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from panda_control.client.panda import Panda

    return Panda
