"""Streams of poses, judged by where the simulated TCP truly goes."""

import numpy as np
import pytest
from rig import Rig
from target_streams import moved, play, steady, unsteady, way_between

from panda_control import Box, pose_at
from panda_control.commands import LimitError, Target
from panda_control.settings import ControllerSettings
from panda_core.dynamics import Dynamics

X, Y, Z, ROLL, PITCH, YAW = np.eye(6)
FAST = {"max_linear_speed": 1, "max_angular_speed": 2, "linear_stiffness": 2000}
BENT = [0, -0.1, 0, -2.2, 0, 2.1, 0.785]  # The TCP is near (0.5, 0, 0.3).


def arm_with(gains, robot="panda", **options):
    rig = Rig("panda.xml", ControllerSettings(**gains), start=BENT, robot=robot, **options)
    return rig, rig.client()


def streamed(rig, arm, path, schedule, then=0.6, **options):
    """The times, the newest target's, and the TCP's way from where it started."""
    start, model = arm.pose, Dynamics(rig.simulator.scene)
    return play(
        arm,
        schedule,
        lambda time: arm.set_target(moved(start, path(time)), **options),
        lambda: way_between(start, model.update(rig.q[:7]).tcp_pose()),
        then,
    )


def lags(twist, schedule, gains, robot="panda", noise=lambda: 0, **options):
    """The worst lag behind the newest target and behind the motion, and the overshoot."""
    rig, arm = arm_with(gains, robot)
    time, newest, way = streamed(rig, arm, lambda t: t * twist + noise(), schedule, **options)
    speed, end = np.linalg.norm(twist), schedule[-1, 0]
    gone, is_under_way = way @ twist / speed, (time > 0.45) & (time < end)
    behind = [(speed * each - gone)[is_under_way].max() for each in (newest, time)]
    return *behind, gone.max() - speed * end


def top_speed(way):
    return np.linalg.norm(np.diff(way, axis=0), axis=1).max() / 0.002


@pytest.mark.parametrize("robot", ["panda", "fr3"])
@pytest.mark.parametrize("direction", [-X, Y, Z], ids="xyz")
def test_a_stream_at_15_hz_lags_by_under_30_mm(direction, robot):
    newest, motion, overshoot = lags(0.3 * direction, steady(15, 0.8), FAST, robot)
    print(f"{newest * 1e3:.1f} and {motion * 1e3:.1f} mm behind, {overshoot * 1e3:.1f} mm past")
    assert newest < 0.03 and motion < 0.03 and overshoot < 0.008


@pytest.mark.parametrize(
    ("twist", "stiffnesses"), [(0.3 * Y, [200, 600, 1500, 3000]), (YAW, [5, 30, 100])]
)
def test_a_stiffer_spring_never_lags_more(twist, stiffnesses):
    def lag(stiffness):
        axes = np.where(twist, stiffness, np.repeat([2000, 50], 3))
        return lags(twist, steady(15, 1), FAST, stiffness=axes, then=0)[1]

    print(found := np.array([lag(each) for each in stiffnesses]))
    assert np.all(np.diff(found) < 0)


@pytest.mark.parametrize("axis", [ROLL, PITCH, YAW], ids=["roll", "pitch", "yaw"])
def test_a_turning_stream_lags_by_under_a_tenth_of_a_second(axis):
    gains = FAST | {"angular_stiffness": 100}
    newest, motion, overshoot = lags(-0.7 * axis, steady(15, 0.8), gains)
    print(f"{newest:.3f} and {motion:.3f} rad behind, {overshoot:.3f} rad past")
    assert max(newest, motion) < 0.07 and overshoot < 0.03


@pytest.mark.parametrize("rate", [10, 30, 100, 1000])
def test_the_lag_is_little_more_than_the_time_between_targets(rate):
    _, motion, overshoot = lags(0.3 * Y, steady(rate, 1), FAST)
    print(f"{motion * 1e3:.1f} mm behind, {overshoot * 1e3:.1f} mm past")
    assert motion < 0.3 * max(1 / rate + 0.025, 0.045) and overshoot < 0.005


