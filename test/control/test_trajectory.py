import numpy as np
import pytest
from scipy.interpolate import BPoly

from panda_control.motion.checks import accept
from panda_control.trajectory import Trajectory, at_rest
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.robot import READY

HERE, ARM = at_rest(READY), Dynamics()


@pytest.mark.parametrize("given", [1, 2, 3])
def test_interpolation_is_scipys(given):
    rng = np.random.default_rng(given)
    times, points = np.cumsum(rng.uniform(0.1, 2, 6)), rng.normal(size=(6, 3, 7))
    expected = BPoly.from_derivatives(times, points[:, :given])
    points[:, given:] = np.nan
    trajectory = Trajectory(times, points)
    moments = rng.uniform(times[0], times[-1], 50)
    truth = np.stack([expected(moments, order) for order in range(3)], axis=1)
    np.testing.assert_allclose([trajectory.sample(time) for time in moments], truth, atol=1e-9)
    np.testing.assert_allclose(trajectory.samples(moments), truth, atol=1e-9)
    np.testing.assert_array_equal(trajectory.sample(times[-1]), at_rest(points[-1, 0]))


def points_at(*offsets, velocity=0.0):
    """Joint 1 at offsets from the ready pose."""
    points = np.tile(HERE, (len(offsets), 1, 1))
    points[:, 0, 0] = offsets
    points[:-1, 1, 0] = velocity
    return points


@pytest.mark.parametrize(
    ("times", "points", "cause"),
    [
        ([], np.zeros((0, 3, 7)), "1 to 100000 points"),
        ([1], points_at(np.nan), "finite"),
        ([1, 1], points_at(0, 0.1), "times must rise"),
        ([-2, -1], points_at(0, 0), "ended 1.000 s ago"),
        ([1], np.ones((1, 3, 7)), "velocity must be zero"),
        ([0, 1], points_at(0.02, 0.1), "would jump by 0.020"),
        ([0], points_at(0.5), "would jump"),
        ([-1, 1], points_at(0, 1), "would jump by 0.500"),
        ([9], points_at(3), "outside its range"),
        ([5, 9], points_at(2.8, 2.8, velocity=1), "outside its range"),
        ([0.8], points_at(1), "above its limit of 2.175"),
        ([1e6], points_at(1), "longer than"),
        ([1, 2], points_at(1, 2, velocity=2.176), r"2\.176 rad/s .* above its limit of 2.175"),
        ([0.15], points_at(0.15), "accelerate at .* above its limit of 15"),
        ([0, 1], points_at(0, 1, velocity=2), "give each point its velocities"),
    ],
)
def test_refusals_name_their_cause(times, points, cause):
    with pytest.raises(CommandError, match=cause):
        accept(np.array(times, float), points, HERE, ARM)


def test_a_load_that_the_motors_cannot_lift_is_refused():
    laden = Dynamics(payload_mass=3, payload_center=(0, 0, 0.5))
    reaching = at_rest(np.r_[READY[:5], 3.1, READY[6]])[None]
    assert accept(np.array([3.0]), reaching, HERE, ARM).end == 3
    with pytest.raises(CommandError, match=r"panda_joint6 would need .* above its limit of 12"):
        accept(np.array([3.0]), reaching, HERE, laden)


def test_a_smooth_trajectory_is_taken_as_it_is():
    points = points_at(0.4, 0.0)
    points[:, 2] = np.nan
    accepted = accept(np.array([1.0, 2.0]), points, HERE, ARM)
    np.testing.assert_array_equal(accepted.times, [0, 1, 2])
    np.testing.assert_array_equal(accepted.points[1:], points)


def test_corners_are_cut_by_no_more_than_the_path_tolerance():
    times, points = np.array([1.0, 2.0]), points_at(0.6, 0.0)
    points[:, 1:] = np.nan
    turn = accept(times, points, HERE, ARM).positions(np.linspace(0, 3, 3000))[:, 0]
    assert 0.55 < turn.max() < 0.595 and turn.min() > -1e-12 and turn[-1] == pytest.approx(0)
    with pytest.raises(CommandError, match="give each point its velocities"):
        accept(times, points, HERE, ARM, tolerance=0.005)


def test_a_day_of_straight_lines_stays_a_few_points():
    points = points_at(2.0, -2.0)
    points[:, 1:] = np.nan
    assert len(accept(np.array([40_000.0, 86_000.0]), points, HERE, ARM).times) < 20
