"""A test's hold on the mock, the bridge and the guard.

The mock runs slowly, and every limit on the wall clock is stretched to match. The bridge's logic
is tested in test/bridge; these tests are for what only processes and DDS can show.
"""

from pathlib import Path

import numpy as np
from arm_probe import EMULATED, JOINT1, ArmProbe, point, trajectory
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool, Trigger
from visualization_msgs.msg import MarkerArray

from panda_bridge.driver.profiles import GRIPPER_FILE
from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_core import topics
from panda_core.ros.messages import any_publisher, from_vector

SLOWDOWN = 8 if EMULATED else 3
STOP_SETTINGS = {
    "state_timeout": 0.3 * SLOWDOWN,
    "heartbeat_timeout": 0.3 * SLOWDOWN,
    "switch_timeout": 6.0 * SLOWDOWN,
    "clocks_agree": False,
}
SENDER = Path(__file__).with_name("scripted_sender.py")


class BridgeProbe(ArmProbe):
    """`state`, `q` and the waits go by the mock's true state, which no fault freezes."""

    def __init__(self, graph, driver="mock", payload_mass=0.0, hand_homed=True, **bridge):
        program = bridge.pop("program", "panda_bridge.node")
        super().__init__(graph, "mock_driver/true_joint_states")
        robot = {"driver": driver, "payload_mass": payload_mass, "model": "panda.xml"}
        pace = {"real_time_factor": 1 / SLOWDOWN, "state_period": 0.005, "switch_delay": 0.02}
        self.mock = graph.start(
            "panda_bridge.virtual.mock",
            "--params-file",
            GRIPPER_FILE,
            hand_homed=hand_homed,
            **robot,
            **pace,
        )
        self._parameters = {
            "bridge": (
                program,
                STOP_SETTINGS | {"command_timeout": 0.3} | robot | bridge,
            ),
            "guard": ("panda_bridge.guard", STOP_SETTINGS | {"driver": driver}),
            "sender": (SENDER, {"payload_mass": payload_mass}),
        }
        self.processes = {}
        self.ensure("bridge", "guard")

    def ensure(self, *parts):
        """Start those that do not run."""
        for part in parts:
            if part not in self.processes or self.processes[part].popen.poll() is not None:
                program, parameters = self._parameters[part]
                self.processes[part] = self.graph.start(program, **parameters)

    def report(self, condition=lambda report: True):
        return self.graph.diagnostics("bridge_node", condition)

    def wait_until_ready(self):
        self.report(
            lambda report: (
                report["guard_ready"] == "True"
                and report["phase"] == "holding"
                and report["message"].startswith(("torque disabled", "stopped: "))
            )
        )

    def wait_for_commands(self):
        """Until the bridge must have had one that was sent after this call."""
        self.next_message(Float64MultiArray, topics.TORQUES)
        self.wait(0.04)

    def enable(self, enabled=True):
        return self.graph.call(SetBool, "panda/enable_torque", SetBool.Request(data=enabled))

    def recover(self):
        return self.graph.call(Trigger, "panda/recover")

    def script(self, **parameters):
        """Change what scripted_sender.py sends."""
        for name, value in parameters.items():
            assert self.graph.set_parameter("scripted_sender", name, value).successful

    def cause_fault(self, fault):
        assert self.graph.set_parameter("mock_driver", "fault", fault).successful

    def start_turning(self):
        """A trajectory that outlasts any stop, and takes little time to check."""
        q = self.q
        sent = self.send(trajectory(point(5, q - np.copysign(2.5, q[0]) * JOINT1, velocities=())))
        self.wait_until_moving()
        return sent

    def assert_held_at_rest(self):
        self.graph.wait_for(lambda: np.abs(self.state().velocity[:7]).max() < 0.02)
        report = self.graph.diagnostics(
            "mock_driver", lambda report: report["controller"] == HOLDING_CONTROLLER
        )
        assert report["error_flag"] == "False"
        self.wait_until_still(0.05)

    def next_message(self, kind, topic):
        messages = []
        listener = self.graph.node.create_subscription(
            kind, topic, messages.append, any_publisher()
        )
        self.graph.wait_for(lambda: messages)
        self.graph.node.destroy_subscription(listener)
        return messages[0]

    def public_state(self):
        return self.next_message(JointState, "panda/joint_states")


def cube_in_scene(graph):
    arrays = graph.listen(MarkerArray, "panda/scene", 1)
    (cube,) = (each for each in graph.wait_for(lambda: arrays)[-1].markers if each.ns == "cube")
    return from_vector(cube.pose.position)
