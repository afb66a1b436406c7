"""The controller's topics for targets and velocities, which are sent again and again."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from control_msgs.msg import JointJog
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, WrenchStamped
from rclpy.node import Node

from panda_control.controller.controller import Controller
from panda_core.errors import CommandError
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.messages import (
    any_publisher,
    from_pose,
    from_vector,
    from_wrench,
    to_nanoseconds,
)
from panda_core.spatial import checked_pose

TARGET_TOPIC = "panda/target_pose"
STIFFNESS_TOPIC = "panda/target_stiffness"
WRENCH_TOPIC = "panda/target_wrench"
TWIST_TOPIC = "panda/twist"
STAMPED_TWIST_TOPIC = "panda/twist_stamped"
JOG_TOPIC = "panda/joint_jog"
WITHDRAWAL_TOPIC = "panda/withdraw_target"
COLLISION_TOPIC = "panda/collision"
STAMPED_TOPICS = {
    TARGET_TOPIC: PoseStamped,
    STIFFNESS_TOPIC: WrenchStamped,
    WRENCH_TOPIC: WrenchStamped,
    STAMPED_TWIST_TOPIC: TwistStamped,
    JOG_TOPIC: JointJog,
}
USUAL_STIFFNESS = np.full(6, -1.0)  # It stands for that of the parameters.
_JOYSTICK_FRAME = "teleop_twist_joy"  # What that node writes unless it is told a frame.


def _require_frame(frame: str, *allowed: str) -> None:
    if frame and frame not in allowed:
        raise CommandError(f"its frame must be {' or '.join(allowed[:2])}, not '{frame[:80]}'")


def _set_target(controller: Controller, message: PoseStamped) -> None:
    _require_frame(message.header.frame_id, controller.arm.robot.base_link)
    target = checked_pose(*from_pose(message.pose))
    controller.set_target(target[:3, 3], target[:3, :3])


def _set_stiffness(controller: Controller, message: WrenchStamped) -> None:
    _require_frame(message.header.frame_id, controller.arm.robot.base_link)
    stiffness = from_wrench(message.wrench)
    controller.set_stiffness(None if np.all(stiffness == USUAL_STIFFNESS) else stiffness)


def _set_wrench(controller: Controller, message: WrenchStamped) -> None:
    _require_frame(message.header.frame_id, controller.arm.robot.base_link)
    controller.set_wrench(from_wrench(message.wrench))


def _set_twist(controller: Controller, message: TwistStamped) -> None:
    robot, frame, twist = controller.arm.robot, message.header.frame_id, message.twist
    _require_frame(frame, robot.base_link, robot.tcp_link, _JOYSTICK_FRAME)
    values = np.r_[from_vector(twist.linear), from_vector(twist.angular)]
    controller.jog(values, in_tool_axes=frame == robot.tcp_link)


def _set_joint_velocities(controller: Controller, message: JointJog) -> None:
    joints, names = controller.arm.robot.joints, list(message.joint_names)
    if any(message.displacements):
        raise CommandError("it has displacements; give velocities, or send a trajectory")
    if not len(set(names) & set(joints)) == len(names) == len(message.velocities):
        raise CommandError(
            f"it needs one velocity for each name, of {joints[0]} to {joints[-1]}, not {names[:8]}"
        )
    given = dict(zip(names, message.velocities, strict=True))
    controller.jog(np.array([given.get(joint, 0.0) for joint in joints]))


class Streams:
    """`lock` guards the controller against the control loop."""

    def __init__(
        self,
        node: Node,
        lock: AbstractContextManager,
        controller: Callable[[], Controller],
        diagnostics: Diagnostics,
    ) -> None:
        self._lock, self._controller, self._diagnostics = lock, controller, diagnostics
        self._stamp = self._withdrawn_stamp = None
        obeyers = _set_target, _set_stiffness, _set_wrench, _set_twist, _set_joint_velocities
        for (topic, kind), obey in zip(STAMPED_TOPICS.items(), obeyers, strict=True):
            node.create_subscription(kind, topic, partial(self._take, topic, obey), any_publisher())
        node.create_subscription(Twist, TWIST_TOPIC, self._on_bare_twist, any_publisher())
        node.create_subscription(Time, WITHDRAWAL_TOPIC, self._on_withdrawal, 10)

    def _on_bare_twist(self, twist: Twist) -> None:
        self._take(TWIST_TOPIC, _set_twist, TwistStamped(twist=twist))

    def _take(self, topic: str, obey: Callable[[Controller, Any], None], message: Any) -> None:
        if message.header.stamp == self._withdrawn_stamp:
            return  # Its withdrawal overtook it.
        try:
            with self._lock:
                obey(self._controller(), message)
            self._stamp = message.header.stamp
        except CommandError as error:
            self._diagnostics.complain("refused_targets", f"target refused on {topic}: {error}")

    def _on_withdrawal(self, stamp: Time) -> None:
        self._withdrawn_stamp = stamp if to_nanoseconds(stamp) else None
        if stamp == self._stamp:
            with self._lock:
                self._controller().withdraw_target()
