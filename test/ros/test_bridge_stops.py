"""Stops that need real processes: each, in mid-motion, ends with the arm held and at rest."""

import signal

import numpy as np
import pytest
from arm_probe import point, trajectory
from bridge_probe import BridgeProbe
from controller_manager_msgs.srv import SwitchController
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from panda_bridge.driver.profiles import EFFORT_CONTROLLER, SWITCH_SERVICE, load_profile
from panda_bridge.virtual.mock.robot import OTHER_CONTROLLER
from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_core import topics
from panda_core.robot import READY

PAYLOAD = 2.0 if load_profile("mock").set_load.interface() else 0.0


@pytest.fixture(scope="module")
def running(module_graph):
    return BridgeProbe(module_graph, payload_mass=PAYLOAD, gravity_compensation=True)


@pytest.fixture
def arm(running):
    running.ensure("bridge", "guard", "sender")
    running.script(speed=0.0, length=8, says_gravity=True)
    running.wait_until_ready()
    return running


def set_moving(arm):
    arm.wait_for_commands()
    reply = arm.enable()
    assert reply.success, reply.message
    arm.script(speed=0.25 if arm.q[0] < 0 else -0.25)
    arm.wait_until_moving(0.15)


def assert_stopped(arm, cause):
    arm.assert_held_at_rest()
    assert cause in arm.report(lambda report: report["phase"] == "holding")["stop_cause"]


def end(arm, part, how):
    process = arm.processes[part]
    assert process.stop(how) == (-how if how == signal.SIGKILL else 0)
    assert "Traceback" not in process.log


def guards_stops(arm):
    return int(arm.graph.diagnostics("bridge_guard")["stops"])


def test_the_mock_aborts_as_a_driver_does_on_a_recovery_under_the_user_stop(graph):
    """It comes first, while the module's own nodes do not run yet."""
    mock = graph.start(
        "panda_bridge.virtual.mock", real_time_factor=0.05, state_period=0.02, fault="reflex"
    )
    recovery = graph.node.create_client(Trigger, "mock_driver/error_recovery")
    graph.wait_for(recovery.service_is_ready)
    assert graph.set_parameter("mock_driver", "fault", "user_stop").successful
    recovery.call_async(Trigger.Request())
    assert mock.wait() == 128 + signal.SIGABRT and "would have aborted" in mock.log


@pytest.mark.skipif(not PAYLOAD, reason="this ROS 2 has no franka_msgs")
def test_a_payload_reaches_the_robot(arm):
    arm.assert_held_at_rest()
    np.testing.assert_allclose(arm.q, READY, atol=1e-3)  # Unknown, it would sag by 15 mrad.


def test_gravity_is_added_to_a_command_that_does_not_say_that_it_has_it(arm):
    arm.script(says_gravity=False)
    arm.wait_for_commands()
    assert "gravity is in it twice" in arm.enable().message


def test_a_bad_message(arm):
    efforts = arm.graph.listen(Float64MultiArray, f"{EFFORT_CONTROLLER}/commands")
    listener = list(arm.graph.node.subscriptions)[-1]
    set_moving(arm)
    arm.script(length=7)
    assert_stopped(arm, "7 values")
    assert {len(message.data) for message in efforts} == {7}
    assert np.abs(efforts[0].data).max() == np.abs(efforts[-1].data).max() == 0
    arm.graph.node.destroy_subscription(listener)


def test_a_second_sender(arm):
    set_moving(arm)
    second = arm.graph.node.create_publisher(Float64MultiArray, topics.TORQUES, 1)
    assert_stopped(arm, "probe and")
    assert "scripted_sender publish on" in arm.enable().message
    arm.graph.node.destroy_publisher(second)


def test_a_user_stop_and_its_recovery(arm):
    set_moving(arm)
    arm.cause_fault("user_stop")
    arm.report(lambda report: "user stop" in report["stop_cause"])
    arm.script(speed=0.0)
    assert "release it first" in arm.recover().message
    arm.cause_fault("none")
    before = arm.q
    assert "panda/recover" in arm.enable().message
    assert not arm.send(trajectory(point(1, before))).accepted
    mock = arm.graph.diagnostics("mock_driver")
    assert (mock["controller"], mock["error_flag"]) == ("", "True")

    reply = arm.recover()
    assert reply.success, reply.message
    arm.assert_held_at_rest()
    np.testing.assert_allclose(arm.q, before, atol=2e-3)
    assert arm.report()["message"] == "torque disabled"


def test_a_bridge_that_is_held_up(arm):
    set_moving(arm)
    bridge = arm.processes["bridge"].popen
    bridge.send_signal(signal.SIGSTOP)
    arm.assert_held_at_rest()
    before = arm.q
    bridge.send_signal(signal.SIGCONT)
    assert_stopped(arm, "the bridge was held up")
    np.testing.assert_allclose(arm.q, before, atol=2e-3)


def test_a_bridge_that_is_ended_stops_the_arm_itself(arm):
    set_moving(arm)
    end(arm, "bridge", signal.SIGINT)
    assert "stopping the arm: the bridge is shutting down" in arm.processes["bridge"].log
    arm.assert_held_at_rest()


@pytest.mark.parametrize("occupy", [set_moving, BridgeProbe.start_turning], ids=["torque", "goal"])
def test_the_guard_stops_the_arm_of_a_killed_bridge(arm, occupy):
    before, start = guards_stops(arm), arm.q
    occupy(arm)
    end(arm, "bridge", signal.SIGKILL)
    arm.assert_held_at_rest()
    assert abs(arm.q - start)[0] < 1.5 and guards_stops(arm) == before + 1


def test_the_guard_ends_another_controller_that_has_the_arm(arm):
    switch = SwitchController.Request(
        activate_controllers=[OTHER_CONTROLLER], deactivate_controllers=[HOLDING_CONTROLLER]
    )
    assert arm.graph.call(SwitchController, SWITCH_SERVICE, switch).ok
    arm.wait_until_moving()
    end(arm, "bridge", signal.SIGKILL)
    arm.assert_held_at_rest()
    arm.graph.diagnostics("bridge_guard", lambda report: report["message"].startswith("stopped: "))


def test_a_killed_guard(arm):
    set_moving(arm)
    end(arm, "guard", signal.SIGKILL)
    assert_stopped(arm, "the guard is gone")


def test_without_a_guard_a_restarted_bridge_stops_the_trajectory_that_the_driver_still_has(arm):
    set_moving(arm)
    end(arm, "guard", signal.SIGINT)  # It stays until the bridge has stopped the arm.
    assert_stopped(arm, "the guard is gone")
    q = arm.q
    swings = (point(2 * n, q + 0.3 * (n % 2) * np.eye(7)[6]) for n in range(1, 21))
    assert arm.send(trajectory(*swings)).accepted
    arm.wait_until_moving(0.1)
    end(arm, "bridge", signal.SIGKILL)
    arm.ensure("bridge")
    arm.report(lambda report: report["message"] == "torque disabled")
    before = arm.q
    arm.wait(0.5)  # Longer than the trajectory lingers at a turning point.
    np.testing.assert_allclose(arm.q, before, atol=3e-3)


def test_a_killed_sender(arm):
    """It comes last, since DDS takes long to forget a killed publisher."""
    set_moving(arm)
    end(arm, "sender", signal.SIGKILL)
    assert_stopped(arm, "no fresh command")
