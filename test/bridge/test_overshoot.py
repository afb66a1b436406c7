"""What the bridge lets through keeps within the limits under the driver's own gains."""

import subprocess
import sys

import numpy as np
import pytest

from panda_bridge.driver.overshoot import accept_for_driver
from panda_bridge.settings import BridgeSettings
from panda_bridge.virtual.mock.robot import MockRobot
from panda_bridge.virtual.mock.settings import MockSettings
from panda_control.commands import Move, Tolerances
from panda_control.hardware.gains import HOLDING_CONTROLLER
from panda_control.motion import checks
from panda_control.motion.planner import Planner
from panda_control.motion.sampling import torques_and_twists
from panda_control.outcomes import Code
from panda_control.safety.envelope import Envelope
from panda_control.trajectory import at_rest
from panda_core.collision.fixed import CollisionChecker
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.model import load_spec
from panda_core.robot import ARM_JOINTS, PANDA, READY

ARM = Dynamics()


def for_driver(plan):
    start = at_rest(plan.points[0, 0])
    return accept_for_driver(plan.times, plan.points, start, ARM, Tolerances().path[0])


def succeeds_on_the_mock(trajectory):
    """The mock has a reflex at any position or velocity limit, the TCP's included."""
    robot = MockRobot(MockSettings())
    robot.simulator.model.key_qpos[0, :7] = trajectory.points[0, 0]
    robot.simulator.reset()
    robot.step()
    robot.activate(HOLDING_CONTROLLER)
    execution = robot.follow(trajectory, robot.time, Tolerances())
    while not execution.outcome:
        robot.step()
    return execution.outcome.code == Code.SUCCESSFUL and not robot.fault


def test_moveits_plans_that_touch_nothing_and_keep_to_the_box_run(moveit_plans):
    scene, ran = CollisionChecker(load_spec().compile(), ARM_JOINTS), 0
    envelope = Envelope(BridgeSettings(), Dynamics())
    for plan in moveit_plans:
        trajectory = for_driver(plan)
        twists = torques_and_twists(ARM, plan.samples(np.linspace(0, plan.end, 100)))[1]
        too_fast = np.linalg.norm(twists[:, :3], axis=1).max() / ARM.robot.top_speed
        assert trajectory.end < 1.15 * max(too_fast, 1) * plan.end
        if any(map(scene.collision, trajectory.positions(np.linspace(0, trajectory.end, 300)))):
            continue
        try:
            envelope.check(trajectory)
        except CommandError:
            continue
        # Those at a tenth of full speed come near no limit, and would take half of the time.
        assert plan.end > 20 or succeeds_on_the_mock(trajectory)
        ran += 1
    assert ran >= 0.37 * len(moveit_plans)


def test_our_own_fastest_move_is_slowed_as_far_as_the_driver_needs(rehearse):
    plan = Planner().to_joints(np.r_[READY, 0.04, 0.04], READY + 2 * np.eye(7)[0])
    assert not succeeds_on_the_mock(checks.accept(plan.times, plan.points, at_rest(READY), ARM))
    rehearsal = rehearse()
    forwarder = rehearsal.bridge.forwarder
    checked = forwarder.check(Move(plan.times, plan.points))
    assert checked.trajectory.end < 1.2 * plan.end
    assert rehearsal.outcome(forwarder.begin(checked)).code == Code.SUCCESSFUL


def test_a_fast_stop_at_a_joints_limit_is_rejected_and_a_slow_one_near_it_runs():
    planner, start = Planner("panda.xml"), np.r_[2.0, READY[1:], 0.04, 0.04]
    to_the_edge = planner.to_joints(start, np.r_[PANDA.upper[0] - 0.002, READY[1:]])
    assert not succeeds_on_the_mock(to_the_edge.stretched(1.2))
    with pytest.raises(CommandError, match="driver's gains, panda_joint1 would reach"):
        for_driver(to_the_edge.stretched(1.2))
    assert succeeds_on_the_mock(for_driver(to_the_edge.stretched(10)))


FIRST_CHECK = """
import sys, numpy as np
from panda_bridge.driver.overshoot import Dynamics, accept_for_driver
arm, start = Dynamics(), np.array([[0, -0.8, 0, -2.4, 0, 1.6, 0.8], [0] * 7, [0] * 7])
loaded = set(sys.modules)
accept_for_driver(np.ones(1), (start + [[0.1], [np.nan], [np.nan]])[None], start, arm, 0.15)
print(sorted(set(sys.modules) - loaded))
"""


def test_the_first_check_imports_nothing_since_that_would_stall_the_control_loop():
    assert subprocess.check_output([sys.executable, "-c", FIRST_CHECK], text=True) == "[]\n"
