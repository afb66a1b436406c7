"""Read moveit_msgs' requests, and refuse every part of them that would otherwise be ignored."""

from __future__ import annotations

from typing import TYPE_CHECKING

from trac_ik_py.kernels.layout import MAX_MAGNITUDE
from trac_ik_py.service.codes import Code, RequestError

if TYPE_CHECKING:
    from geometry_msgs.msg import PoseStamped, Transform
    from moveit_msgs.msg import PositionIKRequest, RobotState
    from sensor_msgs.msg import JointState


def read_joint_state(message: JointState) -> dict[str, float]:
    """Return the positions by joint name."""
    names, values = message.name, message.position
    if len(names) != len(values):
        raise _bad_state(f"joint state has {len(names)} names but {len(values)} positions")
    positions = dict(zip(names, values, strict=True))
    if len(positions) != len(names):
        raise _bad_state("joint state names a joint more than once")
    for name, position in positions.items():
        if not abs(position) <= MAX_MAGNITUDE:
            raise _bad_state(
                f"joint '{name}' must be finite and within ±{MAX_MAGNITUDE:g}, not {position}"
            )
    return positions


def read_robot_state(state: RobotState) -> dict[str, float]:
    """Return the positions by joint name. Attached objects move no link, so they play no part."""
    if not all(map(_is_identity, state.multi_dof_joint_state.transforms)):
        raise _bad_state("multi_dof_joint_state must be empty or the identity: the base is fixed")
    return read_joint_state(state.joint_state)


def read_goal(request: PositionIKRequest) -> tuple[str, PoseStamped]:
    """Return the link's name and its target. As in MoveIt, each list goes with the other."""
    targets, links = [request.pose_stamped], [request.ik_link_name]
    if request.pose_stamped_vector:
        targets, links = request.pose_stamped_vector, request.ik_link_names or [""]
    if len(targets) > 1:
        raise RequestError(
            Code.INVALID_GOAL_CONSTRAINTS,
            f"pose_stamped_vector has {len(targets)} poses, but a group has one tip",
        )
    if len(links) > 1:
        raise RequestError(
            Code.INVALID_LINK_NAME, f"ik_link_names has {len(links)} links, but a group has one tip"
        )
    return links[0], targets[0]


def _is_identity(transform: Transform) -> bool:
    shift, turn = transform.translation, transform.rotation
    return all(abs(value) < 1e-9 for value in (shift.x, shift.y, shift.z, turn.x, turn.y, turn.z))


def _bad_state(message: str) -> RequestError:
    return RequestError(Code.INVALID_ROBOT_STATE, message)
