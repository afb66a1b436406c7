"""Each stop, in mid-motion, ends with the arm held and at rest."""

import numpy as np
import pytest

from panda_bridge.driver.interface import REJECTED
from panda_control.commands import Tolerances
from panda_control.hardware.requests import Request
from panda_control.outcomes import Code, Outcome, Ticket
from panda_control.safety.torque_stop import Phase
from panda_control.trajectory import Trajectory, at_rest
from panda_core.errors import CommandError
from panda_core.robot import PANDA, READY

JOINT1, JOINT7 = np.eye(7)[[0, 6]]


def assert_stopped(arm, cause):
    arm.until(lambda: arm.phase is Phase.HOLDING)
    arm.assert_held_at_rest()
    assert cause in arm.bridge.stop_cause and arm.phase is Phase.HOLDING
    assert not arm.bridge.fault()


def swing(arm):
    """Start a long trajectory, and wait until it is at speed."""
    motion = arm.move(2 * JOINT1, seconds=3)
    arm.until(lambda: arm.speed > 0.6)
    return motion


def assert_braked_smoothly(arm):
    first, start = len(arm.path), arm.q
    arm.until(lambda: not arm.bridge.obstacle())
    arm.assert_held_at_rest()
    assert 0.01 < (arm.q - start)[0] < 0.15
    # A dead stop, which is what the driver's cancel gives, takes 15 N·m or more.
    assert max(abs(state[2, 0]) for state in arm.path[first:]) < 10
    speeds = [state[1, 0] for state in arm.path[first:]]
    assert np.abs(np.diff(speeds)).max() < 0.001 * PANDA.acceleration[0]


def test_a_bad_command(arm):
    arm.set_moving()
    with pytest.raises(CommandError):
        arm.loop.on_command([0.0] * 7)
    assert_stopped(arm, "7 values")  # Good commands alone do not start it again.
    assert arm.log.stops == [arm.bridge.stop_cause]


def test_an_unreadable_state(arm):
    arm.set_moving()
    arm.loop.refuse_state("it lacks panda_joint1")
    assert "Check the parameter driver" in arm.bridge.obstacle()
    assert_stopped(arm, "lacks panda_joint1")


def test_two_senders(arm):
    arm.set_moving()
    arm.bridge.on_senders("a and b publish at once")
    assert_stopped(arm, "a and b")
    assert arm.enable() == "a and b publish at once"
    arm.bridge.on_senders("")
    assert arm.enable() == ""


def test_disabling_is_no_error(arm):
    arm.set_moving()
    assert arm.answer(arm.bridge.disable()) == ""
    assert_stopped(arm, "disabled")
    assert arm.bridge.error() == "" and not arm.log.stops


def test_a_joint_near_its_velocity_limit(arm):
    arm.set_moving(joint=6, speed=3.0)
    assert_stopped(arm, "panda_joint7 is near its velocity limit")


def test_a_joint_near_its_position_limit(arm):
    arm.outcome(arm.move((2.6 - READY[6]) * JOINT7, seconds=1.6))
    arm.set_moving(joint=6, speed=0.6)
    assert_stopped(arm, "panda_joint7 is within stopping distance")
    assert max(state[0, 6] for state in arm.path) < PANDA.upper[6]


def test_the_tcp_leaving_its_box(rehearse):
    arm = rehearse(box_upper=(0.9, 0.9, 0.53))
    with pytest.raises(CommandError, match="outside its box"):
        arm.move(0.3 * np.eye(7)[3])
    arm.set_moving(joint=3)
    assert_stopped(arm, "leaving its box, at z")


@pytest.mark.parametrize(
    ("part", "cause"),
    [("sender", "no fresh command"), ("guard", "the guard is gone"), ("bridge", "held up")],
)
def test_a_part_that_is_held_up(arm, part, cause):
    arm.set_moving()
    arm.running.remove(part)
    arm.assert_held_at_rest()
    arm.running.add(part)
    assert_stopped(arm, cause)
    arm.speeds[:] = 0
    assert arm.enable() == ""


@pytest.mark.parametrize("late", [0.06, 0.2, 0.3, 0.4])
def test_the_guards_switch_is_no_fault_to_a_bridge_that_was_late(rehearse, late):
    arm = rehearse(mock={"switch_delay": 0.2})
    arm.set_moving()
    arm.running.remove("bridge")
    arm.run(late)
    arm.running.add("bridge")
    arm.run(0.7)  # The arm coasts until the switch is over.
    assert_stopped(arm, "held up")


def test_enabling_needs_the_guard_and_no_trajectory(arm):
    motion = swing(arm)
    assert "trajectory is running" in arm.enable()
    motion.cancel()
    arm.assert_held_at_rest()
    arm.running.remove("guard")
    arm.run(0.06)
    assert "guard is not ready" in arm.enable()
    arm.running.add("guard")
    arm.run(0.01)
    assert arm.enable() == ""
    with pytest.raises(CommandError, match="torque is enabled"):
        arm.move(0.1 * JOINT1)


def test_under_torque_a_goal_is_the_senders_and_ends_with_a_stop(arm):
    arm.sender.is_connected = True
    assert arm.enable() == ""
    first = arm.move(0.1 * JOINT1)
    arm.bridge.forwarder.stop("stop")
    assert arm.sender.cancelled == [first.forwarded] and arm.phase is Phase.ENABLED
    second = arm.move(0.1 * JOINT1)
    arm.running.remove("sender")
    assert "the arm was stopped: no fresh command" in arm.outcome(second).reason
    assert not arm.executions


