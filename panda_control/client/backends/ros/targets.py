"""Sends a client's targets and velocities to the controller, and takes them back."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from control_msgs.msg import JointJog
from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, WrenchStamped
from rclpy.duration import Duration
from rclpy.qos import QoSProfile
from std_msgs.msg import String

from panda_control.client.backends.backend import Target
from panda_control.client.backends.ros.connection import Connection
from panda_control.controller.collision_monitor import Collision
from panda_control.errors import ExecutionError
from panda_control.laws.force import require_wrench
from panda_control.node import target_topics as streams
from panda_core.robot import Robot
from panda_core.ros.messages import to_pose, to_stamp, to_vector, to_wrench
from panda_core.ros.sampler import Sampler
from panda_core.spatial import quaternion_of

_WITHDRAWAL_PATIENCE = Duration(seconds=1.5)


class Targets:
    """All messages up to a withdrawal share a stamp. `robot` gives the arm's names."""

    def __init__(self, connection: Connection, robot: Callable[[], Robot]) -> None:
        self._connection, self._robot = connection, robot
        # All at once, since the first message of a publisher that is still new can get lost.
        self._publishers = {
            topic: connection.node.create_publisher(kind, topic, 1)
            for topic, kind in streams.STAMPED_TOPICS.items()
        }
        self._withdrawals = connection.node.create_publisher(Time, streams.WITHDRAWAL_TOPIC, 1)
        self._stamp: Time | None = None
        self._collisions: Sampler | None = None
        self._is_jogging = self._has_pushed = False
        self._most: tuple[float, float] | None = None

    def forget(self) -> None:
        """Something else has taken their place."""
        self._stamp, self._is_jogging, self._has_pushed = None, False, False

    def forget_gains(self) -> None:
        self._most = None

    def set(self, target: Target) -> None:
        pose, stiffness, wrench = target
        if wrench is not None:
            self._most = self._most or self._largest_pull()
            require_wrench(wrench, *self._most)
        self._is_jogging = False
        self._has_pushed |= not target.is_plain
        messages = {
            streams.TARGET_TOPIC: PoseStamped(
                pose=to_pose(pose[:3, 3], quaternion_of(pose[:3, :3]))
            )
        }
        if self._has_pushed:  # With each target, so that one lost message does no harm.
            for topic, values, usual in (
                (streams.STIFFNESS_TOPIC, stiffness, streams.USUAL_STIFFNESS),
                (streams.WRENCH_TOPIC, wrench, np.zeros(6)),
            ):
                messages[topic] = WrenchStamped(
                    wrench=to_wrench(usual if values is None else values)
                )
        self._send(messages)

    def jog(self, values: np.ndarray) -> Collision | None:
        if not self._collisions:
            self._collisions = self._connection.sampler(
                String, streams.COLLISION_TOPIC, QoSProfile(depth=1), "collisions"
            )
        heard = self._collisions.take()
        if heard and self._is_jogging:
            return Collision.read(heard.data)
        if len(values) == 6:
            twist = Twist(linear=to_vector(values[:3]), angular=to_vector(values[3:]))
            self._send({streams.STAMPED_TWIST_TOPIC: TwistStamped(twist=twist)})
        else:
            jog = JointJog(joint_names=list(self._robot().joints), velocities=values.tolist())
            self._send({streams.JOG_TOPIC: jog})
        self._is_jogging = True
        return None

    def withdraw(self) -> None:
        """Only the controller knows whether the arm still follows them, or by now someone else."""
        stamp = self._stamp
        self.forget()
        if stamp is not None and self._connection.context.ok():
            self._withdrawals.publish(stamp)
            self._withdrawals.wait_for_all_acked(_WITHDRAWAL_PATIENCE)

    def _largest_pull(self) -> tuple[float, float]:
        force, moment = self._connection.parameters("controller_node", "max_force", "max_moment")
        return force, moment

    def _send(self, messages: dict[str, Any]) -> None:
        publishers = [self._publishers[topic] for topic in messages]
        if self._stamp is None:
            (mode,) = self._connection.parameters("controller_node", "mode")
            if mode in ("floating", "released"):
                raise ExecutionError(f"the mode is {mode}; set it to tracking first")
        for publisher in *publishers, self._withdrawals:
            self._connection.require(publisher.get_subscription_count, "controller_node")
        self._stamp = self._stamp or to_stamp(time.time_ns())
        for publisher, message in zip(publishers, messages.values(), strict=True):
            message.header.frame_id, message.header.stamp = self._robot().base_link, self._stamp
            publisher.publish(message)
