"""Answers that act late soften the arm, and never shake it."""

import numpy as np
import pytest
from rig import Rig

from panda_control.commands import Target
from panda_control.outcomes import Code
from panda_control.settings import ControllerSettings
from panda_core.robot import PANDA, READY

# The delay in periods, and the period.
LATE = [(20, 0.001), (60, 0.001), (95, 0.001), (0, 0.02), (0, 0.05), (0, 0.1), (1, 0.04)]


def speeds_after_a_knock(rig):
    speeds = []
    rig.watch = lambda state: speeds.append(np.abs(state.qvel[:7]) / PANDA.velocity)
    rig.wait(0.3)
    rig.simulator.data.qvel[:7] += 0.2
    rig.simulator.refresh()
    rig.wait(4)
    return np.array(speeds).max(axis=1)


@pytest.mark.parametrize(("delay", "period"), LATE)
@pytest.mark.parametrize("law", ["tracking", "joint_impedance", "cartesian"])
def test_a_holding_arm_calms_down_and_knows_how_late_it_is(law, delay, period):
    settings = ControllerSettings(mode=law.replace("cartesian", "tracking"))
    rig = Rig(settings=settings, delay=delay, control_period=period)
    if law == "cartesian":
        pose = rig.planner.tcp_pose(rig.q)
        rig.controller.start(Target(pose))
    speeds = speeds_after_a_knock(rig)
    assert speeds.max() < 0.15 and speeds[-len(speeds) // 8 :].max() < 0.025
    assert rig.controller.lateness.seconds == pytest.approx((delay + 0.5) * period, rel=0.05)
    assert rig.controller.softness < 0.9


@pytest.mark.parametrize(("delay", "period"), [(20, 0.001), (60, 0.001), (0, 0.05)])
def test_a_late_arm_still_moves_and_works_its_hand(delay, period):
    rig, speeds = Rig(delay=delay, control_period=period), []
    rig.watch = lambda state: speeds.append(np.abs(state.qvel[:8]))
    rig.wait(0.3)
    move = rig.planner.to_joints(rig.q, READY + 0.5).stretched(1 / 0.3)
    assert rig.follow(move).outcome.code == Code.SUCCESSFUL
    for position in 0.02, 0.04:
        assert not rig.grip(position).outcome.code and rig.q[7] == pytest.approx(position, abs=3e-4)
    assert np.all(np.max(speeds, axis=0) < [*0.4 * PANDA.velocity, 0.06])


def test_answers_that_are_later_than_the_timeout_leave_the_arm_braked():
    rig = Rig(delay=150)
    speeds = speeds_after_a_knock(rig)
    assert rig.simulator.held and speeds[-3000:].max() < 1e-6


def test_prompt_answers_and_one_hiccup_soften_nothing():
    rig, softness = Rig(delay=5), []
    rig.watch = lambda state: softness.append(rig.controller.softness)
    rig.start(rig.planner.to_joints(rig.q, READY + 0.5))
    rig.wait(0.2)
    rig.simulator.step(10)
    rig.wait(0.2)
    assert min(softness) > 0.9 and softness[-1] == 1
