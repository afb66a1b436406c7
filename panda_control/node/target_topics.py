"""The controller's plain topics for targets and velocities, which together count as one client."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from control_msgs.msg import JointJog
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, WrenchStamped
from rclpy.node import Node
from sensor_msgs.msg import JointState

from panda_control.commands import PLAIN_TOPICS, Command, JointTarget, Target, Velocity
from panda_control.controller.controller import Controller
from panda_control.outcomes import Outcome, Ticket
from panda_core import topics
from panda_core.errors import CommandError
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.faults import stopping
from panda_core.ros.messages import (
    any_publisher,
    from_pose,
    from_vector,
    from_wrench,
    to_nanoseconds,
)
from panda_core.spatial import checked_pose

TARGET_TOPIC = topics.TARGET_POSE
COLLISION_TOPIC = "panda/collision"
_TWIST_TOPIC = "panda/twist"
_USUAL_STIFFNESS = -1.0  # On all six axes, it stands for that of the parameters.
_JOYSTICK_FRAME = "teleop_twist_joy"  # What that node writes unless it is told a frame.


def _require_frame(frame: str, *allowed: str) -> None:
    if frame and frame not in allowed:
        raise CommandError(f"its frame must be {' or '.join(allowed[:2])}, not '{frame[:80]}'")


def _target(controller: Controller, message: Any, **part: Any) -> Target:
    """The other parts are those of the topics' own target, for as long as that is in force."""
    _require_frame(message.header.frame_id, controller.arm.robot.base_link)
    last = controller.in_force
    if isinstance(last, Target) and last.owner == PLAIN_TOPICS:
        return dataclasses.replace(last, **part)
    return Target(**part)


def _pose(controller: Controller, message: PoseStamped) -> Target:
    return _target(controller, message, pose=checked_pose(*from_pose(message.pose)))


def _stiffness(controller: Controller, message: WrenchStamped) -> Target:
    values = from_wrench(message.wrench)
    is_usual = np.all(values == _USUAL_STIFFNESS)
    return _target(controller, message, stiffness=None if is_usual else values)


def _wrench(controller: Controller, message: WrenchStamped) -> Target:
    return _target(controller, message, wrench=from_wrench(message.wrench))


def _joint_target(controller: Controller, message: JointState) -> JointTarget:
    joints, names = controller.joints, list(message.name)
    if len(names) != len(message.position) or any(names.count(joint) != 1 for joint in joints):
        raise CommandError(
            f"it needs one position for each of {joints[0]} to {joints[-1]}, not {names[:9]}"
        )
    return JointTarget(np.array([message.position[names.index(joint)] for joint in joints]))


def _twist(controller: Controller, message: TwistStamped) -> Velocity:
    robot, frame, twist = controller.arm.robot, message.header.frame_id, message.twist
    _require_frame(frame, robot.base_link, robot.tcp_link, _JOYSTICK_FRAME)
    values = np.r_[from_vector(twist.linear), from_vector(twist.angular)]
    return Velocity(values, in_tool_axes=frame == robot.tcp_link)


def _joint_velocities(controller: Controller, message: JointJog) -> Velocity:
    joints, names = controller.joints, list(message.joint_names)
    if any(message.displacements):
        raise CommandError("it has displacements; give velocities, or send a trajectory")
    if not len(set(names) & set(joints)) == len(names) == len(message.velocities):
        raise CommandError(
            f"it needs one velocity for each name, of {joints[0]} to {joints[-1]}, not {names[:8]}"
        )
    given = dict(zip(names, message.velocities, strict=True))
    return Velocity(np.array([given.get(joint, 0.0) for joint in joints]))


_Reader = Callable[[Controller, Any], Command]
_STAMPED_TOPICS: dict[str, tuple[type, _Reader]] = {
    TARGET_TOPIC: (PoseStamped, _pose),
    "panda/target_stiffness": (WrenchStamped, _stiffness),
    "panda/target_wrench": (WrenchStamped, _wrench),
    topics.TARGET_JOINTS: (JointState, _joint_target),
    "panda/twist_stamped": (TwistStamped, _twist),
    "panda/joint_jog": (JointJog, _joint_velocities),
}


class TargetTopics:
    def __init__(
        self, node: Node, controller: Callable[[], Controller], diagnostics: Diagnostics
    ) -> None:
        self._controller, self._diagnostics = controller, diagnostics
        self._ticket, self._stamp, self._withdrawn_stamp = Ticket(Outcome()), None, None
        for topic, (kind, read) in _STAMPED_TOPICS.items():
            node.create_subscription(kind, topic, partial(self._take, topic, read), any_publisher())
        node.create_subscription(Twist, _TWIST_TOPIC, self._on_bare_twist, any_publisher())
        node.create_subscription(Time, "panda/withdraw_target", self._on_withdrawal, 10)

    def _on_bare_twist(self, twist: Twist) -> None:
        self._take(_TWIST_TOPIC, _twist, TwistStamped(twist=twist))

    def _take(self, topic: str, read: _Reader, message: Any) -> None:
        if message.header.stamp == self._withdrawn_stamp:
            return  # Its withdrawal overtook it.
        try:
            with (controller := self._controller()).lock:
                ticket = controller.start(read(controller, message))
            if not ticket.outcome:
                self._ticket, self._stamp = ticket, message.header.stamp
        except CommandError as error:
            self._diagnostics.complain("refused_targets", f"target refused on {topic}: {error}")

    @stopping()
    def _on_withdrawal(self, stamp: Time) -> None:
        self._withdrawn_stamp = stamp if to_nanoseconds(stamp) else None
        if stamp == self._stamp:
            self._ticket.cancel()
