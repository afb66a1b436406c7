"""A trajectory is followed within the limits, or rejected. The simulated arm is the judge."""

import mujoco
import numpy as np
import pytest
from rig import Rig

from panda_control.outcomes import Code
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory
from panda_core import robot
from panda_core.errors import CommandError
from panda_core.robot import PANDA, READY

JOINT1 = np.eye(7)[0]


def free_rig(start=READY, **options):
    """Neither contacts nor the joints' end stops hide what the controller does."""
    rig = Rig("panda.xml", **options)
    rig.simulator.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    rig.simulator.model.jnt_limited[:7] = False
    return placed(rig, start)


def placed(rig, q):
    rig.simulator.reset()
    rig.simulator.data.qpos[:7] = q
    rig.simulator.refresh()
    rig.wait(0.003)
    return rig


def follow_within_limits(rig, trajectory):
    """The positions, each millisecond."""
    states = [rig.simulator.state]
    rig.watch = states.append
    assert rig.follow(trajectory).outcome.code == Code.SUCCESSFUL
    q, dq, torque = np.array([state[1:] for state in states])[:, :, :7].swapaxes(0, 1)
    assert np.all((q > PANDA.lower - 5e-4) & (q < PANDA.upper + 5e-4))
    assert np.all(np.abs(dq) <= PANDA.velocity)
    assert np.all(np.abs(dq[20:] - dq[:-20]) / 0.02 <= 1.1 * robot.PANDA.acceleration)
    assert np.all(np.abs(torque) < robot.PANDA.torque)
    assert np.abs(np.diff(torque, axis=0)).max() <= 1
    np.testing.assert_allclose(q[-1], trajectory.points[-1, 0], atol=1e-3)
    return q


def given(times, positions, velocities=np.nan, accelerations=np.nan):
    rows = np.broadcast_arrays(positions, velocities, accelerations)
    return Trajectory(np.array(times, float), np.stack(rows, axis=1))


@pytest.mark.parametrize("digits", [12, 4])
def test_a_point_each_millisecond_with_zero_velocity_is_followed_gently(digits):
    times = np.linspace(0, 2, 2001)
    positions = (READY + 0.25 * times[:, None] * JOINT1).round(digits)
    q = follow_within_limits(free_rig(), given(times, positions, 0.0))
    assert np.abs(np.diff(q, axis=0)).max() < 0.3e-3 and len(q) < 2150


@pytest.mark.parametrize("mode", ["tracking", "joint_impedance"])
@pytest.mark.parametrize("speed", [0.05, 0.5, 1.0])
def test_gentle_positions_alone_arrive_about_on_time(speed, mode):
    rig = free_rig(settings=ControllerSettings(mode=mode))
    q = follow_within_limits(rig, given([1], [READY + speed]))
    assert len(q) < 1400 and np.all(q <= READY + speed + 1e-3)


@pytest.mark.parametrize("joint", [0, 1, 6])
@pytest.mark.parametrize("speed", [1.0, 2.1])
def test_positions_alone_stop_at_a_joints_limit_or_are_rejected(joint, speed):
    edge = np.where(np.arange(7) == joint, PANDA.upper, READY)
    try:
        follow_within_limits(free_rig(), given([(edge - READY).max() / speed], [edge]))
    except CommandError as error:
        assert speed > 2 and "give each point its velocities" in str(error)


def random_trajectory(random, start):
    """Well-formed, of any kind that a client may send, and often near a limit."""
    count = random.choice([1, 2, 4, 12, 300])
    if count == 300:
        times = np.arange(count) * random.choice([0.001, 0.004])
        phase = np.pi * random.integers(1, 5) * times[:, None] / times[-1]
        size = random.normal(size=7) * times[-1] ** 2 * random.choice([0.01, 0.05, 0.2])
        positions = start + size * (1 - np.cos(phase))
        positions += random.choice([0, 1e-5, 1e-3]) * random.normal(size=positions.shape)
    else:
        steps = random.uniform(0.05, 1, (count, 1)) * 2 / count**0.7
        times = np.cumsum(steps)
        speeds = random.uniform(-1, 1, (count, 7)) * (random.random(7) < 0.6)
        positions = start + np.cumsum(steps * speeds * random.choice([0.2, 0.8, 1.5, 2.4]), axis=0)
    positions = positions.clip(PANDA.lower, PANDA.upper)
    velocities = np.gradient(positions, times, axis=0) if count > 1 else 0 * positions
    velocities *= random.choice([0, 1, 1])
    velocities[-1] = 0
    accelerations = random.normal(size=positions.shape) * random.choice([0, 2, 8])
    return given(times, *[positions, velocities, accelerations][: random.integers(1, 4)])


@pytest.mark.parametrize("seed", range(6))
def test_no_random_trajectory_is_accepted_and_then_breaks_a_limit(seed):
    random, accepted = np.random.default_rng(seed), 0
    rig = free_rig(random.uniform(PANDA.lower, PANDA.upper), delay=seed % 2)
    for _ in range(40):
        try:
            if random.random() < 0.3:  # It takes the place of one that is under way.
                rig.start(random_trajectory(random, rig.q[:7]))
                rig.wait(random.uniform(0.05, 0.4))
            follow_within_limits(rig, random_trajectory(random, rig.q[:7]))
            accepted += 1
        except CommandError:
            rig.wait(0.01)
    assert 5 <= accepted <= 32


def test_moveits_plans_are_stretched_a_few_percent_at_most_and_followed(moveit_plans):
    rig = free_rig()
    for plan in moveit_plans:
        placed(rig, plan.points[0, 0])
        if plan.end < 10:
            assert len(follow_within_limits(rig, plan)) < 1050 * plan.end + 10
        else:
            assert rig.start(plan).trajectory.end == plan.end
