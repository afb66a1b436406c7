"""MoveIt's error codes, and the error that carries one."""

from enum import IntEnum

from trac_ik_py.errors import TracIKError


class Code(IntEnum):
    """The values of moveit_msgs/MoveItErrorCodes that the services use."""

    SUCCESS = 1
    INVALID_GROUP_NAME = -15
    INVALID_GOAL_CONSTRAINTS = -16
    INVALID_ROBOT_STATE = -17
    INVALID_LINK_NAME = -18
    FRAME_TRANSFORM_FAILURE = -21
    COLLISION_CHECKING_UNAVAILABLE = -22
    NO_IK_SOLUTION = -31


class RequestError(TracIKError):
    """A request has no answer. The message says why, and `code` is how MoveIt says it."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
