"""`arm.control` in this process and behind the bridge, and what a law may do."""

import itertools
import math
import threading

import numpy as np
import pytest
from rig import Rig

from panda_control import CommandError, ExecutionError, Panda, PandaError, ParameterError, pose_at
from panda_control.commands import Torques
from panda_control.controller.dispatcher import Dispatcher
from panda_control.settings import ControllerSettings
from panda_core.robot import READY

PUSH = np.array([80.0, 0, 0, 0, 0, 0, 0])


def spring(goal):
    return lambda state: state.mass_matrix @ (100 * (goal - state.q) - 20 * state.dq)


def assert_held(arm):
    assert np.abs(arm.dq).max() < 0.01
    q = arm.q
    arm.wait(0.3)
    np.testing.assert_allclose(arm.q, q, atol=1e-3)
    arm.move_to_joints(q + 0.02 * np.sign(READY - q))


@pytest.fixture
def arm():
    with Panda.simulated() as arm:
        yield arm


def test_a_law_sees_each_state_once_and_its_torques_act_on_top_of_gravity(arm):
    states, extra = [], np.array([0.9, -0.9, 0.5, 0.5, 0.05, -0.05, 0.02])
    arm.control(lambda state: states.append(state) or extra, duration=0.05)
    np.testing.assert_allclose(np.diff([state.time for state in states]), [0.001] * 49)
    for before, after in itertools.pairwise(states):
        np.testing.assert_allclose(after.tau, before.gravity + extra, atol=1e-9)
    first, second = states[:2]  # Newton's law, while the speed is too low for any drag.
    np.testing.assert_allclose(first.mass_matrix @ (second.dq - first.dq) / 0.001, extra, atol=0.01)
    assert_held(arm)


def test_moves_grasps_targets_and_laws_alternate_and_runs_repeat():
    def run():
        with Panda.simulated() as arm, arm.log() as log:
            arm.control(spring(READY + 0.1), 0.8)
            np.testing.assert_allclose(arm.q, READY + 0.1, atol=0.01)
            arm.set_target(pose_at(0.4, 0, 0.4))
            arm.wait(0.1)
            motion = arm.control(spring(arm.q), wait=False)
            arm.grasp(allow_empty=True)
            assert arm.width < 1e-3 and not motion.done
            motion.cancel()
            arm.move_to_joints(READY)
            arm.control(lambda state: None)
        return log.q

    np.testing.assert_array_equal(run(), run())


def test_a_law_can_work_the_hand_and_read_the_arm(arm):
    hold, grasps = spring(arm.q), []

    def law(state):
        assert (arm.time, arm.state.time) == (state.time, state.time)
        np.testing.assert_array_equal(arm.pose, state.pose)
        np.testing.assert_array_equal(arm.wrench, state.wrench)
        if not grasps:
            np.testing.assert_allclose(arm.ik(state.pose), state.q, atol=1e-6)
            grasps.append(arm.grasp(allow_empty=True, wait=False))
        return None if grasps[0].done else hold(state)

    arm.control(law)
    assert grasps[0].wait() < 1e-3 and arm.width < 1e-3


@pytest.mark.parametrize(
    "call",
    [
        lambda arm: arm.wait(1),
        lambda arm: arm.move_to_joints(READY),
        lambda arm: arm.control(spring(READY)),
        lambda arm: arm.grasp(),
        lambda arm: [arm.grasp(wait=False), arm.open(wait=False)],
        lambda arm: arm.world.reset(),
        lambda arm: arm.close(),
    ],
)
def test_a_law_may_not_wait(arm, call):
    with pytest.raises(PandaError, match="inside a control law"):
        arm.control(lambda state: call(arm))
    assert_held(arm)