def test_enabling_waits_for_an_arm_that_still_sways(arm):
    arm.outcome(arm.move(0.05 * JOINT1, seconds=0.2))
    arm.robot.simulator.data.qvel[0] = 0.1
    arm.robot.simulator.refresh()
    arm.run(0.002)
    assert arm.enable() == ""


def test_a_driver_that_refuses_the_switch_keeps_the_arm(arm, monkeypatch):
    switch = arm.robot.switch
    monkeypatch.setattr(
        arm.robot, "switch", lambda *asked: Request(False) if asked[2] else switch(*asked)
    )
    assert "did not start panda_effort_controller" in arm.enable()
    assert_stopped(arm, "did not start")


@pytest.mark.parametrize("occupy", [swing, lambda arm: arm.set_moving()], ids=["goal", "torque"])
def test_a_shutdown(arm, occupy):
    occupy(arm)
    arm.running.remove("guard")
    arm.bridge.end()
    with pytest.raises(CommandError, match="shutting down"):
        arm.move(0.1 * JOINT1)
    arm.until(lambda: arm.bridge.has_ended)
    arm.running.remove("bridge")
    arm.assert_held_at_rest()
    assert arm.q[0] < 0.5


def test_a_cancel_brakes(arm):
    motion = swing(arm)
    motion.cancel()
    assert motion.outcome.reason == "it was cancelled"
    assert_braked_smoothly(arm)


def test_a_stream_of_stops_brakes_as_soon_as_one(arm):
    swing(arm)
    start = arm.q
    for _ in range(200):
        arm.bridge.forwarder.stop("stop")
        arm.run(0.002)
    assert arm.speed < 0.02 and (arm.q - start)[0] < 0.06


def test_a_stop_reaches_a_trajectory_that_has_yet_to_move(arm):
    arm.move(np.zeros(7), JOINT1, seconds=1)
    arm.run(0.1)
    arm.bridge.forwarder.stop("stop")
    arm.assert_stays(1.5)


@pytest.mark.parametrize("waited", [0.0, 1.0])
def test_a_stop_reaches_a_trajectory_that_the_bridge_never_sent(arm, waited):
    points = np.array([at_rest(arm.q), at_rest(arm.q + 2 * JOINT1)])
    arm.robot.follow(Trajectory(np.array([0.0, 3.0]), points), arm.robot.time, Tolerances())
    arm.run(waited)
    start = arm.q
    arm.bridge.forwarder.stop("stop")
    arm.assert_held_at_rest()
    assert (arm.q - start)[0] < 0.15


def test_a_restarted_bridge_stops_the_trajectory_of_the_last(arm):
    arm.running.remove("guard")
    swing(arm)
    arm.start_bridge(wait=False)
    assert_braked_smoothly(arm)


def test_the_guard_stops_the_trajectory_of_a_dead_bridge(arm):
    swing(arm)
    arm.running.remove("bridge")
    arm.until(lambda: arm.guard.tripped, 0.26)
    assert_braked_smoothly(arm)


def test_the_guard_stops_a_trajectory_that_has_yet_to_move(arm):
    arm.move(np.zeros(7), JOINT1, seconds=1)
    arm.running.remove("bridge")
    arm.assert_stays(1.5)


@pytest.mark.parametrize(("late", "code"), [(0.2, Code.SUCCESSFUL), (0.4, Code.INTERRUPTED)])
def test_a_trajectory_outlasts_a_bridge_that_is_only_late(arm, late, code):
    motion = arm.move(0.5 * JOINT1)
    arm.running.remove("bridge")
    arm.run(late)
    arm.running.add("bridge")
    assert arm.outcome(motion).code is code
    arm.assert_held_at_rest()
    assert arm.enable() == ""


def test_a_new_goal_replaces_the_old_in_mid_motion(arm):
    first = swing(arm)
    target = arm.q + 0.3 * JOINT1
    second = arm.move(0.3 * JOINT1)
    assert "newer" in first.outcome.reason
    first.cancel()
    assert arm.outcome(second).code is Code.SUCCESSFUL
    np.testing.assert_allclose(arm.q, target, atol=3e-3)


def test_the_old_goal_is_stopped_if_the_driver_rejects_the_new(arm, monkeypatch):
    swing(arm)
    with monkeypatch.context() as patch:
        patch.setattr(arm.driver, "follow", lambda goal: Ticket(REJECTED))
        second = arm.move(0.3 * JOINT1)
    assert arm.outcome(second) is REJECTED
    assert_braked_smoothly(arm)


def test_a_driver_that_rejects_the_braking_is_made_to_cancel(arm, monkeypatch):
    swing(arm)
    monkeypatch.setattr(arm.driver, "follow", lambda goal: Ticket(REJECTED))
    start = arm.q
    arm.bridge.forwarder.stop("stop")
    arm.assert_held_at_rest()
    assert (arm.q - start)[0] < 0.05


def test_a_goal_is_refused_if_the_arm_moved_on_during_its_check(arm):
    swing(arm)
    checked = arm.check(0.1 * JOINT1)
    arm.run(0.3)
    with pytest.raises(CommandError, match="moved on"):
        arm.bridge.forwarder.begin(checked)


def test_a_driver_that_ignores_tolerances_cannot_succeed_far_from_the_goal(arm):
    motion = arm.move(0.5 * JOINT1)
    arm.run(0.5)
    arm.robot.execution.outcome = Outcome(Code.SUCCESSFUL)
    arm.robot.stop()
    assert "from the last point" in arm.outcome(motion).reason
