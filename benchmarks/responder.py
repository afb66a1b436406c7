"""A controller that answers each joint state of a program with the same holding torque."""

import time

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from panda_core.command_labels import label_for
from panda_core.dynamics import Gravity
from panda_core.ros.messages import any_publisher, to_nanoseconds
from panda_tools.demo.processes import Processes
from sim_com_node import Simulator


class Responder:
    def __init__(self, program: str, parameters: dict[str, object] | None = None) -> None:
        self._processes = Processes(program.replace(".", "_"))
        self.process = self._processes.start(program, parameters)
        self.node = node = Node(
            "responder", namespace=self._processes.namespace, start_parameter_services=False
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        simulator = Simulator()
        holding = Gravity(simulator.model)(simulator.state.qpos)[:7]
        self._command = Float64MultiArray(data=[*holding, 0.0])
        self._command.layout.dim = [MultiArrayDimension(label=label_for(0, 0))]
        self._torques = node.create_publisher(Float64MultiArray, "panda/joint_torques", 1)
        node.create_subscription(JointState, "panda/joint_states", self._answer, any_publisher(10))
        self._state = JointState()
        self._count = 0

    def __enter__(self) -> "Responder":
        while not self._count:
            self._processes.check()
            self._torques.publish(self._command)
            self._executor.spin_once(0.5)
        return self

    def __exit__(self, *exception: object) -> None:
        self._processes.__exit__()
        self._executor.shutdown()
        self.node.destroy_node()

    @property
    def simulated_time(self) -> float:
        return to_nanoseconds(self._state.header.stamp) / 1e9

    def rate(self, seconds: float) -> float:
        """States answered a second. Between calls, the program waits for its answer."""
        start, count = time.monotonic(), self._count
        while time.monotonic() - start < seconds:
            self._executor.spin_once()
        return (self._count - count) / (time.monotonic() - start)

    def _answer(self, state: JointState) -> None:
        stamp = state.header.stamp
        self._command.layout.dim[0].label = label_for(stamp.sec, stamp.nanosec)
        self._torques.publish(self._command)
        self._state = state
        self._count += 1