@pytest.mark.parametrize("error", [ValueError("mine"), StopIteration(), KeyboardInterrupt()])
def test_the_users_exception_comes_out_unchanged_and_the_arm_is_held(arm, error):
    def law(state):
        if state.dq[0] > 0.5:
            raise error
        return PUSH / 20

    with pytest.raises(type(error)) as raised:
        arm.control(law)
    assert raised.value is error and raised.traceback[-1].name == "law"
    assert_held(arm)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([0, 0, math.nan, 0, 0, 0, 0], "nan for joint 3"),
        (np.full(7, math.inf), "inf for joint 1"),
        (np.ma.masked_all(7), "nan for joint 1"),
        (np.zeros(8), r"shape \(8,\)"),
        (np.zeros((7, 1)), r"shape \(7, 1\)"),
        (0, "seven torques or None, but it gave 0"),
        ("seven", "it gave 'seven'"),
        (np.zeros(7, complex), "seven torques"),
    ],
)
def test_a_bad_answer_is_named_and_the_arm_is_held(arm, answer, cause):
    with pytest.raises(CommandError, match=cause):
        arm.control(lambda state: answer if state.dq[0] > 0.3 else PUSH / 20)
    assert_held(arm)


def test_a_program_that_only_waits_hears_of_its_laws_exception_once(arm):
    arm.control(lambda state: 1 / 0, wait=False)
    with pytest.raises(ZeroDivisionError):
        arm.wait(0.1)
    assert_held(arm)


@pytest.mark.parametrize(
    "call",
    [
        lambda arm: arm.wait(0.01),
        lambda arm: arm.move_to_joints(READY),
        lambda arm: arm.set_joint_target(READY),
        lambda arm: arm.__exit__(None),
    ],
)
def test_a_later_stop_does_not_hide_a_laws_exception(arm, call):
    motion = arm.control(lambda state: 1 / 0, wait=False)
    arm.open(0.07)
    motion.cancel()
    arm.stop()
    assert "ZeroDivisionError" in repr(motion)
    with pytest.raises(ZeroDivisionError):
        call(arm)


def test_a_plan_or_a_payload_does_not_wait_for_an_endless_law(arm):
    motion = arm.control(spring(READY), math.inf, wait=False)
    for call in lambda: arm.set_payload(1), lambda: arm.plan(READY):
        with pytest.raises(ExecutionError, match="a control law is running"):
            call()
    assert not motion.done


@pytest.mark.parametrize("stopper", ["the law", "a thread", "the program"])
def test_a_stop_ends_the_law_and_leaves_the_arm_at_rest(arm, stopper):
    calls = []

    def law(state):
        calls.append(state.dq[0] > 0.5)
        if calls[-1] and stopper == "the law":
            arm.stop()
        elif calls[-1] and stopper == "a thread":
            (thread := threading.Thread(target=arm.stop)).start()
            thread.join()
        return PUSH / 20

    with pytest.raises(ExecutionError, match="was stopped"):
        motion = arm.control(law, wait=stopper != "the program")
        while not any(calls):
            arm.wait(0.001)
        arm.stop()
        motion.wait()
    assert_held(arm)
    assert sum(calls) == 1


def test_another_clients_command_or_a_reset_ends_a_law():
    rig = Rig()
    ours, theirs = rig.client(), rig.client()
    motion = ours.control(spring(READY), wait=False)
    ours.wait(0.01)
    theirs.control(spring(READY + 0.05), 0.8)
    with pytest.raises(ExecutionError, match="a newer command took its place"):
        motion.wait()
    np.testing.assert_allclose(ours.q, READY + 0.05, atol=0.01)
    motion = ours.control(spring(READY + 0.2), wait=False)
    theirs.wait(0.1)
    theirs.world.reset()
    with pytest.raises(ExecutionError, match="reset"):
        motion.wait()
    np.testing.assert_allclose(ours.q, READY, atol=1e-3)


def test_a_law_that_cannot_start_changes_nothing():
    calls = []
    with Panda.simulated(box_upper=(1, 1, 0.3)) as arm:
        with pytest.raises(ExecutionError, match=r"leaving its box.*move it clear"):
            arm.control(calls.append)
        with pytest.raises(ParameterError, match="must be a function"):
            arm.control(np.zeros(7))
        arm.set_mode("floating")
        with pytest.raises(ExecutionError, match="mode is floating"):
            arm.control(calls.append)
    with pytest.raises(ExecutionError, match=r"control_period of at most 0\.01"):
        Panda.simulated(control_period=0.05).control(calls.append)
    assert not calls


