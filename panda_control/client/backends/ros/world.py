"""The scene that the simulator or the bridge publishes, and their services for its objects."""

import json
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, PoseStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import JointState
from simulation_interfaces import srv
from simulation_interfaces.msg import EntityState, Result
from std_msgs.msg import ColorRGBA, String, UInt64
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from panda_control.client.backends.backend import Survey, WorldPort
from panda_control.client.backends.ros.cameras import take_frame
from panda_control.client.backends.ros.connection import Connection
from panda_control.errors import ExecutionError, NotConnectedError
from panda_control.motion.surroundings import SceneState
from panda_core import topics
from panda_core.cameras import Frame, View
from panda_core.errors import CommandError, ModelError, UnknownNameError
from panda_core.ros.entities import invalid_pose_code, resource_of, setting_all
from panda_core.ros.messages import from_pose, latched, to_pose
from panda_core.ros.process import until_shutdown
from panda_core.scene import Scene
from panda_core.scene.announcement import Announcement
from panda_core.scene.attachments import Attachment
from panda_core.spatial import pose_from, position_and_quaternion
from sim_com_node.claims import Claim

_AFTER_RESET = 0.02  # Seconds of the arm's clock, after which the controller has the new state.
_SAME_POSE = 1e-5
_SCENE_DELAY = 5.0  # Seconds by which a large scene may come after the note of it.


class RosWorld(WorldPort):
    """What the bridge and the simulator both offer."""

    def __init__(self, connection: Connection, is_real: bool) -> None:
        self._connection, self._is_real = connection, is_real
        self._topic = connection.sampler(String, topics.SCENE, latched(), "scene")
        self._news: Announcement | None = None
        self._plans: Publisher | None = None
        self._reading = threading.Lock()
        self._placings = self._noted_revision = 0
        connection.require(lambda: self._news, topics.SCENE, self.catch_up)

    def listen(self, node: Node, on_change: Callable[[], object]) -> None:
        """`node` is one that always spins."""

        def note(revision: UInt64) -> None:
            self._noted_revision = revision.data
            self._placings += 1
            on_change()

        node.create_subscription(UInt64, f"{self.owner}/{topics.CHANGES}", note, latched())

    @property
    def placings(self) -> int:
        return self._placings

    def survey(self) -> Survey:
        def is_there() -> bool:
            return bool(self._news and self._news.revision >= self._noted_revision)

        placings = self._placings
        self.catch_up()
        if not self._connection.spin_until(is_there, _SCENE_DELAY, self.catch_up):
            self._noted_revision = 0  # The note was from before its node started again.
        return Survey(self.scene, placings=placings)

    def close(self) -> None:
        pass

    @property
    def scene(self) -> Scene:
        return self._scene

    @property
    def owner(self) -> str:
        assert self._news
        return self._news.owner

    def catch_up(self, seconds: float = 0.0) -> None:
        self._connection.require_ros()
        with self._reading:
            if (message := self._topic.take(seconds)) is not None:
                self._take(Announcement.read(message.data))

    def _take(self, news: Announcement) -> None:
        if news.is_real != self._is_real:
            return
        scene = news.scene()
        if scene.namespaces and not news.arm:
            names = ", ".join(scene.namespaces)
            raise NotConnectedError(
                f"the scene has several arms; choose with Panda(arm=...): {names}"
            )
        self._scene, self.arm_name, self._news = scene, scene.arm(news.arm).name, news
        self._connection.read_joints(self.arm.joint_names)

    def add(self, name: str, mjcf: str, pose: np.ndarray) -> None:
        place = PoseStamped(pose=to_pose(*position_and_quaternion(pose)))
        request = srv.SpawnEntity.Request(name=name, initial_pose=place)
        resource_of(request).resource_string = mjcf
        self._call(srv.SpawnEntity, "spawn_entity", request)
        self._await(lambda: name in self.scene.objects)

    def remove(self, name: str) -> None:
        self._call(srv.DeleteEntity, "delete_entity", srv.DeleteEntity.Request(entity=name))
        self._await(lambda: name not in self.scene.objects)

    def place(self, name: str, pose: np.ndarray) -> None:
        state = EntityState(pose=to_pose(*position_and_quaternion(pose)))
        request = setting_all(srv.SetEntityState.Request(entity=name, state=state))
        self._call(srv.SetEntityState, "set_entity_state", request)
        self._placings += 1  # The note of it may come later.
        if self._is_real or self.scene.is_fixed(name):
            self._await(lambda: np.allclose(self.scene.start_pose(name), pose, atol=_SAME_POSE))
        self._await(lambda: not self.scene.attachment(name))

    def attach(self, attachment: Attachment) -> None:
        def has_arrived() -> bool:
            known = self.scene.attachment(attachment.name, attachment.arm)
            if not known or known.arm != attachment.arm:
                return False
            return np.allclose(known.pose, attachment.pose, atol=_SAME_POSE)

        self._set_parent(attachment, self.arm.robot.tcp_link)
        self._await(has_arrived)

    def detach(self, name: str) -> None:
        self._set_parent(Attachment(name, self.arm_name), self.arm.robot.base_link)
        self._await(lambda: not self.scene.attachment(name, self.arm_name))

    def _set_parent(self, attachment: Attachment, frame: str) -> None:
        state = EntityState(pose=to_pose(*position_and_quaternion(attachment.pose)))
        state.header.frame_id = frame
        request = srv.SetEntityState.Request(entity=attachment.name, state=state)
        self._call(srv.SetEntityState, topics.ATTACH, request)

    def show(self, way: Callable[[], np.ndarray]) -> None:
        line = Marker(ns="plan", type=Marker.LINE_STRIP, color=ColorRGBA(r=1.0, g=0.6, a=1.0))
        line.header.frame_id, line.scale.x = self.arm.robot.base_link, 0.004
        line.points = [Point(x=x, y=y, z=z) for x, y, z in way().tolist()]
        self._plans = self._plans or self._connection.node.create_publisher(
            MarkerArray, topics.PLAN, latched()
        )
        self._plans.publish(MarkerArray(markers=[line]))

    def _call(self, kind: type, service: str, request: Any) -> Any:
        reply = self._connection.ask(kind, f"{self.owner}/{service}", request)
        if (code := reply.result.result) == Result.RESULT_OK:
            return reply
        if code == invalid_pose_code(reply):
            raise CommandError(reply.result.error_message)
        raise (UnknownNameError if code == Result.RESULT_NOT_FOUND else ModelError)(
            reply.result.error_message
        )

    def _await(self, is_there: Callable[[], object]) -> None:
        """The scene travels apart from the reply, and the next plan must have it."""
        self._connection.require(is_there, topics.SCENE, self.catch_up)


