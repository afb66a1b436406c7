"""Answers each state with gravity, plus what its parameters say.

With `speed`, it also keeps one joint turning at that speed, and damps the others.
"""

from dataclasses import dataclass

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from panda_core import topics
from panda_core.dynamics import Dynamics
from panda_core.parameters import Parameters, parameter
from panda_core.ros.loop import DirectExecutor, create_loop_node, spin_with_loop
from panda_core.ros.messages import any_publisher
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.torques import answer
from panda_core.scene import Scene


@dataclass(frozen=True)
class Script(Parameters):
    joint: int = parameter(0, "", live=True)
    speed: float = parameter(0.0, "", live=True)
    grip: float = parameter(0.0, "", live=True)
    says_gravity: bool = parameter(False, "", live=True)
    payload_mass: float = parameter(0.0, "")
    length: int = parameter(8, "", live=True)


class ScriptedSender(Node):
    def __init__(self):
        super().__init__("scripted_sender")
        self.script = declare_parameters(self, Script, lambda new: setattr(self, "script", new))
        self.arm = Dynamics(Scene(joints="identified"), self.script.payload_mass)
        self.torques = self.create_publisher(Float64MultiArray, topics.TORQUES, 1)
        self.create_timer(1, lambda: None)
        self.loop = create_loop_node(self)
        self.loop.create_subscription(
            JointState, "panda/joint_states", self.answer, any_publisher()
        )

    def answer(self, state):
        script, arm = self.script, self.arm.update(state.position[:7])
        speeds = script.speed * np.eye(7)[script.joint]
        drag = arm.friction(speeds) + arm.damping * speeds
        torques = arm.inverse((12 * (speeds - state.velocity[:7])).clip(-5, 5)) + drag
        command = np.append(torques, script.grip)[: script.length]
        self.torques.publish(answer(command, state.header.stamp, script.says_gravity))


if __name__ == "__main__":
    run_node(
        ScriptedSender, lambda node: spin_with_loop(node, node.loop, loop_executor=DirectExecutor)
    )
