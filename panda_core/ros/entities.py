"""Where the releases of simulation_interfaces differ, for the servers and the client alike."""

from typing import Any

STATE_FLAGS = "set_pose", "set_twist"  # SetEntityState has them from version 2.1.
_INVALID_POSE = 101  # Of SetEntityState. Several releases up to 1.6 leave the constant out.


def invalid_pose_code(response: Any) -> int:
    return getattr(response, "INVALID_POSE", _INVALID_POSE)


def resource_of(request: Any) -> Any:
    """The part of a SpawnEntity request with `uri` and `resource_string`. Version 2 moved them."""
    return getattr(request, "entity_resource", request)


def setting_all(request: Any) -> Any:
    """Make a SetEntityState request set both the pose and the twist."""
    for flag in STATE_FLAGS:
        if hasattr(request, flag):
            setattr(request, flag, True)
    return request
