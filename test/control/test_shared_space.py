"""Two arms that move at once, by themselves or together. MuJoCo's contacts are the judge."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

import numpy as np
import pytest

from benchmarks.two_arms import Cell, carried_goals, goals
from panda_control import (
    Box,
    CollisionError,
    ExecutionError,
    ObstacleError,
    PandaError,
    PandaTimeoutError,
    PlanningError,
    pose_at,
)
from panda_core.errors import CommandError
from panda_core.robot import READY
from sim_com_node.claims import Claim, ClaimBoard

TURN = np.eye(7)[0]
# A hand that is stretched out sweeps through the middle of the cell when the first joint turns.
OUT = np.array([0, 0.3, 0, -1.6, 0, 1.9, 0.785])
BEFORE, AFTER = OUT - 0.9 * TURN, OUT + 0.9 * TURN


def cell_at(left, right):
    cell = Cell()
    for arm, q in zip(cell.simulator.scene.arms, (left, right), strict=True):
        cell.simulator.data.qpos[arm.qpos[:7]] = q
    cell.simulator.refresh()
    return cell


def test_a_move_waits_until_the_other_arm_has_passed():
    cell = cell_at(BEFORE, BEFORE)
    assert cell.cross_on_straight_ways(cell.q, np.r_[AFTER, AFTER])
    first = cell.left.move_to_joints(AFTER, speed=0.5, wait=False)
    second = cell.right.move_to_joints(AFTER, wait=False)
    assert cell.left.q[0] > 0 and not first.done
    first.wait(), second.wait()
    np.testing.assert_allclose(cell.q, np.r_[AFTER, AFTER], atol=1e-3)
    assert not cell.touches


def test_a_move_that_takes_over_waits_as_well_and_the_last_one_goes_on():
    cell = cell_at(BEFORE, BEFORE)
    cell.right.move_to_joints(BEFORE - 0.2 * TURN, speed=0.3, wait=False)
    cell.left.move_to_joints(AFTER, wait=False)
    cell.right.move_to_joints(AFTER, replace=True)
    np.testing.assert_allclose(cell.q, np.r_[AFTER, AFTER], atol=1e-3)
    assert not cell.touches


def test_a_move_that_keeps_clear_does_not_wait():
    cell = cell_at(BEFORE, READY)
    cell.left.move_to_joints(AFTER, speed=0.2, wait=False)
    began = cell.left.time
    cell.right.move_to_joints(READY + 0.5 * TURN, wait=False)
    assert cell.left.time - began < 0.01


def test_a_goal_counts_as_taken_or_free_by_where_the_other_arm_will_be():
    cell = cell_at(BEFORE, BEFORE)
    cell.left.move_to_joints(OUT, wait=False)
    with pytest.raises(PlanningError, match=r"at the goal.*left"):
        cell.right.move_to_joints(OUT)
    cell.left.move_to_joints(AFTER, wait=False)
    cell.right.move_to_joints(OUT)
    assert not cell.touches


def test_a_move_that_waits_goes_round_an_arm_that_has_stopped_in_its_way():
    cell = cell_at(BEFORE, BEFORE)
    first, step = cell.left.move_to_joints(AFTER, speed=0.5, wait=False), cell.simulator.step

    def stop_in_the_middle():
        if cell.simulator.data.qpos[0] > -0.1:
            first.cancel()
        return step()

    cell.simulator.step = stop_in_the_middle
    cell.right.move_to_joints(AFTER)
    assert abs(cell.left.q[0]) < 0.1 and not cell.touches


def test_a_move_that_gives_up_waiting_holds_up_no_other():
    cell = cell_at(BEFORE, BEFORE)
    first = cell.left.move_to_joints(AFTER, speed=0.01, wait=False)
    cell.right.plan(AFTER)
    with pytest.raises(PandaTimeoutError):
        cell.right.move_to_joints(AFTER, timeout=0.3)
    first.cancel()
    cell.left.move_to_joints(AFTER)
    np.testing.assert_allclose(cell.q, np.r_[AFTER, BEFORE], atol=1e-3)


def test_threads_that_cross_again_and_again_all_finish():
    cell = cell_at(BEFORE, BEFORE)

    def to_and_fro(arm):
        for goal in AFTER, BEFORE:
            arm.move_to_joints(goal, timeout=120)

    with ThreadPoolExecutor() as pool:
        list(pool.map(to_and_fro, (cell.left, cell.right)))
        both = {"left": BEFORE + 0.1, "right": BEFORE}, {"right": BEFORE + 0.1, "left": BEFORE}
        worlds = cell.left.world, cell.right.world
        list(pool.map(lambda world, each: world.move_together(each, timeout=120), worlds, both))
    assert not cell.touches


def test_together_they_start_in_one_period_and_go_round_each_other():
    cell = cell_at(BEFORE, BEFORE)
    cell.left.wait(0.3)
    with cell.left.log() as left, cell.right.log() as right:
        cell.world.move_together({"left": AFTER, "right": AFTER})
    starts = [np.argmax(np.abs(log.tau - log.tau[0]).max(axis=1) > 0.01) for log in (left, right)]
    assert starts[0] == starts[1] > 0 and not cell.touches
    np.testing.assert_allclose(cell.q, np.r_[AFTER, AFTER], atol=1e-3)


def test_seeded_poses_are_reached_without_a_touch():
    cell, reached = Cell(robot="fr3"), 0
    for poses in islice(goals(0), 3):
        with suppress(PlanningError):
            cell.right.world.move_together(poses)
            np.testing.assert_allclose(
                [cell.left.pose, cell.right.pose], [*poses.values()], atol=2e-3
            )
            reached += 1
    assert reached >= 2 and not cell.touches


def test_they_carry_a_bar_rigidly_and_stop_before_what_is_in_its_way():
    cell = Cell(joints="identified")
    cell.carry()
    lift, _, turn, *_ = carried_goals(cell)
    with pytest.raises(PlanningError, match=r"relative pose by 0\.010 m"):
        cell.world.move_together({"left": lift, "right": lift[:3, 3] + [0, 0, 0.01]}, rigid=True)
    with pytest.raises(PlanningError, match="give rigid=True"):
        cell.world.move_together({"left": lift, "right": lift})
    cell.world.move_together({"left": lift, "right": lift}, rigid=True)
    motion = cell.world.move_together({"left": turn, "right": None}, rigid=True, wait=False)
    cell.world.add("beside", Box(0.1, 0.1, 0.1), [0.6, 0.8, 0.5], fixed=True)
    motion.wait()
    np.testing.assert_allclose(cell.world.pose("bar")[:3, 3], [0.6, -0.2, 0.315], atol=2e-3)

    back = {"left": lift, "right": None}
    motion = cell.world.move_together(back, rigid=True, speed=0.3, wait=False)
    cell.left.wait(0.3)
    cell.world.add("post", Box(0.01, 0.01, 0.26), [0.6, 0, 0.13], fixed=True)
    with pytest.raises(ObstacleError, match="bar touches post"):
        motion.wait()
    with pytest.raises(PlanningError, match="bar touches post"):
        cell.world.move_together(back, rigid=True)
    assert cell.slip() < 0.002 and not cell.touches


@pytest.mark.parametrize("cause", ["stop", "cancel", "close", "push"])
def test_what_ends_one_arms_move_stops_both(cause):
    cell = Cell()
    motion = cell.world.move_together(
        dict.fromkeys(("left", "right"), READY + TURN), speed=0.3, wait=False
    )
    cell.left.wait(0.3)
    if cause == "push":
        cell.simulator.data.body("right/hand").xfrc_applied[2] = -60
    else:
        {"stop": cell.right.stop, "cancel": motion.cancel, "close": cell.right.close}[cause]()
    cell.left.wait(0.15)
    assert np.abs(cell.left.dq).max() < 0.02
    cell.simulator.data.xfrc_applied = 0
    with pytest.raises(CollisionError if cause == "push" else ExecutionError):
        motion.wait()
    assert cell.simulator.data.qpos[[0, 9]].max() < 0.4
    cell.world.move_together({"left": READY, "right": READY})  # The end is reported only once.


def test_a_refusal_moves_neither_arm():
    cell, near = Cell(), pose_at(0.6, 0, 0.3)
    for wrong, cause in (
        ([near, near], "dict"),
        ({"left": near}, "two arms"),
        ({"left": None, "right": None}, "a goal"),
        ({"left": near, "third": near}, "left, right"),
        ({"left": near, "right": [1, 2]}, "4x4"),
        ({"left": near, "right": near}, "at the goals"),
        ({"left": near, "right": [2, 0, 0]}, "right, the pose is out of reach"),
        ({"left": near, "right": np.zeros(7)}, "right_panda_joint4"),
    ):
        with pytest.raises(PandaError, match=cause):
            cell.world.move_together(wrong)
    cell.right.set_mode("floating")
    with pytest.raises(ExecutionError, match="floating"):
        cell.world.move_together({"left": READY + 0.2, "right": READY + 0.2})
    cell.left.wait(0.2)
    np.testing.assert_allclose(cell.left.q, READY, atol=1e-4)


def test_the_claim_of_a_client_that_is_gone_runs_out_and_a_bad_one_is_refused():
    simulator = Cell(control_period=0.01).simulator
    board = ClaimBoard(simulator)
    claim = Claim("a", ("left",), np.array([0.0, 1]), np.zeros((2, 3, 7)))
    board.post(claim)
    simulator.step(1000)
    assert [each.key for each in board.standing()] == ["a"]
    simulator.step(150)
    assert not board.standing()
    for text in "", "[1]", '["a", ["left"], false, "", ""]':
        with pytest.raises(CommandError, match="no claim"):
            Claim.read(text)
