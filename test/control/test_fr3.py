"""The FR3's own figures, and its velocity limits, which fall towards the ends of its ranges."""

import numpy as np
import pytest
from rig import Rig

from panda_control import Panda, PlanningError
from panda_control.motion.checks import accept
from panda_control.settings import ControllerSettings
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.robot import FR3, PANDA
from panda_core.scene import Scene

TOP = np.array([2.62, 2.62, 2.62, 2.62, 5.26, 4.18, 5.26])
OFFSET = np.array([0.3, 0.2, 0.2, 0.3, 0.35, 0.35, 0.35])
SLOPE = np.array([12, 5.17, 7, 8, 34, 11, 34])
LOWEST = np.array([-2.7501, -1.7918, -2.9065, -3.0481, -2.8101, 0.54092, -3.0196])
HIGHEST = np.array([2.7501, 1.7918, 2.9065, -0.1458, 2.8101, 4.5205, 3.0196])
FROM_5_9 = np.array(
    [
        [-2.9007, -1.8361, -2.9007, -3.0770, -2.8763, 0.4398, -3.0508],
        [2.9007, 1.8361, 2.9007, -0.1169, 2.8763, 4.6216, 3.0508],
        [0.6599, 0.2517, 0.2, 0.3533, 0.5757, 0.4878, 0.4628],
    ]
)


def allowed(q, dq):
    """The lesser of libfranka's figures for older systems and the manual's for system 5.9."""
    speeds = [
        np.sqrt(SLOPE * np.where(dq > 0, highest - q, q - lowest).clip(0)) - offset
        for lowest, highest, offset in [(LOWEST, HIGHEST, OFFSET), FROM_5_9]
    ]
    return np.minimum(*speeds).clip(1e-3, TOP)


def free_rig(**options):
    """With no contacts, and a list that gets each state's largest share of a limit."""
    rig, shares = Rig("panda.xml", robot="fr3", **options), []
    rig.simulator.model.geom_contype = rig.simulator.model.geom_conaffinity = 0
    rig.simulator.scene.model.geom_contype = rig.simulator.scene.model.geom_conaffinity = 0
    rig.watch = lambda s: shares.append(
        (np.abs(s.qvel[:7]) / allowed(s.qpos[:7], s.qvel[:7])).max()
    )
    return rig, shares


def test_its_torques_are_those_of_pinocchio_on_frankas_own_description():
    arm = Dynamics(Scene(robot="fr3", tool="none")).update([0.3, 0.4, -0.5, -1.6, 0.7, 2, -0.9], 1)
    armature_and_damping = 0.1 * 2 + 1
    expected = [9.63502, -33.14945, 2.73982, 18.03465, 0.47646, 0.94552, -0.03059]
    np.testing.assert_allclose(
        arm.inverse(np.full(7, 2.0)) - armature_and_damping, expected, atol=2e-5
    )


def test_either_robot_becomes_the_other(tmp_path):
    (path := tmp_path / "fr3.xml").write_text(Scene("panda.xml", "fr3").spec.to_xml())
    assert Scene(path).arm().robot.joints == FR3.joints
    assert Scene(path, "panda").model.nkey == 1
    back = Dynamics(Scene(path, "panda"))
    np.testing.assert_array_equal(back.robot.joint_range, PANDA.joint_range)
    np.testing.assert_allclose(back.gravity(), Dynamics().gravity(), atol=1e-4)


def test_full_speed_moves_to_the_ends_of_its_ranges_keep_the_limits():
    (rig, shares), random = free_rig(), np.random.default_rng(0)
    lower, upper = FR3.joint_range + np.array([[0.01], [-0.01]])
    for _ in range(8):
        ends = np.where(random.random(7) < 0.5, lower, upper)
        goal = np.where(random.random(7) < 0.4, ends, random.uniform(lower, upper))
        assert not rig.follow(rig.planner.to_joints(rig.q, goal)).outcome.code
        np.testing.assert_allclose(rig.q[:7], goal, atol=1e-3)
    assert 0.95 < max(shares) <= 1


def test_its_speed_limits_are_within_those_of_every_system():
    random = np.random.default_rng(0)
    q, dq = random.uniform(*FR3.joint_range, (5000, 7)), random.choice([-1, 1], (5000, 7))
    np.testing.assert_allclose(FR3.speed_limit(q, dq), allowed(q, dq), atol=1e-12)


def test_its_ranges_are_its_own():
    with Panda.simulated(robot="fr3") as arm:
        arm.move_to_joints([0, -0.3, 0, -2, 0, 4.3, 0])  # A Panda's sixth joint ends at 3.75.
        with pytest.raises(PlanningError, match=r"fr3_joint6 must be from 0\.55"):
            arm.move_to_joints([0, -0.3, 0, -2, 0, 0.3, 0])


def test_a_trajectory_that_nears_a_limit_too_fast_is_rejected_and_the_same_elsewhere_is_not():
    arm, step = Dynamics(Scene(robot="fr3")), 0.3 * np.eye(7)[1]

    def check(end):
        goal = np.r_[0, end, FR3.ready[2:]]
        return accept(np.array([0.5]), at_rest(goal)[None], at_rest(goal - step), arm)

    assert check(0.5).end == 0.5
    with pytest.raises(CommandError, match=r"fr3_joint2 would move at .* above its limit of 0\."):
        check(1.78)


@pytest.mark.parametrize("joint", [0, 2, 4, 6])
def test_pushed_by_hand_it_slows_before_a_limit(joint):
    rig, shares = free_rig(settings=ControllerSettings(mode="floating"))
    rig.simulator.data.qfrc_applied[joint] = 6 if joint < 4 else 1.5
    rig.wait(5)
    assert FR3.upper[joint] - 0.15 < rig.q[joint] < FR3.upper[joint] and max(shares) < 1
