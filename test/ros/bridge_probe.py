"""A test's hold on the stand-in, the bridge and the guard.

The stand-in runs slowly, and every limit on the wall clock is stretched to match.
"""

import os
from pathlib import Path

from arm_probe import PERIOD, ArmProbe
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool, Trigger
from visualization_msgs.msg import MarkerArray

from panda_bridge.profiles import EFFORT_CONTROLLER, GRIPPER_FILE, HOLDING_CONTROLLER
from panda_core.ros.messages import from_vector

SLOWDOWN = 20 if "PANDA_MUJOCO_EMULATED" in os.environ else 4
STOP_SETTINGS = {
    "state_timeout": 0.15 * SLOWDOWN,
    "heartbeat_timeout": 0.15 * SLOWDOWN,
    "switch_timeout": 3.0 * SLOWDOWN,
    "clocks_agree": False,
}
SENDER = Path(__file__).with_name("scripted_sender.py")


class BridgeProbe(ArmProbe):
    """`state`, `q` and the waits go by the stand-in's true state, which no fault freezes."""

    def __init__(self, graph, driver="mock", model="", payload_mass=0.0, **bridge):
        super().__init__(graph, "mock_driver/true_joint_states")
        robot = {"driver": driver, "payload_mass": payload_mass} | (
            {"model": model} if model else {}
        )
        pace = {"real_time_factor": 1 / SLOWDOWN, "state_period": PERIOD, "switch_delay": 0.04}
        self.mock = graph.start("panda_bridge.mock", "--params-file", GRIPPER_FILE, **robot, **pace)
        self._parameters = {
            "bridge": (
                "panda_bridge.node",
                STOP_SETTINGS | {"command_timeout": 0.1} | robot | bridge,
            ),
            "guard": ("panda_bridge.guard", STOP_SETTINGS | {"driver": driver}),
            "sender": (SENDER, {}),
        }
        self.processes, self._senders = {}, 0
        self.ensure("bridge", "guard")

    def ensure(self, *parts):
        """Start those that do not run."""
        for part in parts:
            if part not in self.processes or self.processes[part].popen.poll() is not None:
                program, parameters = self._parameters[part]
                if part == "sender":  # A request must not go to a killed one's service.
                    self._senders += 1
                naming = ["-r", f"__node:=sender{self._senders}"] if part == "sender" else []
                self.processes[part] = self.graph.start(program, *naming, **parameters)

    def report(self, condition=lambda report: True):
        return self.graph.diagnostics("bridge_node", condition)

    def wait_until_ready(self):
        settled = "torque disabled", "stopped: "
        self.report(lambda r: r["guard_ready"] == "True" and r["message"].startswith(settled))

    def enable(self, enabled=True):
        return self.graph.call(SetBool, "panda/enable_torque", SetBool.Request(data=enabled))

    def recover(self):
        return self.graph.call(Trigger, "panda/recover")

    def script(self, **parameters):
        """Change what scripted_sender.py sends."""
        for name, value in parameters.items():
            assert self.graph.set_parameter(f"sender{self._senders}", name, value).successful

    def cause_fault(self, fault):
        assert self.graph.set_parameter("mock_driver", "fault", fault).successful

    def assert_held_at_rest(self, fault=""):
        report = self.graph.diagnostics(
            "mock_driver", lambda r: r["controller"] == HOLDING_CONTROLLER
        )
        self.wait_until_still()
        assert report["fault"] == fault

    def efforts(self):
        return self.graph.listen(Float64MultiArray, f"{EFFORT_CONTROLLER}/commands")

    def public_state(self):
        states = []
        listener = self.graph.node.create_subscription(
            JointState, "panda/joint_states", states.append, 1
        )
        self.graph.wait_for(lambda: states)
        self.graph.node.destroy_subscription(listener)
        return states[0]


def cube_in_scene(graph):
    arrays = graph.listen(MarkerArray, "panda/scene", 1)
    (cube,) = (each for each in graph.wait_for(lambda: arrays)[-1].markers if each.ns == "cube")
    return from_vector(cube.pose.position)
