"""A torque controller to copy: ask the IK service for joint angles, and drive the arm there.

With the simulator, or the bridge, and the IK node running:  python reach_poses.py
"""

import sys

import mujoco
import numpy as np
import rclpy
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from moveit_msgs.srv import GetPositionIK
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension
from std_srvs.srv import SetBool

from panda_core.paths import PANDA_MJCF
from panda_core.robot import ARM_JOINTS, BASE_LINK

TARGETS = [(0.45, 0.2, 0.35), (0.5, -0.2, 0.2), (0.35, 0.0, 0.5)]  # Of the TCP, in metres.
DOWN = Quaternion(x=1.0, y=0.0, z=0.0, w=0.0)
MOVE_TIME, SETTLE_TIME = 1.5, 0.2  # Seconds.
STIFFNESS, DAMPING = 400.0, 40.0  # 1/s² and 1/s: critically damped at 20 rad/s.
TOLERANCE = 0.001  # Metres.
REAL_ARM_TOLERANCE = 0.005


class ReachPoses(Node):
    def __init__(self) -> None:
        super().__init__("reach_poses", start_parameter_services=False)
        self.model = mujoco.MjModel.from_xml_path(str(PANDA_MJCF))
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        self.data = mujoco.MjData(self.model)
        self.time = self.start_time = None
        self.ik = self.create_client(GetPositionIK, "panda/compute_ik")
        self.switch = self.create_client(SetBool, "panda/enable_torque")  # Only a real arm has it.
        self.torques = self.create_publisher(Float64MultiArray, "panda/joint_torques", 1)
        self.create_subscription(
            JointState, "panda/joint_states", self.on_state, qos_profile_sensor_data
        )

    def on_state(self, state: JointState) -> None:
        """Answer each state with one command: τ = M(q) (q̈_d + K e + D ė) + bias − passive."""
        stamp = state.header.stamp
        self.time = stamp.sec + stamp.nanosec * 1e-9
        arm = [state.name.index(name) for name in ARM_JOINTS]
        q, dq = np.take(state.position, arm), np.take(state.velocity, arm)
        if self.start_time is None:
            self.start, self.goal, self.start_time = q, q, self.time

        # A minimum-jerk path from start to goal.
        s = min(max((self.time - self.start_time) / MOVE_TIME, 0.0), 1.0)
        way = self.goal - self.start
        q_d = self.start + way * (10 * s**3 - 15 * s**4 + 6 * s**5)
        dq_d = way * (30 * s**2 - 60 * s**3 + 30 * s**4) / MOVE_TIME
        ddq_d = way * (60 * s - 180 * s**2 + 120 * s**3) / MOVE_TIME**2

        self.data.qpos[:7], self.data.qvel[:7] = q, dq
        self.data.qacc[:7] = ddq_d + STIFFNESS * (q_d - q) + DAMPING * (dq_d - dq)
        mujoco.mj_inverse(self.model, self.data)

        command = Float64MultiArray(data=[*self.data.qfrc_inverse[:7], 0.0])  # Last: the gripper.
        # Naming the state that this answers makes a lock-step run repeat exactly.
        # The second label keeps a receiver under gravity_compensation from adding gravity again.
        labels = f"{stamp.sec}.{stamp.nanosec:09d}", "with_gravity"
        command.layout.dim = [MultiArrayDimension(label=label) for label in labels]
        self.torques.publish(command)

    def enable_torque(self, enabled: bool) -> None:
        call = self.switch.call_async(SetBool.Request(data=enabled))
        self.spin_until(call.done)
        if not call.result().success:
            sys.exit(call.result().message)

    def solve(self, target: tuple[float, float, float]) -> np.ndarray:
        request = GetPositionIK.Request()
        request.ik_request.group_name = "panda_manipulator"  # From the base to the TCP.
        request.ik_request.robot_state.joint_state.name = ARM_JOINTS
        request.ik_request.robot_state.joint_state.position = self.goal.tolist()
        request.ik_request.pose_stamped.header.frame_id = BASE_LINK
        x, y, z = target
        request.ik_request.pose_stamped.pose = Pose(position=Point(x=x, y=y, z=z), orientation=DOWN)
        call = self.ik.call_async(request)
        self.spin_until(call.done)
        reply = call.result()
        if reply.error_code.val != reply.error_code.SUCCESS:
            sys.exit(f"no joint angles for {target}: MoveIt error {reply.error_code.val}")
        joints = reply.solution.joint_state
        return np.take(joints.position, [joints.name.index(name) for name in ARM_JOINTS])

    def move(self, goal: np.ndarray, seconds: float = MOVE_TIME) -> None:
        self.start, self.goal, self.start_time = self.goal, goal, self.time
        self.spin_until(lambda: self.time > self.start_time + seconds + SETTLE_TIME)

    def tcp_position(self) -> tuple[float, float, float]:
        poses: list[PoseStamped] = []
        listener = self.create_subscription(PoseStamped, "panda/tcp_pose", poses.append, 1)
        self.spin_until(lambda: poses)
        self.destroy_subscription(listener)
        point = poses[0].pose.position
        return point.x, point.y, point.z

    def spin_until(self, condition) -> None:
        while not condition():
            self.executor.spin_once()


def main() -> int:
    rclpy.init()
    node = ReachPoses()
    rclpy.get_global_executor().add_node(node)
    node.ik.wait_for_service()
    node.spin_until(lambda: node.time is not None)
    node.move(node.goal, seconds=0)  # Hold the pose for a moment.
    if is_real := node.switch.service_is_ready():
        node.model.dof_damping[:] = 0  # A real arm makes up for its own friction.
        node.enable_torque(True)
    errors = []
    for target in TARGETS:
        node.move(node.solve(target))
        errors.append(np.linalg.norm(np.subtract(node.tcp_position(), target)))
        print(f"reached {target} with an error of {errors[-1] * 1000:.3f} mm", flush=True)
    if is_real:
        node.enable_torque(False)
    return 0 if max(errors) <= (REAL_ARM_TOLERANCE if is_real else TOLERANCE) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
