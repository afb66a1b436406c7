"""Each stop, in mid-motion and over real DDS, ends with the arm held and at rest."""

import signal

import numpy as np
import pytest
from arm_probe import point, trajectory
from bridge_probe import BridgeProbe

from panda_core.robot import POSITION_UPPER, READY

BOX_TOP = 0.53


@pytest.fixture(scope="module")
def running(module_graph):
    return BridgeProbe(module_graph, box_upper=[0.9, 0.9, BOX_TOP], velocity_share=0.4)


def take_the_arm(arm, start=READY):
    arm.ensure("bridge", "guard", "sender")
    arm.script(speed=0.0, length=8)
    arm.wait_until_ready()  # Also for DDS to forget a killed sender.
    if (way := np.abs(arm.q - start).max()) > 0.3 or abs(arm.q[3] - start[3]) > 0.02:
        assert arm.send(trajectory(point(0.4 + way, start))).end()[1].error_code == 0
        arm.wait_until_still()
    reply = arm.enable()
    assert reply.success, reply.message


def set_moving(arm):
    take_the_arm(arm)
    arm.script(joint=0, speed=0.25 if arm.q[0] < 0 else -0.25)
    arm.wait_until_moving(0.15)


def assert_stopped(arm, cause, fault=""):
    arm.assert_held_at_rest(fault)
    report = arm.report(lambda report: report["phase"] == "holding")
    assert cause in report["stop_cause"]


def test_a_bad_message(running):
    efforts = running.efforts()
    set_moving(running)
    running.script(length=7)
    assert_stopped(running, "7 values")
    running.script(length=8)
    running.wait(0.1)
    assert_stopped(running, "7 values")  # Good commands alone do not start it again.
    assert {len(message.data) for message in efforts} == {7}
    assert np.abs(efforts[0].data).max() == np.abs(efforts[-1].data).max() == 0
    running.graph.node.destroy_subscription(list(running.graph.node.subscriptions)[-1])


def test_disabling(running):
    set_moving(running)
    assert running.enable(False).success
    assert_stopped(running, "disabled")


def test_a_joint_near_its_velocity_limit(running):
    take_the_arm(running)
    running.script(joint=6, speed=3.0)
    assert_stopped(running, "panda_joint7 is near its velocity limit")


def test_a_joint_near_its_position_limit(running):
    take_the_arm(running, np.r_[READY[:6], 2.6])
    running.script(joint=6, speed=0.6)
    assert_stopped(running, "panda_joint7 is within stopping distance")
    assert max(state.position[6] for state in running.states) < POSITION_UPPER[6]


def test_the_tcp_leaving_its_box(running):
    take_the_arm(running)
    running.script(joint=3, speed=0.3)
    assert_stopped(running, "leaving its box, at z")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("silent", "no state"), ("frozen", "frozen"), ("user_stop", "user stop"), ("reflex", "")],
)
def test_a_fault_and_its_recovery(running, fault, cause):
    set_moving(running)
    running.cause_fault(fault)
    report = running.report(lambda report: report["phase"] == "holding")
    assert report["stop_cause"] and cause in report["stop_cause"]
    running.assert_held_at_rest(fault)
    assert not running.enable().success and not running.send(trajectory(point(1, READY))).accepted

    before = running.q
    reply = running.recover()
    assert reply.success, reply.message
    running.assert_held_at_rest()
    np.testing.assert_allclose(running.q, before, atol=0.01)
    assert running.report()["phase"] == "holding"


@pytest.mark.parametrize(
    "how", [signal.SIGSTOP, signal.SIGKILL, signal.SIGINT], ids=lambda s: s.name
)
@pytest.mark.parametrize(
    ("part", "cause"), [("sender", "no fresh command"), ("guard", "guard"), ("bridge", "")]
)
def test_a_process_that_stops_or_dies(running, part, cause, how):
    set_moving(running)
    process = running.processes[part]
    if how == signal.SIGSTOP:
        process.popen.send_signal(how)
    else:
        assert process.stop(how) == (0 if how == signal.SIGINT else -how)
    running.assert_held_at_rest()
    assert "Traceback" not in process.log
    if how == signal.SIGSTOP:
        before = running.q
        process.popen.send_signal(signal.SIGCONT)
        running.wait(0.2)
        np.testing.assert_allclose(running.q, before, atol=1e-3)
    if part != "bridge" or how == signal.SIGSTOP:
        assert_stopped(running, cause)
