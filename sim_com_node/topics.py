"""Publishes a simulator's states: the whole model's, and with several arms each arm's too."""

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from panda_core import topics
from panda_core.ros.faults import SturdyNode, surviving
from panda_core.ros.states import DEPTH, StateTopics
from sim_com_node.cameras import CameraTopics
from sim_com_node.frames import Frames
from sim_com_node.markers import SceneMarkers
from sim_com_node.measurements import Measurements
from sim_com_node.sensors import SensorTopics
from sim_com_node.simulator import Simulator, State

_MARKER_PERIOD_NS = 40_000_000


class ArmTopics:
    """The topics in the namespace of `arm`, or with none in the node's own."""

    def __init__(self, node: Node, simulator: Simulator, arm: str) -> None:
        self._simulator, self._arm = simulator, arm
        self.measured = measured = Measurements(simulator, arm)
        self.states = StateTopics(node, [], measured if measured.has_tcp else None, arm)
        self._term = JointState(header=self.states.header)
        self._term_topics = {
            term: node.create_publisher(JointState, topics.of_arm(arm, topic), DEPTH)
            for term, topic in topics.TERMS.items()
        }
        self._follow_scene()

    def _follow_scene(self) -> None:
        self._scene = self._simulator.scene
        self._term.name, self._qpos, self._dofs = self._simulator.joints(self._arm)
        self.states.rename(self._term.name, [arm.gripper for arm in self._scene.arms])

    def publish(self, state: State) -> None:
        if self._scene is not self._simulator.scene:
            self._follow_scene()
        position, velocity, effort = self.states.rows
        position[:] = state.qpos[self._qpos]
        velocity[:] = state.qvel[self._dofs]
        effort[:] = state.effort[self._dofs]
        self.states.publish(state.time_ns)
        terms = None
        for term, topic in self._term_topics.items():
            if topic.get_subscription_count():
                terms = terms or self.measured.terms()
                self._term.effort = terms[term][self._dofs].tolist()
                topic.publish(self._term)


class SceneTopics:
    """The markers, sensors, frames and cameras. All but the images carry `stamp` as it then is."""

    def __init__(
        self,
        node: SturdyNode,
        simulator: Simulator,
        cameras: CameraTopics,
        measured: Measurements,
        stamp: Time,
    ) -> None:
        self._simulator, self._scene, self._last_ns = simulator, simulator.scene, 0
        self._markers, self._cameras = SceneMarkers(node, simulator, measured, stamp), cameras
        self._sensors = SensorTopics(node, measured, stamp)
        self._frames = Frames(node, measured, stamp)
        self._find_sensors()
        self._find_frames()
        # A request to spawn an object brings these about, and the physics goes on without them.
        self._after_change = [
            surviving("showing the new scene", step, node.complaints)
            for step in (
                self._markers.follow_scene,
                cameras.follow_scene,
                self._find_sensors,
                self._find_frames,
            )
        ]
        self._show = surviving("showing the scene", self._publish_displays, node.complaints)

    def _find_sensors(self) -> None:
        self._sensors.follow_scene(self._scene.model)

    def _find_frames(self) -> None:
        self._frames.follow_scene(self._scene, self._cameras.cameras, self._sensors.frames)

    def publish(self, time_ns: int) -> None:
        if self._scene is not self._simulator.scene:
            self._scene = self._simulator.scene
            for step in self._after_change:
                step()
        self._show(time_ns, self._last_ns)
        self._last_ns = time_ns

    def _publish_displays(self, now: int, before: int) -> None:
        self._sensors.publish()
        has_frame = topics.is_due(now, before, self._cameras.period_ns)
        if has_frame or topics.is_due(now, before, topics.SLOW_PERIOD_NS):
            self._frames.publish()
        if topics.is_due(now, before, _MARKER_PERIOD_NS):
            self._markers.publish(repeated=now <= before)
        if has_frame:
            self._cameras.shoot(now)


class SimulatorTopics:
    """`/clock` goes out through `loop`, since `node` has that name remapped to keep out of it."""

    def __init__(
        self, node: SturdyNode, loop: Node, simulator: Simulator, cameras: CameraTopics
    ) -> None:
        self._simulator = simulator
        self._arms = [ArmTopics(node, simulator, arm) for arm in [*simulator.scene.namespaces, ""]]
        whole = self._arms[-1]
        self._clock = Clock(clock=(stamp := whole.states.header.stamp))
        self._clock_topic = loop.create_publisher(Clock, "/clock", 10)
        self._scene = SceneTopics(node, simulator, cameras, whole.measured, stamp)

    def mark_reset(self) -> None:
        for arm in self._arms:
            arm.states.mark_reset(self._simulator.resets)

    def publish(self, state: State) -> None:
        sensed = self._simulator.sensed
        for arm in self._arms:
            arm.publish(sensed)
        if self._clock_topic.get_subscription_count():
            self._clock_topic.publish(self._clock)
        self._scene.publish(state.time_ns)