@pytest.mark.parametrize("seed", range(8))
def test_jitter_bursts_drops_repeats_and_noise_add_little(seed):
    random, rate = np.random.default_rng(seed), [15, 30, 100, 1000][seed % 4]
    schedule, noise = unsteady(rate, 1, random), lambda: random.normal(0, 0.0005, 6)
    _, motion, overshoot = lags(0.3 * Y, schedule, FAST, ["panda", "fr3"][seed // 4], noise)
    oldest = (schedule[1:, 1] - schedule[:-1, 0]).max()  # That any newest target gets.
    assert motion < 0.3 * (oldest + 0.05) and overshoot < 0.008


def test_a_slow_source_that_is_repeated_at_a_high_rate_is_tracked():
    schedule = steady(250, 0.8)
    schedule[:, 0] = np.floor(schedule[:, 0] * 15 + 1e-6) / 15
    assert lags(0.3 * Y, schedule, FAST)[1] < 0.03


def test_one_array_may_be_changed_and_sent_again():
    _, arm = arm_with(FAST)
    pose = arm.pose
    for _ in range(12):
        pose[1, 3] += 0.02
        arm.set_target(pose)
        arm.wait(1 / 15)
    assert pose[1, 3] - arm.pose[1, 3] < 0.01


@pytest.mark.parametrize("gains", [{}, FAST], ids=["usual", "fast"])
@pytest.mark.parametrize(
    ("path", "schedule"),
    [
        (lambda time: 0.3 * Y + YAW, steady(30, 0.5)),
        (lambda time: (0.1 + 2 * time) * Y + 10 * time * YAW, steady(20, 0.05)),
        (lambda time: 0.02 * np.round(time * 2) * Y, steady(2, 0.5)),
    ],
    ids=["one far target, repeated", "two far targets", "steps with pauses"],
)
def test_targets_that_are_no_motion_give_no_velocity(gains, path, schedule):
    ways = [streamed(*arm_with(gains), path, schedule, 0.3, moving=m)[2] for m in (True, False)]
    np.testing.assert_array_equal(*ways)


def test_a_far_target_with_noise_is_approached_as_gently():
    random, schedule = np.random.default_rng(0), steady(100, 0.6)
    ways = [
        streamed(*arm_with(FAST), lambda _, n=n: 0.3 * Y + random.normal(0, n, 6), schedule, 0)[2]
        for n in (0, 0.0005)
    ]
    assert top_speed(ways[1][:, :3]) < 1.15 * top_speed(ways[0][:, :3])


@pytest.mark.parametrize("stiffness", [600, 2000])
def test_a_stream_that_reverses_or_jumps_does_not_carry_the_arm_on(stiffness):
    gains, schedule = FAST | {"linear_stiffness": stiffness}, steady(15, 1)
    for after in lambda time: 0.3 * (1.2 - time), lambda time: -0.2:

        def path(time, after=after):
            return Y * (0.3 * time if time < 0.61 else after(time))

        way = streamed(*arm_with(gains), path, schedule, 0)[2]
        assert 0.16 < way[:, 1].max() < 0.185 and top_speed(way[:, :3]) < 0.4


@pytest.mark.parametrize("stiffness", [600, 3000])
def test_a_stream_is_followed_at_the_largest_speeds_and_no_faster(stiffness):
    rig, arm = arm_with({"linear_stiffness": stiffness})
    way = streamed(rig, arm, lambda time: time * (0.5 * Y + 1.5 * YAW), steady(30, 0.8), 0)[2]
    assert top_speed(way[:, :3]) == pytest.approx(0.25, rel=0.07)
    assert top_speed(way[:, 3:]) == pytest.approx(0.8, rel=0.07)


@pytest.mark.parametrize("stiffness", [600, 3000])
def test_a_stream_into_a_wall_presses_with_the_largest_force(witnessed, stiffness):
    arm, witness = witnessed("panda.xml", start=BENT, tool="pen.xml")
    arm.set_gains(**FAST | {"linear_stiffness": stiffness, "max_force": 20})
    start = arm.pose
    arm.world.add("wall", Box(0.3, 0.3, 0.1), start[:3, 3] - [0, 0, 0.07], fixed=True)
    play(arm, steady(15, 1.2), lambda t: arm.set_target(moved(start, -0.3 * t * Z)), lambda: 0, 0)
    np.testing.assert_allclose(witness.take()[-400:, 2], 20, atol=2.5)


@pytest.mark.parametrize("rate", [15, 500])
def test_an_arm_that_is_sent_its_own_pose_does_not_run_away(rate):
    rig, arm = arm_with(FAST)
    streamed(rig, arm, lambda time: 0.3 * time * Y, steady(rate, 0.5), 0)
    y = play(arm, steady(rate, 1), lambda _: arm.set_target(arm.pose), lambda: arm.pose[1, 3], 0)[2]
    assert np.ptp(y) < 0.06 and np.ptp(y[-100:]) < 0.002


@pytest.mark.parametrize("seed", range(6))
def test_a_fast_stream_keeps_clear_of_the_limits_and_the_arms_own_body(seed):
    random, rows = np.random.default_rng(seed), []
    rig, arm = arm_with(FAST | {"max_force": [30, 80][seed % 2]}, ["panda", "fr3"][seed // 3])
    data, robot = rig.simulator.data, arm.robot
    rig.watch = lambda state: rows.append([state.qpos[:7], state.qvel[:7], [data.ncon] * 7])
    goal = pose_at(*random.uniform([-0.25, -0.15, 0], [0.1, 0.15, 0.5]))
    way = way_between(arm.pose, goal) + np.r_[0, 0, 0, random.normal(0, 0.7, 3)]
    streamed(rig, arm, lambda time: time / 1.4 * way, steady(15, 1.4), 1)
    q, dq, contacts = np.array(rows).transpose(1, 0, 2)
    assert not contacts.any() and np.all((robot.lower < q) & (q < robot.upper))
    assert np.all(np.abs(dq) < 0.8 * robot.speed_limit(q, dq))


def test_a_pose_with_a_stiffness_for_each_joint_is_refused():
    rig, arm = arm_with({})
    with pytest.raises(LimitError, match="has 6 values, not 7"):
        rig.controller.start(Target(arm.pose, np.full(7, 10.0)))
    assert rig.controller.law == "tracking"