def test_the_filters_settings_have_the_bridges_names():
    limits = {"velocity_share": 0.3, "torque_limit": [5] * 7, "torque_rate_limit": 200}
    with Panda.simulated(**limits) as arm, arm.log() as log:
        states = []
        with pytest.raises(ExecutionError, match="joint1 is near its velocity limit"):
            arm.control(lambda state: states.append(state) or PUSH)
    extra = [after.tau[0] - state.gravity[0] for state, after in itertools.pairwise(states)]
    assert max(extra) == pytest.approx(5) and np.diff(extra).max() == pytest.approx(0.2)
    assert 0.2 < np.abs(log.dq / arm.robot.velocity).max() < 0.35


@pytest.mark.parametrize("mode", ["tracking", "joint_impedance"])
@pytest.mark.parametrize(("robot", "period"), [("panda", 0.001), ("fr3", 0.001), ("fr3", 0.01)])
def test_no_law_takes_the_arm_past_a_limit_wherever_it_ends(robot, period, mode):
    random, causes = np.random.default_rng(0), set()
    with Panda.simulated("panda.xml", robot=robot, control_period=period) as arm:
        arm.set_mode(mode)
        limits = arm.robot
        for _ in range(6):
            arm.world.reset()
            push = random.normal(size=7) * random.choice([1, 5, 50]) * (random.random(7) < 0.5)
            drag = random.choice([0, 5])

            def law(state, push=push, drag=drag):
                return push - drag * state.mass_matrix @ state.dq

            with arm.log() as log:
                try:
                    arm.control(law, duration=random.uniform(0.02, 1) ** 2 * 2)
                except ExecutionError as error:
                    causes.add(str(error))
            q, dq = log.q, log.dq
            lowest, highest = limits.velocity_range(q)
            assert np.all((limits.lower < q) & (q < limits.upper) & (lowest < dq) & (dq < highest))
            assert np.abs(np.diff(log.tau, axis=0)).max() < 1050 * period
            assert np.abs(dq[-1]).max() < 0.01
    assert causes and all("the arm was stopped: " in cause for cause in causes)


def test_two_arms_run_a_law_each_and_may_read_each_other():
    with Panda.simulated("two_arms.xml", arm="left") as left:
        right, goal = left.world.arm("right"), left.q + 0.1
        offset = right.q - left.q
        right.control(lambda state: spring(left.q + offset)(state), wait=False)
        left.control(spring(goal), 1.5)
        np.testing.assert_allclose(right.q, goal + offset, atol=0.01)


class WallClock:
    """The simulator steps on, whether or not the law has answered."""

    def __init__(self):
        self.rig, self.now = Rig(settings=ControllerSettings()), 0.0
        self.controller = self.rig.controller
        self.dispatcher = Dispatcher(lambda: self.controller, clock=lambda: self.now)
        self.rig.loop.answer()
        self.ticket = self.dispatcher.receive(Torques(owner="lab", number=1))

    def run(self, periods, late_by=None):
        simulator = self.rig.simulator
        for _ in range(periods):
            self.rig.step()
            self.rig.loop.send()
            if late_by is not None:
                answered = simulator.state.time - late_by
                if (whole := self.controller.answer(("lab", 1), answered, PUSH / 40)) is not None:
                    simulator.command(whole, includes_gravity=True)


@pytest.mark.parametrize("late_by", [None, 0.025])
def test_on_the_wall_clock_a_late_or_silent_law_is_stopped_but_its_first_call_may_be_slow(late_by):
    clock = WallClock()
    clock.run(200)
    np.testing.assert_allclose(clock.rig.q[:7], READY, atol=1e-6)
    clock.run(1, late_by=0.199)
    clock.run(150, late_by=0.005)
    assert not clock.ticket.outcome and clock.rig.joints()[1][0] > 0.2
    clock.run(600, late_by)
    assert "no fresh command" in clock.ticket.outcome.reason
    assert np.abs(clock.rig.joints()[1]).max() < 0.005


def test_in_lock_step_a_killed_clients_law_ends_by_the_wall_clock():
    clock = WallClock()
    clock.run(50, late_by=0)
    clock.rig.step()
    assert clock.rig.loop.answer() is None
    clock.now = 6.0
    clock.dispatcher.end_orphans()
    assert clock.rig.loop.answer() is not None
    clock.run(400)
    assert np.abs(clock.rig.joints()[1]).max() < 0.005
