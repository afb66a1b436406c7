import mujoco
import numpy as np
import pytest
from rig import Rig
from target_streams import play, steady, unsteady, wandering

from panda_control import Box, PandaError
from panda_control.commands import JointTarget, LimitError
from panda_control.settings import ControllerSettings
from panda_core.dynamics import Dynamics
from panda_core.robot import READY

FAST = ControllerSettings(max_linear_speed=1, max_angular_speed=2)
JOINTS = np.eye(7)
DROID = [40, 30, 50, 25, 35, 25, 10], [4, 6, 5, 5, 3, 2, 1]
STIFFEST, MOST_DAMPING = [600] * 7, [60, 60, 60, 60, 30, 25, 15]
LEAST_DAMPING = [12.3, 15.5, 12.3, 12.3, 4.6, 4.8, 4.1]  # With the most stiffness.


def recorded(settings=None, **options):
    """A rig, its client, and a function that gives all angles, velocities and contacts so far."""
    rig, rows = Rig("panda.xml", settings, **options), []
    rig.watch = lambda state: rows.append(
        [state.qpos[:7], state.qvel[:7], [rig.simulator.data.ncon] * 7]
    )
    return rig, rig.client(), lambda: np.array(rows).transpose(1, 0, 2)


def assert_within_limits(robot, q, dq, contacts):
    assert not contacts.any() and np.all((robot.lower < q) & (q < robot.upper))
    assert np.all(np.abs(dq) < 0.8 * robot.speed_limit(q, dq))


@pytest.mark.parametrize("stiffness", [None, STIFFEST], ids=["usual", "stiffest"])
def test_a_far_target_is_reached_gently(stiffness):
    _, arm, record = recorded()
    arm.set_joint_target(goal := READY + np.array([0.8, 0.5, -0.4, 0.5, 1, -0.5, 1]), stiffness)
    arm.wait(3.5)
    (q, dq, _), model = record(), Dynamics()
    twists = [model.update(a).jacobian() @ b for a, b in zip(q[::5], dq[::5], strict=True)]
    speeds = np.linalg.norm(np.reshape(twists, (-1, 2, 3)), axis=2).max(axis=0)
    assert np.all(speeds < [0.27, 0.87]) and np.abs(dq).max() < 0.87
    assert ((q - goal) * np.sign(goal - READY)).max() < 0.01
    np.testing.assert_allclose(arm.q, goal, atol=1e-3)


def test_the_stiffness_and_the_damping_are_as_given_and_last_for_one_call():
    rig, arm, _ = recorded()
    torque = rig.simulator.data.qfrc_applied[:7]
    torque[:] = 0.5
    for stiffness in [300, 200, 100, 50, 40, 30, 20], None:
        arm.set_joint_target(READY, stiffness)
        arm.wait(2)
        expected = stiffness or ControllerSettings().joint_stiffness
        np.testing.assert_allclose(torque / (arm.q - READY), expected, rtol=0.02)
    torque[:] = JOINTS[0]
    arm.set_joint_target(READY, [0, *STIFFEST[1:]], [9, *MOST_DAMPING[1:]])
    arm.wait(1)
    assert arm.dq[0] == pytest.approx(1 / (9 + Dynamics().damping[0]), rel=0.02)


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_a_stream_is_tracked_and_a_stiffer_spring_lags_less(robot):
    velocity, lags = 0.5 * np.array([1, 0.5, -1, 0.5, 1, 1, -1]), []
    for gains in DROID, (), (STIFFEST,):
        _, arm, _ = recorded(FAST, robot=robot)
        time, _, q = play(
            arm,
            steady(15, 1.2),
            lambda t, arm=arm, gains=gains: arm.set_joint_target(READY + t * velocity, *gains),
            lambda arm=arm: arm.q,
        )
        ahead = (q - READY) / velocity  # In seconds.
        lags.append((time[:, None] - ahead)[(time > 0.7) & (time < 1.2)].max())
        overshoot = ((ahead - 1.2) * np.abs(velocity)).max()
        print(f"{lags[-1]:.3f} s behind, {overshoot:.3f} rad past")
        assert overshoot < 0.025
    assert np.all(np.diff(lags) < 0) and lags[1] < 0.2 and lags[2] < 0.1


