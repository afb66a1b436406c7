"""A fault stays until a recovery, and nothing moves meanwhile."""

import numpy as np
import pytest

from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_control.hardware.modes import Mode
from panda_control.hardware.requests import Reply
from panda_control.outcomes import Code
from panda_control.safety.torque_stop import Phase
from panda_core.errors import CommandError, ParameterError
from panda_core.robot import PANDA, READY

JOINT1 = np.eye(7)[0]
CAUSES = {
    "user_stop": "user stop",
    "guiding": "guided by hand",
    "reflex": "reflex",
    "frozen": "frozen",
    "silent": "no state",
}
MOMENTS = [0.01, 0.02, 0.03, 0.04, 0.05]  # They fall differently among the polls and the modes.


def hold(arm):
    pass


def follow(arm):
    arm.move(JOINT1, seconds=2)
    arm.until(lambda: arm.speed > 0.2)


def push(arm):
    arm.set_moving()
    arm.push = 5 * JOINT1  # The torque that a switch would bring back.
    arm.run(0.01)


def cause(arm, fault, seconds):
    arm.robot.fault = fault
    arm.run(seconds)
    arm.robot.fault = ""
    arm.speeds[:] = arm.push[:] = 0


def assert_latched(arm, cause):
    arm.until(lambda: arm.bridge.fault() and arm.phase is Phase.HOLDING and not arm.robot.active)
    for refusal in arm.bridge.error(), arm.enable():
        assert cause in refusal and "panda/recover" in refusal
    with pytest.raises(CommandError, match=cause):
        arm.move(0.01 * JOINT1)
    arm.run(0.1)
    arm.assert_stays()
    assert not arm.robot.active


def assert_recovers(arm):
    before = arm.q
    assert arm.recover() == ""
    arm.assert_held_at_rest()
    np.testing.assert_allclose(arm.q, before, atol=2e-3)
    assert arm.bridge.error() == "" and arm.phase is Phase.HOLDING
    assert arm.outcome(arm.move(0.05 * JOINT1, seconds=0.3)).code is Code.SUCCESSFUL
    arm.assert_held_at_rest()
    assert arm.enable() == ""


@pytest.mark.parametrize("occupy", [hold, follow, push])
@pytest.mark.parametrize("fault", CAUSES)
def test_a_fault_is_latched_until_a_recovery(rehearse, fault, occupy):
    arm = rehearse(switch_timeout=0.5)
    occupy(arm)
    cause(arm, fault, 0.7)
    assert_latched(arm, CAUSES[fault])
    assert_recovers(arm)


@pytest.mark.parametrize("occupy", [hold, follow, push])
def test_a_user_stop_that_no_message_shows_is_latched_too(arm, occupy):
    occupy(arm)
    cause(arm, "user_stop", 0)
    assert_latched(arm, "left its controller")
    assert_recovers(arm)


@pytest.mark.parametrize("moment", MOMENTS)
def test_enabling_looks_for_a_fault_of_the_last_moment(arm, moment):
    arm.running.add("sender")
    arm.run(moment)
    cause(arm, "user_stop", 0)
    assert "left its controller" in arm.enable()


@pytest.mark.parametrize("after", [0.01, 0.03, 0.06])
def test_a_user_stop_during_the_switch_to_torque_is_latched(arm, after):
    arm.running.add("sender")
    enabling = arm.bridge.enable()
    arm.until(lambda: arm.phase is Phase.SWITCHING)
    arm.run(after)
    cause(arm, "user_stop", 0.2)
    arm.answer(enabling)
    assert_latched(arm, "user stop")
    assert_recovers(arm)


def test_a_short_silence_stops_the_arm_but_is_no_fault(arm):
    arm.set_moving()
    cause(arm, "silent", 0.07)
    arm.assert_held_at_rest()
    assert "no state" in arm.bridge.error() and not arm.bridge.fault()
    assert arm.enable() == ""


@pytest.mark.parametrize("way", [0.005, 0.03, 1.0])
def test_no_trajectory_succeeds_through_a_fault(arm, way):
    motion = arm.move(way * JOINT1)
    cause(arm, "user_stop", 0)
    assert "left its controller" in arm.outcome(motion).reason


@pytest.mark.parametrize("moment", MOMENTS)
def test_nor_does_one_that_the_driver_ends_before_the_fault_shows(arm, moment):
    arm.run(moment)
    motion = arm.move(0.002 * JOINT1, seconds=0.2)
    arm.run(0.195)
    cause(arm, "user_stop", 0)
    assert "left its controller" in arm.outcome(motion).reason


@pytest.mark.parametrize(("way", "reason"), [(0.03, "did not move"), (0.5, "path tolerance")])
def test_without_modes_a_trajectory_still_fails_with_the_arm_at_rest(rehearse, way, reason):
    arm = rehearse(not_installed=["robot_mode"])
    cause(arm, "user_stop", 0.1)
    outcome = arm.outcome(arm.move(way * JOINT1))
    assert outcome.code is not Code.SUCCESSFUL and reason in outcome.reason