class SimulatorWorld(RosWorld):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection, is_real=False)
        self._setter: Publisher | None = None
        self._claims: Publisher | None = None
        self._claimed: set[str] = set()

    def survey(self) -> Survey:
        while True:
            placings = self._placings
            reply = self._connection.call(Trigger, f"{self.owner}/{topics.SURVEY}")
            if not reply.success:
                raise ExecutionError(f"the simulator cannot tell its state: {reply.message}")
            (run, revision), (qpos, places, turns), claims, count = json.loads(reply.message)
            if scene := self._scene_of(run, revision):
                mocaps = np.reshape(places, (-1, 3)), np.reshape(turns, (-1, 4))
                ways = [Claim.from_plain(*each) for each in claims]
                return Survey(scene, SceneState(np.array(qpos), *mocaps), ways, count, placings)

    def claim(self, claim: Claim) -> Survey:
        connection, topic = self._connection, f"{self.owner}/{topics.CLAIMS}"
        self._claims = self._claims or connection.node.create_publisher(String, topic, 100)
        connection.require(self._claims.get_subscription_count, topic)
        self._claimed.add(claim.key)
        surveys: list[Survey] = []

        def post(seconds: float) -> None:
            """A first message can get lost, and the request can overtake it."""
            self._post(claim)
            survey = self.survey()
            surveys.extend(survey for each in survey.claims if each.key == claim.key)

        connection.require(lambda: surveys, topic, post)
        return surveys[0]

    def release(self, key: str) -> None:
        if key in self._claimed:
            self._claimed.discard(key)
            until_shutdown(lambda: self._post(Claim(key)), self._connection.context)

    def close(self) -> None:
        for key in list(self._claimed):
            self.release(key)
        if (claims := self._claims) and self._connection.context.ok():
            claims.wait_for_all_acked(Duration(seconds=0.2))

    def _post(self, claim: Claim) -> None:
        assert self._claims
        self._claims.publish(String(data=json.dumps(claim.plain())))

    def _scene_of(self, run: str, revision: int) -> Scene | None:
        """None if a newer one has come already."""
        self._await(
            lambda: self._news and self._news.run == run and self._news.revision >= revision
        )
        with self._reading:
            return self._scene if self._news and self._news.revision == revision else None

    def camera(self, name: str, view: View) -> Frame:
        return take_frame(self._connection, self.owner, name, view)

    def pose(self, name: str) -> np.ndarray:
        request = srv.GetEntityState.Request(entity=name)
        return pose_from(
            *from_pose(self._call(srv.GetEntityState, "get_entity_state", request).state.pose)
        )

    def set_joint(self, name: str, position: float) -> None:
        connection, topic = self._connection, f"{self.owner}/{topics.SET_JOINTS}"
        self._setter = setter = self._setter or connection.node.create_publisher(
            JointState, topic, 1
        )
        connection.require(setter.get_subscription_count, topic)
        setter.publish(JointState(name=[name], position=[position]))
        connection.require(lambda: setter.wait_for_all_acked(Duration(seconds=0.02)), topic)
        # The simulator takes that in before it answers a second request.
        for _ in range(2):
            self._call(srv.GetEntities, "get_entities", srv.GetEntities.Request())
        self._placings += 1

    def reset(self) -> None:
        self._call(srv.ResetSimulation, "reset_simulation", srv.ResetSimulation.Request())
        self._await(lambda: self._news and self._news.is_original)
        if self._connection.stepping:
            self._connection.stepping.find_time()
        self._connection.wait_until(lambda: False, _AFTER_RESET)
