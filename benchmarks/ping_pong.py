"""The simulator's peer: the least that rclpy can do to answer a command with a joint state."""

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from panda_core.gripper import FINGER_JOINTS
from panda_core.robot import ARM_JOINTS
from panda_core.ros.messages import any_publisher
from panda_core.ros.process import run_node, until_shutdown


def create() -> Node:
    node = Node("ping_pong", start_parameter_services=False)
    zeros = [0.0] * 9
    state = JointState(
        name=[*ARM_JOINTS, *FINGER_JOINTS], position=zeros, velocity=zeros, effort=zeros
    )
    publisher = node.create_publisher(JointState, "panda/joint_states", 100)
    node.create_subscription(
        Float64MultiArray,
        "panda/joint_torques",
        lambda _: publisher.publish(state),
        any_publisher(),
    )
    return node


def spin(node: Node) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    until_shutdown(executor.spin)


if __name__ == "__main__":
    run_node(create, spin)
