"""Trajectories and their tolerances, from and to messages."""

import uuid
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from sensor_msgs.msg import JointState
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from panda_control.commands import QUANTITIES, Move, StreamPart, Tolerances
from panda_control.controller.stream import is_part_of_a_stream
from panda_control.motion import checks
from panda_control.outcomes import Code, Outcome
from panda_control.trajectory import Trajectory
from panda_core.errors import CommandError
from panda_core.ros.messages import to_duration, to_seconds, to_stamp

FORCE_TOLERANCE = "tcp_force"  # A path tolerance whose `position` is the collision threshold.
_FIELDS = "positions", "velocities", "accelerations"
_Result = FollowJointTrajectory.Result
_ERROR_CODES = {
    Code.SUCCESSFUL: _Result.SUCCESSFUL,
    Code.PATH_TOLERANCE_VIOLATED: _Result.PATH_TOLERANCE_VIOLATED,
    Code.GOAL_TOLERANCE_VIOLATED: _Result.GOAL_TOLERANCE_VIOLATED,
}


def to_move(goal: FollowJointTrajectory.Goal, joints: Sequence[str]) -> Move:
    """Each goal is a client of its own."""
    tolerances, start = tolerances_of(goal, joints), to_seconds(goal.trajectory.header.stamp)
    return Move(*read(goal.trajectory, joints), start or None, tolerances, owner=uuid.uuid4().hex)


def to_stream_part(message: JointTrajectory, joints: Sequence[str]) -> StreamPart:
    return StreamPart(*read(message, joints), to_seconds(message.header.stamp) or None)


def to_result(outcome: Outcome) -> FollowJointTrajectory.Result:
    code = _ERROR_CODES.get(outcome.code, _Result.INVALID_GOAL)
    return _Result(error_code=code, error_string=outcome.reason)


def failure_of(result: FollowJointTrajectory.Result) -> Outcome:
    """Of a goal that did not succeed. A cancelled one has the error code of a success."""
    codes = {number: code for code, number in _ERROR_CODES.items() if code}
    reason = result.error_string or "the controller behind the bridge ended it"
    return Outcome(codes.get(result.error_code, Code.INTERRUPTED), reason)


def is_streamed(message: JointTrajectory) -> bool:
    """Of one that has points."""
    last = message.points[-1]
    return is_part_of_a_stream(to_seconds(last.time_from_start), last.velocities)


def read(message: JointTrajectory, joints: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Times from the stamp, and points as `Trajectory` takes them."""
    if sorted(message.joint_names) != list(joints):
        raise CommandError(
            f"joint_names must be {joints[0]} to {joints[-1]}, each once and in any "
            f"order, not {list(message.joint_names[:12])}"
        )
    checks.check_length(len(message.points))
    points = np.array([_read_point(index, point) for index, point in enumerate(message.points)])
    order = [message.joint_names.index(name) for name in joints]
    times = np.array([to_seconds(point.time_from_start) for point in message.points])
    return times, points[:, :, order]


def _read_point(index: int, point: JointTrajectoryPoint) -> np.ndarray:
    if len(point.effort):
        raise CommandError(f"point {index} has efforts; send torques on panda/joint_torques")
    rows = np.full((3, 7), np.nan)
    for row, field in zip(rows, _FIELDS, strict=True):
        values = getattr(point, field)
        if len(values) == 7:
            row[:] = values
            if not np.isfinite(row).all():
                raise CommandError(f"the {field} of point {index} must be finite")
        elif len(values) or field == "positions":
            raise CommandError(f"point {index} has {len(values)} {field}, and needs 7")
    return rows


def tolerances_of(goal: FollowJointTrajectory.Goal, joints: Sequence[str]) -> Tolerances:
    """Zero keeps a default, and -1 removes it."""
    # Early Humble releases of control_msgs lack these fields.
    multi_dof = getattr(goal, "multi_dof_trajectory", None)
    components = [getattr(goal, f"component_{kind}_tolerance", ()) for kind in ("path", "goal")]
    if (multi_dof and multi_dof.points) or any(components):
        raise CommandError("the arm has no multi-DOF joints; leave those fields empty")
    tolerances = Tolerances()
    of_joints = [each for each in goal.path_tolerance if each.name != FORCE_TOLERANCE]
    for each in goal.path_tolerance:
        if each.name == FORCE_TOLERANCE:
            tolerances.force = _limit(each.position) or None
    _override(tolerances.path, of_joints, joints)
    _override(tolerances.goal, goal.goal_tolerance, joints)
    if (seconds := to_seconds(goal.goal_time_tolerance)) > 0:
        tolerances.goal_time = seconds
    elif seconds == -1:
        tolerances.goal_time = np.inf
    elif seconds:
        raise CommandError(f"goal_time_tolerance must be positive, 0 or -1, not {seconds:g}")
    return tolerances


def _override(limits: np.ndarray, given: Sequence[JointTolerance], joints: Sequence[str]) -> None:
    for tolerance in given:
        if tolerance.name not in joints:
            raise CommandError(f"a tolerance names '{tolerance.name[:80]}', which is no arm joint")
        for row, quantity in zip(limits, QUANTITIES, strict=True):
            if limit := _limit(getattr(tolerance, quantity)):
                row[joints.index(tolerance.name)] = limit


def _limit(value: float) -> float:
    if not (value >= 0 or value == -1):
        raise CommandError(f"a tolerance must be positive, 0 or -1, not {value:g}")
    return np.inf if value == -1 else value


def to_desired(
    stamp: Time, joints: Sequence[str], position: Sequence[float], velocity: Sequence[float]
) -> JointState:
    message = JointState(name=list(joints), position=position, velocity=velocity)
    message.header.stamp = stamp
    return message


def to_point(sample: np.ndarray, time: float) -> JointTrajectoryPoint:
    """Of a (3, 7) sample. A row of NaN is left out."""
    rows = zip(_FIELDS, sample, strict=True)
    given = {field: row.tolist() for field, row in rows if not np.isnan(row[0])}
    return JointTrajectoryPoint(time_from_start=to_duration(time), **given)


def to_message(
    trajectory: Trajectory, joints: Sequence[str], origin: float | None = None
) -> JointTrajectory:
    """With its time zero at the stamp `origin`; without one, it starts on arrival."""
    points = map(to_point, trajectory.points, (trajectory.times - trajectory.start).tolist())
    message = JointTrajectory(joint_names=list(joints), points=list(points))
    if origin is not None:
        message.header.stamp = to_stamp(round((origin + trajectory.start) * 1e9))
    return message


def to_goal(
    trajectory: Trajectory,
    tolerances: Tolerances,
    joints: Sequence[str],
    origin: float | None = None,
) -> FollowJointTrajectory.Goal:
    """A goal that states every tolerance, so that no server's own defaults count."""

    def stated(limits: np.ndarray) -> list[JointTolerance]:
        columns = np.where(np.isfinite(limits), limits, -1.0).T.tolist()
        return [
            JointTolerance(name=name, **dict(zip(QUANTITIES, column, strict=True)))
            for name, column in zip(joints, columns, strict=True)
        ]

    seconds, path = tolerances.goal_time, stated(tolerances.path)
    if force := tolerances.force:
        path.append(
            JointTolerance(name=FORCE_TOLERANCE, position=force if force < np.inf else -1.0)
        )
    return FollowJointTrajectory.Goal(
        trajectory=to_message(trajectory, joints, origin),
        path_tolerance=path,
        goal_tolerance=stated(tolerances.goal),
        goal_time_tolerance=to_duration(seconds if seconds < np.inf else -1),
    )
