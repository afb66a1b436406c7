"""`rviz_handle`: a marker on the TCP that drags the target pose, and the wrench at that point."""

import math
import time

import numpy as np
from geometry_msgs.msg import PoseStamped, WrenchStamped
from interactive_markers import InteractiveMarkerServer
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from visualization_msgs.msg import (
    InteractiveMarker,
    InteractiveMarkerControl,
    InteractiveMarkerFeedback,
)

from panda_control.node.target_topics import TARGET_TOPIC
from panda_core import topics
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.ros.faults import SturdyNode, surviving
from panda_core.ros.joint_states import JointReader
from panda_core.ros.loop import WITHOUT_CLOCK_TOPIC
from panda_core.ros.messages import any_publisher, from_wrench, to_pose, to_wrench
from panda_core.ros.process import run_node
from panda_core.ros.sampler import Sampler
from panda_core.ros.scenes import SceneFollower
from panda_core.scene import Scene
from panda_core.spatial import position_and_quaternion

_NAME = "target"
_PERIOD = 0.05
_LET_GO = 1.0  # Seconds after the last drag, from which the marker follows the arm again.
_MOVED = 1e-3
_AXES = (1, 1, 0, 0), (1, 0, 1, 0), (1, 0, 0, 1)


class Handle(SturdyNode):
    def __init__(self) -> None:
        super().__init__("rviz_handle", parameter_overrides=WITHOUT_CLOCK_TOPIC)
        self._server = InteractiveMarkerServer(self, topics.HANDLE)
        self._targets = self.create_publisher(PoseStamped, TARGET_TOPIC, 1)
        self._wrenches = self.create_publisher(WrenchStamped, topics.TOOL_WRENCH, 1)
        self._states = Sampler(self, JointState, topics.SLOW_STATES, any_publisher(), "states")
        self._felt = Sampler(self, WrenchStamped, topics.WRENCH, any_publisher(), "wrenches")
        self._arm: Dynamics | None = None
        self._shown: np.ndarray | None = None
        self._dragged_at, self._is_held = -math.inf, False
        SceneFollower(self, self._on_scene, arms_only=True)
        self.create_timer(_PERIOD, surviving("following the arm", self._follow, self.complaints))

    def _on_scene(self, scene: Scene, arm: str) -> None:
        self._arm, self._shown = Dynamics(scene, arm=arm), None
        self._read = JointReader(self._arm.robot.joints)

    def _follow(self) -> None:
        if not (self._arm and (state := self._states.take())):
            return
        try:
            pose = self._arm.update(self._read(state)[0]).tcp_pose()
        except CommandError:
            return
        if felt := self._felt.take():
            # RViz draws a wrench at the origin of its frame.
            turned = (from_wrench(felt.wrench).reshape(2, 3) @ pose[:3, :3]).ravel()
            header = Header(stamp=state.header.stamp, frame_id=self._arm.robot.tcp_link)
            self._wrenches.publish(WrenchStamped(header=header, wrench=to_wrench(turned)))
        if self._is_held or time.monotonic() - self._dragged_at < _LET_GO:
            return
        message = to_pose(*position_and_quaternion(pose))
        if self._shown is None:
            marker = _marker(self._arm.robot.base_link)
            marker.pose = message
            self._server.insert(marker, feedback_callback=self._on_feedback)
        elif np.abs(pose - self._shown).max() < _MOVED:
            return
        self._shown = pose
        self._server.setPose(_NAME, message)
        self._server.applyChanges()

    def _on_feedback(self, feedback: InteractiveMarkerFeedback) -> None:
        if feedback.event_type in (feedback.MOUSE_DOWN, feedback.MOUSE_UP):
            self._is_held = feedback.event_type == feedback.MOUSE_DOWN
        elif feedback.event_type == feedback.POSE_UPDATE:
            header = Header(frame_id=feedback.header.frame_id)
            self._targets.publish(PoseStamped(header=header, pose=feedback.pose))
        # It comes back to the arm afterwards, even if that has not followed it.
        self._dragged_at, self._shown = time.monotonic(), np.zeros((4, 4))


def _marker(frame: str) -> InteractiveMarker:
    marker = InteractiveMarker(header=Header(frame_id=frame), name=_NAME, scale=0.2)
    for number, axis in enumerate(_AXES):
        turn = to_pose((0, 0, 0), np.divide(axis, math.sqrt(2))).orientation
        for mode in InteractiveMarkerControl.MOVE_AXIS, InteractiveMarkerControl.ROTATE_AXIS:
            control = InteractiveMarkerControl(name=f"{number}_{mode}", interaction_mode=mode)
            control.orientation = turn
            marker.controls.append(control)
    return marker


def main() -> None:
    run_node(Handle)
