"""Send waypoints to the trajectory action with plain rclpy, as MoveIt does."""

import rclpy
from builtin_interfaces.msg import Duration
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from trajectory_msgs.msg import JointTrajectoryPoint

from panda_core.robot import ARM_JOINTS, READY

rclpy.init()
node = rclpy.create_node("joint_trajectory_example")
client = ActionClient(node, FollowJointTrajectory, "panda_arm_controller/follow_joint_trajectory")
client.wait_for_server()

goal = FollowJointTrajectory.Goal()
goal.trajectory.joint_names = list(ARM_JOINTS)
for second, turn in enumerate([0.4, 0.0], start=1):
    point = JointTrajectoryPoint(positions=[turn, *READY[1:]], velocities=[0.0] * 7)
    point.time_from_start = Duration(sec=second)
    goal.trajectory.points.append(point)

sent = client.send_goal_async(goal)
rclpy.spin_until_future_complete(node, sent)
if not sent.result().accepted:
    raise SystemExit("rejected: the controller's log says why")
ended = sent.result().get_result_async()
rclpy.spin_until_future_complete(node, ended)
print("result code", ended.result().result.error_code)