@pytest.mark.parametrize(("fault", "remedy"), [("user_stop", "release it"), ("guiding", "let go")])
def test_a_recovery_that_would_abort_the_driver_is_refused(arm, fault, remedy):
    arm.robot.fault = fault
    assert remedy in arm.recover()
    arm.robot.fault = ""
    assert_latched(arm, CAUSES[fault])
    assert_recovers(arm)


def test_a_joint_past_its_limit_is_left_to_desk(arm):
    arm.robot.simulator.data.qpos[6] = PANDA.upper[6] + 0.01
    arm.robot.simulator.model.jnt_limited[:] = 0
    arm.robot.simulator.refresh()
    arm.robot.stop()
    arm.until(arm.bridge.fault)
    assert "panda_joint7 is at its limit; recover from that in Desk" in arm.recover()


def test_a_recovery_is_refused_while_the_mode_is_unknown(rehearse):
    arm = rehearse(switch_timeout=0.3)
    arm.sends_modes, arm.robot.fault = False, "user_stop"
    assert "could end the driver" in arm.recover()


def test_a_recovery_that_the_driver_fails_starts_no_controller(arm, monkeypatch):
    cause(arm, "user_stop", 0.1)
    with monkeypatch.context() as patch:
        patch.setattr(arm.robot, "recover", lambda: Reply(False, "the network timed out"))
        assert "the network timed out" in arm.recover()
    assert_latched(arm, "user stop")
    assert_recovers(arm)


@pytest.mark.parametrize("occupy", [hold, follow, push])
def test_a_recovery_without_a_fault_only_stops_the_arm(arm, occupy):
    occupy(arm)
    assert arm.recover() == ""
    arm.assert_held_at_rest()


@pytest.mark.parametrize("bridge_saw_it", [False, True])
@pytest.mark.parametrize("occupy", [hold, push])
def test_a_restarted_bridge_finds_the_fault(arm, occupy, bridge_saw_it):
    occupy(arm)
    if not bridge_saw_it:
        arm.running.remove("bridge")
    cause(arm, "user_stop", 0.3)
    arm.running.discard("bridge")
    arm.run(0.7)
    assert arm.robot.mode is Mode.IDLE and arm.robot.has_error
    arm.start_bridge()
    assert_latched(arm, "before the bridge started")
    assert_recovers(arm)


def test_a_bridge_that_starts_under_the_user_stop_waits_for_a_recovery(rehearse):
    arm = rehearse(prepare=lambda arm: setattr(arm.robot, "fault", "user_stop"))
    arm.robot.fault = ""
    assert_latched(arm, "user stop")
    assert_recovers(arm)


def test_the_bridge_starts_no_controller_before_it_has_heard_a_mode(arm):
    arm.robot.activate("")
    arm.sends_modes = False
    arm.start_bridge(wait=False)
    arm.run(0.5)
    assert "modes" in arm.bridge.obstacle() and not arm.robot.active
    arm.sends_modes = True
    arm.until(lambda: arm.robot.active == HOLDING_CONTROLLER)


@pytest.mark.parametrize("fault", ["user_stop", "reflex", "frozen"])
def test_the_guard_only_deactivates_during_a_fault(arm, fault):
    push(arm)
    arm.running.remove("bridge")
    cause(arm, fault, 0.0 if fault == "user_stop" else 0.8)
    arm.until(lambda: not arm.robot.active)
    arm.run(0.1)
    arm.assert_stays()
    assert not arm.robot.active and not arm.guard.is_stopping


def test_a_payload_reaches_the_robot_at_the_start_and_after_a_recovery(rehearse):
    arm = rehearse(mock={"payload_mass": 2.0}, payload_mass=2.0)
    for _ in range(2):
        arm.assert_held_at_rest()
        np.testing.assert_allclose(arm.q, READY, atol=1e-3)  # Unknown, it would sag by 15 mrad.
        cause(arm, "user_stop", 0.1)
        arm.until(lambda: not arm.robot.active)
        arm.robot.believe_load(0, (0, 0, 0))
        assert arm.recover() == ""
    with pytest.raises(ParameterError, match="payload_mass needs franka_msgs/srv/SetLoad"):
        rehearse(not_installed=["set_load"], payload_mass=2.0)


@pytest.mark.parametrize("activity", [hold, follow, push])
@pytest.mark.parametrize("fault", ["user_stop", "reflex"])
def test_a_driver_that_falls_silent_at_a_fault_is_recovered(rehearse, tmp_path, activity, fault):
    (profile := tmp_path / "silent.yaml").write_text("like: mock\nsilent_after_faults: true")
    arm = rehearse(mock={"driver": str(profile)}, switch_timeout=0.5)
    activity(arm)
    motion, arm.robot.fault = arm.bridge.forwarder.running, fault
    arm.speeds[:] = arm.push[:] = 0
    assert_latched(arm, "after a user stop or a reflex")
    assert not motion or "after a user stop" in motion.outcome.reason
    if fault == "user_stop":
        assert "as it does under a user stop" in arm.recover()
    arm.robot.fault = ""
    assert_recovers(arm)
