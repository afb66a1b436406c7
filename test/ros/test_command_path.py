"""The rules of the command path, as far as DDS or a dead process can break them."""

import signal

import numpy as np
import pytest
from arm_probe import EMULATED, ArmProbe
from command_machine import SimulatorMachine, check, turned
from geometry_msgs.msg import PoseStamped, WrenchStamped
from std_msgs.msg import String

from panda_control import ExecutionError, Panda, pose_at
from panda_core.ros.messages import to_pose, to_wrench


@pytest.fixture(scope="module")
def probe(module_graph):
    return ArmProbe.simulated(module_graph, model="panda.xml")


@pytest.fixture(scope="module")
def clients(probe):
    """Joining the graph is slow under emulation, so the tests share theirs."""
    shared = [Panda(probe.graph.namespace, timeout=120) for _ in range(3)]
    yield shared
    for arm in shared:
        arm.close()


@pytest.fixture
def arm(clients):
    clients[0].stop()
    clients[0].world.reset()
    return clients[0]


def law(probe, name):
    return probe.graph.diagnostics("controller_node", lambda report: report["law"] == name)


def test_two_clients_in_many_threads_keep_the_rules(probe, clients):
    class OverDds(SimulatorMachine):
        gated = False

        def __init__(self):
            self._unused = clients.copy()
            super().__init__()

        def connect(self):
            return (
                self._unused.pop(0) if self._unused else Panda(probe.graph.namespace, timeout=120)
            )

        def truth(self):
            return np.array([self.clock.q, self.clock.dq])

        def teardown(self):
            self.calm()
            clients[1:] = self.arms

    check(OverDds, examples=3 if EMULATED else 8, steps=6)


def test_a_killed_clients_force_ends_and_that_of_a_plain_topic_lasts(probe, arm):
    graph, home = probe.graph, arm.pose[:3, 3]
    script = graph.script("""
        import time
        from panda_control import Panda
        arm = Panda(timeout=120)
        arm.set_target(arm.pose, wrench=[0, 5, 0, 0, 0, 0])
        print("pushing", flush=True)
        time.sleep(1e6)
    """)
    graph.wait_for(lambda: "pushing" in script.log)
    script.stop(signal.SIGKILL)
    graph.wait_for(lambda: "fallen silent" in probe.controller.log)
    law(probe, "cartesian_impedance")

    arm.set_target(pose_at(*home), [0, 0, 0, 30, 30, 30])
    poses = graph.publisher(PoseStamped, "panda/target_pose")
    wrenches = graph.publisher(WrenchStamped, "panda/target_wrench")

    def is_lifted_by(height):
        return abs(arm.pose[2, 3] - home[2] - height) < 0.002

    # It arrives only if it has the usual stiffness, and not the client's.
    above = PoseStamped(pose=to_pose(home + np.array([0, 0, 0.02]), (0, 1, 0, 0)))
    graph.wait_for(lambda: poses.publish(above) or is_lifted_by(0.02))
    push = WrenchStamped(wrench=to_wrench(np.array([0, 0, 12.0, 0, 0, 0])))
    graph.wait_for(lambda: wrenches.publish(push) or is_lifted_by(0.04))
    arm.stop()
    arm.wait(0.6)
    assert is_lifted_by(0.04)
    arm.set_target(pose_at(*home))
    graph.wait_for(lambda: is_lifted_by(0))


def test_a_stop_ends_floating_and_the_payload_is_the_arms(probe, arm, clients):
    other = clients[1]
    other.set_payload(0.5)
    assert arm._backend.contact_settings().payload_mass == 0.5
    arm.world.reset()
    assert other._backend.contact_settings().payload_mass == 0
    other.set_mode("floating")
    arm.stop()
    assert arm._backend._connection.parameters("controller_node", "mode") == ["tracking"]
    law(probe, "tracking")


def test_other_text_on_the_clients_topic_is_refused(probe, arm):
    commands = probe.graph.publisher(String, "controller_node/commands")
    nonsense = String(data='{"kind": "Target", "pose": "AAAA"}')
    probe.graph.wait_for(lambda: commands.publish(nonsense) or "no command" in probe.controller.log)
    arm.move_to_joints(turned(0.02))


def test_a_motion_ends_when_its_controller_has_died(probe):
    """It comes last, since DDS takes long to forget a killed node."""
    with Panda(probe.graph.namespace, timeout=40 if EMULATED else 8) as arm:
        motion = arm.move_to_joints(turned(2.5), speed=0.01, wait=False)
        probe.controller.stop(signal.SIGKILL)
        probe.graph.wait_for(lambda: motion.done)
        with pytest.raises(ExecutionError, match="no answer"):
            motion.wait()
