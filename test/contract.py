"""What `Panda` does on every backend. Each clause takes an arm at rest in the demo's scene."""

import numpy as np
import pytest

from panda_control import CollisionError, ExecutionError, pose_at
from panda_tools.demo.placing import MARK, TOLERANCE

CUBE, UP = np.array([0.5, -0.15, 0.22]), np.array([0, 0, 0.04])


def picks_and_places(arm, tolerance=TOLERANCE):
    def go(move, point):
        move(pose_at(*point))
        assert np.linalg.norm(arm.pose[:3, 3] - point) < tolerance

    go(arm.move_to_pose, CUBE + 1.5 * UP)
    go(arm.move_linear, CUBE)
    assert arm.grasp() == pytest.approx(0.04, abs=1e-3)
    go(arm.move_linear, CUBE + UP)
    go(arm.move_to_pose, MARK + UP)
    assert arm.width == pytest.approx(0.04, abs=1e-3)
    go(arm.move_linear, MARK)
    arm.open(0.06)
    assert arm.width == pytest.approx(0.06, abs=1e-3)
    go(arm.move_linear, MARK + 1.5 * UP)


def runs_a_law(arm):
    start, times = arm.q, []
    goal = start + 0.08 * np.eye(7)[0]

    def spring(state):
        times.append(state.time)
        return state.mass_matrix @ (100 * (goal - state.q) - 20 * state.dq)

    arm.enable_torque()
    with arm.log() as log:
        arm.control(spring, duration=0.6)
    np.testing.assert_allclose(arm.q, goal, atol=0.02)
    assert min(np.diff(times)) > 0 and set(times) <= set(log.time.tolist())
    with pytest.raises(ZeroDivisionError):
        arm.control(lambda state: 1 / 0)
    with pytest.raises(ExecutionError, match="joint1 is near its velocity limit"):
        arm.control(lambda state: [-80, 0, 0, 0, 0, 0, 0])
    assert np.abs(arm.dq).max() < 0.02
    arm.move_to_joints(start)
    np.testing.assert_allclose(arm.q, start, atol=0.015)


def goes_on_after_a_hard_collision(arm):
    """The threshold is above a real robot's own, so that one has a reflex first."""
    above = pose_at(0.5, -0.02, 0.23)
    arm.move_linear(above[:3, 3] + UP)
    arm.move_linear(above)
    with pytest.raises(CollisionError) as caught:
        arm.move_linear([0.5, -0.02, 0.15], touch=["table"], speed=0.1, collision_force=45)
    assert caught.value.force[2] > 10 and caught.value.needs_recovery == arm.is_real
    if arm.is_real:
        with pytest.raises(ExecutionError, match="reflex") as caught:
            arm.move_linear(above, touch=["table"])
        assert caught.value.needs_recovery
    arm.recover()
    arm.move_linear(above, touch=["table"])
    assert np.linalg.norm(arm.pose[:3, 3] - above[:3, 3]) < 0.01


def runs_a_policy(arm):
    """One that steers by what it observes: it tilts the tool, moves it, and closes the hand."""
    from panda_envs import Schema  # Few of the programs that import this file need Gymnasium.
    from panda_envs.deployment import run_policy

    def policy(seen):
        width, pose, goal = np.split(seen["state"][7:], [1, 7])
        widths.append(width[0])
        return [*(pose[:3] + 2 * (goal - pose[:3])), 0, 0.2, 0, -1]

    start, goal, widths = arm.pose, arm.pose[:3, 3] + (0.03, 0.02, -0.02), []
    arm.enable_torque()
    run_policy(arm, Schema("pose", 15, has_goal=True), policy, goal=goal, steps=18)
    assert np.linalg.norm(arm.pose[:3, 3] - goal) < 0.01
    assert np.arccos(arm.pose[:3, 2] @ start[:3, 2]) == pytest.approx(0.2, abs=0.07)
    assert widths[2] > 0.05 and widths[-1] < 0.01


def keeps_the_contract(arm, tolerance=TOLERANCE):
    picks_and_places(arm, tolerance)
    runs_a_law(arm)
    goes_on_after_a_hard_collision(arm)
