"""`ik_node`: MoveIt's `compute_ik` and `compute_fk` services for the Panda."""

from dataclasses import dataclass

from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import PoseStamped
from moveit_msgs.msg import MoveItErrorCodes
from moveit_msgs.srv import GetPositionFK, GetPositionIK
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from panda_core.parameters import Parameters, parameter
from panda_core.paths import PANDA_URDF
from panda_core.robot import FLANGE_LINK, TCP_LINK
from panda_core.ros.diagnostics import OK, Diagnostics, Status
from panda_core.ros.messages import NANOSECONDS, any_publisher, from_pose, to_nanoseconds, to_pose
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from trac_ik_py import InputError, pose_from_wxyz, read_urdf, wxyz_from_pose
from trac_ik_py.service.codes import Code, RequestError
from trac_ik_py.service.requests import read_goal, read_joint_state, read_robot_state
from trac_ik_py.service.robot import Robot
from trac_ik_py.warmup import warm_up

GROUPS = {"panda_arm": FLANGE_LINK, "panda_manipulator": TCP_LINK}
COUNTERS = ("solved", "unsolved", "refused_requests", "refused_joint_states")


@dataclass(frozen=True)
class Settings(Parameters):
    """The node's parameters."""

    timeout: float = parameter(
        0.05, "Seconds of search for a request that sets no timeout.", limits=(1e-4, 60), live=True
    )
    max_timeout: float = parameter(
        1.0, "The longest search, in seconds, that any request gets.", limits=(1e-4, 60), live=True
    )
    epsilon: float = parameter(
        1e-5, "Largest error of a solution, in metres and radians.", limits=(1e-12, 0.1), live=True
    )


class IkNode(Node):
    """Translates between messages and a `Robot`."""

    def __init__(self) -> None:
        super().__init__("ik_node")
        self._robot = Robot(read_urdf(PANDA_URDF), GROUPS)
        self._apply(declare_parameters(self, Settings, self._apply))
        self._state_stamp = Time()

        self.get_logger().info("Preparing the IK kernels (compiled once, then cached)")
        warm_up()

        self._diagnostics = Diagnostics(self, self._report, COUNTERS)
        # Not the 1 kHz panda/joint_states: receiving that in Python takes much of a core.
        self.create_subscription(JointState, "joint_states", self._observe, any_publisher(depth=5))
        self.create_service(GetPositionIK, "panda/compute_ik", self._compute_ik)
        self.create_service(GetPositionFK, "panda/compute_fk", self._compute_fk)
        self.get_logger().info(f"Ready, with the groups {' and '.join(GROUPS)}")

    def _apply(self, settings: Settings) -> None:
        self._settings = settings
        self._robot.set_epsilon(settings.epsilon)

    def _observe(self, message: JointState) -> None:
        if not message.position:  # A joint state may carry only velocities or efforts.
            return
        try:
            self._robot.observe(read_joint_state(message))
            self._state_stamp = message.header.stamp
        except RequestError as error:
            self._diagnostics.complain("refused_joint_states", f"joint_states: {error}")

    def _compute_ik(
        self, call: GetPositionIK.Request, response: GetPositionIK.Response
    ) -> GetPositionIK.Response:
        request = call.ik_request
        try:
            link, target = read_goal(request)
            solution = self._robot.solve(
                request.group_name,
                link,
                target.header.frame_id,
                pose_from_wxyz(*from_pose(target.pose)),
                read_robot_state(request.robot_state),
                self._timeout(request.timeout),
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
        return Header(stamp=self._state_stamp, frame_id=frame or self._robot.root)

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


if __name__ == "__main__":
    main()