@pytest.mark.parametrize("seed", range(6))
def test_an_unsteady_noisy_stream_is_tracked_within_the_limits(seed):
    random = np.random.default_rng(seed)
    robot, joints = ["panda", "fr3"][seed % 2], ["ideal", "identified"][seed // 3]
    _, arm, record = recorded(FAST, robot=robot, joints=joints)
    path, schedule = wandering(random, 7, 0.3), unsteady([15, 100, 500][seed % 3], 1.5, random)
    _, newest, q = play(
        arm,
        schedule,
        lambda t: arm.set_joint_target(READY + path(t) + random.normal(0, 0.001, 7), [400] * 7),
        lambda: arm.q,
    )
    errors = np.abs(q - READY - [path(each) for each in newest]).max(axis=1)
    assert errors.mean() < 0.03 and errors[-1] < 0.005
    assert_within_limits(arm.robot, *record())


@pytest.mark.parametrize("seed", range(8))
def test_any_targets_keep_clear_of_the_limits_and_the_arms_own_body(seed):
    """Each joint goes to an end of its range, or anywhere; the elbow folds, as a far target."""
    random, gains = np.random.default_rng(seed), [(), DROID, (STIFFEST,), ()][seed // 2 % 4]
    _, arm, record = recorded(FAST, robot=["panda", "fr3"][seed % 2])
    arm.set_gains(max_force=[30, 80][seed % 3 == 0], max_moment=[5, 8][seed % 3 == 0])
    lower, upper = arm.robot.joint_range
    for is_stream in True, False:
        start, goal = arm.q, lower + random.uniform(-0.3, 1.3, 7).clip(0, 1) * (upper - lower)
        goal[3] = goal[3] if is_stream else lower[3]

        def send(time, start=start, goal=goal):
            arm.set_joint_target((goal + time * (start - goal) / 2).clip(lower, upper), *gains)

        schedule = steady(15, 2 * is_stream)
        schedule[:, 0] = schedule[::-1, 0]  # The time that is left.
        play(arm, schedule, send, lambda: 0, 0.5 if is_stream else 3, period=0.01)
    assert_within_limits(arm.robot, *record())
    arm.move_to_joints(READY, speed=1)


def test_a_target_inside_the_arms_own_body_is_stopped_short_of_and_can_be_left():
    rig, arm, record = recorded(FAST)
    folded = np.array([0, 0.5, 0, -3, 0, 1, 0.8])
    arm.set_joint_target(folded, STIFFEST)
    arm.wait(3)
    assert np.abs(arm.q - folded).max() > 0.1 and np.abs(arm.dq).max() < 0.05
    arm.set_joint_target(READY)
    arm.wait(3)
    np.testing.assert_allclose(arm.q, READY, atol=0.005)
    assert not record()[2].any()
    rig.simulator.data.qpos[:7] = folded
    mujoco.mj_forward(rig.simulator.model, rig.simulator.data)
    assert rig.simulator.data.contact.dist.min() < -0.05


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_a_target_at_a_limit_ends_just_short_of_it(robot):
    _, arm, record = recorded(FAST, robot=robot, start=READY + 2 * JOINTS[0])
    arm.set_joint_target(np.r_[arm.robot.upper[0], READY[1:]])
    arm.wait(2.5)
    assert arm.robot.upper[0] - arm.q[0] == pytest.approx(0.05, abs=0.003)
    assert_within_limits(arm.robot, *record())


def test_a_target_where_the_arm_is_leaves_it_there_even_at_its_limits():
    _, arm, _ = recorded(start=(posture := [2.88, -1.7, 0.4, -0.08, -2.85, 3.7, 2.88]))
    arm.set_joint_target(posture)
    arm.wait(0.5)
    np.testing.assert_allclose(arm.q, posture, atol=1e-4)


@pytest.mark.parametrize("speed", [0.5, 100], ids=["stream", "far"])
def test_an_obstacle_is_pressed_with_about_the_largest_force(witnessed, speed):
    arm, witness = witnessed("panda.xml", tool="pen.xml")
    arm.set_gains(max_force=20)
    arm.world.add("wall", Box(0.2, 0.2, 0.1), arm.pose[:3, 3] - [0, 0, 0.07], fixed=True)
    down = JOINTS[1] - JOINTS[3] + 2 * JOINTS[5]

    def send(time):
        arm.set_joint_target(READY + min(speed * time, 0.6) * down / 2, STIFFEST)

    play(arm, steady(15, 1.2), send, lambda: 0, 0)
    forces = np.linalg.norm(witness.take()[-400:], axis=1)
    assert forces.min() > 8 and forces.max() < 25


@pytest.mark.parametrize("delay", [0, 4, 20])
@pytest.mark.parametrize(
    "gains",
    [(STIFFEST, MOST_DAMPING), (STIFFEST, LEAST_DAMPING), ([0] * 7, MOST_DAMPING), ([0] * 7,) * 2],
    ids=["most", "least damping", "no stiffness", "none"],
)
def test_the_arm_calms_down_after_a_knock_with_any_gains_and_late_torques(gains, delay):
    rig, arm, record = recorded(delay=delay)
    arm.wait(0.3)
    arm.set_joint_target(READY, *gains)
    rig.simulator.data.qvel[:7] += 0.2
    rig.simulator.refresh()
    arm.wait(3)
    speeds = np.abs(record()[1][300:]).max(axis=1)
    assert speeds.max() < 0.5 and speeds[-300:].max() < 0.05


def test_a_stop_leaves_a_soft_arm_where_it_is_and_a_move_follows():
    rig, arm, _ = recorded()
    arm.set_joint_target(READY + JOINTS[0], STIFFEST)
    arm.wait(0.5)
    arm.stop()
    here = arm.q
    arm.wait(1.5)
    np.testing.assert_allclose(arm.q, here, atol=2e-3)
    rig.simulator.data.qfrc_applied[0] = 2
    arm.wait(1)
    assert arm.q[0] - here[0] == pytest.approx(2 / 80, rel=0.05)
    rig.simulator.data.qfrc_applied[0] = 0
    arm.move_to_joints(READY)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ([np.zeros(7)], "angle of panda_joint4 must be from -3.0718 to -0.0698, not 0"),
        ([READY[:6]], "seven joint angles"),
        ([READY, [601] * 7], "stiffness of panda_joint1 must be from 0 to 600, not 601"),
        ([READY, [10] * 6], "stiffness"),
        ([READY, None, [0] * 7], "damping of panda_joint1 must be from 4.47 to 60 with this"),
        ([READY, [0] * 7, [20] * 7], "damping of panda_joint7 must be from 0 to 15, not 20"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(values, complaint):
    ends = []
    for is_refused in False, True:
        _, arm, _ = recorded()
        arm.set_joint_target(READY + 0.1, *DROID)
        arm.wait(0.05)
        if is_refused:
            with pytest.raises(PandaError, match=complaint):
                arm.set_joint_target(*values)
        arm.wait(0.1)
        ends.append(arm.q)
    np.testing.assert_array_equal(*ends)


def test_the_controller_refuses_a_stiffness_for_each_axis_and_nan():
    rig, _, _ = recorded()
    with pytest.raises(LimitError, match="stiffness has 7 values, not 6"):
        rig.controller.start(JointTarget(READY, np.full(6, 10.0)))
    with pytest.raises(LimitError, match="not nan"):
        rig.controller.start(JointTarget(READY * np.nan))
    assert rig.controller.law == "tracking"


@pytest.mark.parametrize("kind", ["joints", "pose"])
@pytest.mark.parametrize("rate", [100, 1000])
def test_a_stiffness_that_changes_with_each_target_keeps_the_arm_calm(kind, rate):
    _, arm, record = recorded()
    pose = arm.pose + 0.01 * np.outer(np.eye(4)[0], np.eye(4)[3])
    for step in range(round(1.5 * rate)):
        share = 0.9 + 0.1 * np.sin(10 * step / rate)
        if kind == "joints":
            arm.set_joint_target(READY + 0.02, share * np.array(STIFFEST))
        else:
            arm.set_target(pose, share * np.repeat([3000, 100], 3))
        arm.wait(1 / rate)
    assert np.abs(record()[1][-300:]).max() < 0.01  # The elbow is still settling.
