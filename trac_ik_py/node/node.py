"""The node, which translates between MoveIt's messages and the robot that it serves."""

import contextlib
from pathlib import Path

import rclpy
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped
from moveit_msgs.msg import MoveItErrorCodes, RobotState
from moveit_msgs.srv import GetPositionFK, GetPositionIK
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String

from panda_core.errors import ModelError, ParameterError
from panda_core.ros.diagnostics import OK, Status
from panda_core.ros.faults import SturdyNode
from panda_core.ros.loop import WITH_OWN_CLOCK, set_clock
from panda_core.ros.messages import (
    NANOSECONDS,
    any_publisher,
    from_pose,
    latched,
    to_nanoseconds,
    to_pose,
)
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.scenes import SceneFollower
from panda_core.scene import Scene
from trac_ik_py import InputError, pose_from_wxyz, wxyz_from_pose
from trac_ik_py.node.attachments import with_attachments
from trac_ik_py.node.loading import load
from trac_ik_py.node.settings import Settings
from trac_ik_py.service.codes import Code, RequestError
from trac_ik_py.service.constraints import read_constraints
from trac_ik_py.service.groups import Goal, Objection
from trac_ik_py.service.requests import read_goal, read_joint_state, read_robot_state
from trac_ik_py.service.robot import Robot
from trac_ik_py.warmup import warm_up

COUNTERS = ("solved", "unsolved", "refused_requests", "refused_joint_states")


class IkNode(SturdyNode):
    def __init__(self) -> None:
        super().__init__("ik_node", cli_args=WITH_OWN_CLOCK)
        settings = declare_parameters(self, Settings, self._apply)
        self._urdf = self._description(settings)
        self._served = load(settings, self._urdf, Scene(settings.model))
        self._state = JointState()
        self._apply(settings)
        if not settings.model:
            follower = SceneFollower(self, self._on_scene)
            if settings.wait_for_scene:
                self.get_logger().info(follower.problem)
                while follower.problem:
                    rclpy.spin_once(self)

        self._diagnostics = self.report_status(self._report, COUNTERS)
        # Not the 1 kHz panda/joint_states: receiving that in Python takes much of a core.
        self.create_subscription(JointState, "joint_states", self._observe, any_publisher(depth=5))
        self.create_service(GetPositionIK, "panda/compute_ik", self._compute_ik)
        self.create_service(GetPositionFK, "panda/compute_fk", self._compute_fk)
        self.get_logger().info(f"ready, for the robot whose root is {self._robot.root}")

    @property
    def _robot(self) -> Robot:
        return self._served.robot

    def _on_scene(self, scene: Scene, arm: str) -> None:
        self._served = load(self._settings, self._urdf, scene)
        self._apply(self._settings)
        with contextlib.suppress(RequestError):  # It may be the state of an earlier robot.
            self._robot.observe(read_joint_state(self._state))

    def _description(self, settings: Settings) -> str | Path:
        if (
            sum(map(bool, (settings.urdf, settings.robot_description, settings.description_topic)))
            > 1
        ):
            raise ParameterError("set only one of urdf, robot_description and description_topic")
        if not settings.description_topic:
            return settings.robot_description or (
                settings.urdf and Path(settings.urdf).expanduser()
            )
        self.get_logger().info(f"waiting for a URDF on {settings.description_topic}")
        messages: list[String] = []
        listener = self.create_subscription(
            String, settings.description_topic, messages.append, latched()
        )
        while not messages:
            rclpy.spin_once(self)
        self.destroy_subscription(listener)
        return messages[0].data

    def _apply(self, settings: Settings) -> None:
        if not hasattr(self, "_served"):
            raise ParameterError("the node is still waiting for its robot")
        warm_up(settings.solve_type, paths=False)  # So that no request waits for the compiler.
        self._served.groups.configure(settings.epsilon, settings.solve_type)
        self._settings = settings

    def _collision_test(self, state: RobotState) -> Objection:
        if isinstance(self._served.collision, ModelError):
            raise RequestError(
                Code.COLLISION_CHECKING_UNAVAILABLE,
                f"cannot honour avoid_collisions: {self._served.collision}; set `model`",
            )
        if (attached := state.attached_collision_objects) and self._served.shapes:
            seed = read_robot_state(state)
            return with_attachments(self._served.shapes, self._robot, attached, seed)
        return self._served.collision

    def _observe(self, message: JointState) -> None:
        if not message.position:  # A joint state may carry only velocities or efforts.
            return
        try:
            self._robot.observe(read_joint_state(message))
            self._state = message
            set_clock(self, message.header.stamp)
        except RequestError as error:
            self._diagnostics.complain("refused_joint_states", f"joint_states: {error}")

    def _compute_ik(
        self, call: GetPositionIK.Request, response: GetPositionIK.Response
    ) -> GetPositionIK.Response:
        request = call.ik_request
        try:
            link, target = read_goal(request)
            solution = self._served.groups.solve(
                Goal(
                    request.group_name,
                    link,
                    target.header.frame_id,
                    pose_from_wxyz(*from_pose(target.pose)),
                    read_robot_state(request.robot_state),
                    self._timeout(request.timeout),
                    read_constraints(request.constraints),
                    self._collision_test(request.robot_state) if request.avoid_collisions else None,
                )
            )
        except RequestError as error:
            self._fail("compute_ik", response.error_code, error.code, error)
        except InputError as error:
            self._fail("compute_ik", response.error_code, Code.INVALID_GOAL_CONSTRAINTS, error)
        else:
            state = response.solution.joint_state
            state.header = self._header(self._robot.root)
            state.name, state.position = list(solution), list(solution.values())
            response.error_code.val = Code.SUCCESS.value
            self._diagnostics.count("solved")
        return response

    def _compute_fk(
        self, request: GetPositionFK.Request, response: GetPositionFK.Response
    ) -> GetPositionFK.Response:
        links, header = request.fk_link_names, self._header(request.header.frame_id)
        try:
            positions = read_robot_state(request.robot_state)
            poses, failure = self._robot.link_poses(links, header.frame_id, positions)
        except RequestError as error:
            poses, failure = [], error
        for link, pose in poses:
            message = PoseStamped(header=header, pose=to_pose(pose[:3, 3], wxyz_from_pose(pose)))
            response.fk_link_names.append(link)
            response.pose_stamped.append(message)
        response.error_code.val = Code.SUCCESS.value
        if failure:
            self._fail("compute_fk", response.error_code, failure.code, failure)
        return response

    def _timeout(self, requested: Duration) -> float:
        seconds = to_nanoseconds(requested) / NANOSECONDS
        return min(seconds or self._settings.timeout, self._settings.max_timeout)

    def _header(self, frame: str) -> Header:
        # The state's stamp is right in simulation too, without following a 1 kHz /clock.
        return Header(stamp=self._state.header.stamp, frame_id=frame or self._robot.root)

    def _fail(self, service: str, reply: MoveItErrorCodes, code: Code, error: Exception) -> None:
        text = str(error)[:500]
        reply.val = code.value
        if hasattr(reply, "message"):  # Humble has the code alone.
            reply.message, reply.source = text, self.get_name()
        kind = "unsolved" if code is Code.NO_IK_SOLUTION else "refused_requests"
        self._diagnostics.complain(kind, f"{service}: {text}")

    def _report(self) -> Status:
        unobserved = self._robot.unobserved_joints
        message = (
            f"ready; no joint state yet for {', '.join(unobserved)}" if unobserved else "ready"
        )
        return Status(OK, message, {"unobserved_joints": len(unobserved)})


def main() -> None:
    """Run the node until it is interrupted."""
    run_node(IkNode)
