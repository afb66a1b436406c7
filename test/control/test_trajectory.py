import numpy as np
import pytest
from scipy.interpolate import BPoly

from panda_control.checks import accept
from panda_control.trajectory import Trajectory, at_rest
from panda_core.errors import CommandError
from panda_core.robot import POSITION_LOWER, POSITION_UPPER, READY, VELOCITY_LIMIT

HERE = at_rest(READY)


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
    ],
)
def test_refusals_name_their_cause(times, points, cause):
    with pytest.raises(CommandError, match=cause):
        accept(np.array(times, float), points, HERE)


def test_what_is_accepted_keeps_to_the_limits_between_its_points():
    rng = np.random.default_rng(0)
    accepted = 0
    for _ in range(150):
        points = rng.normal(0, 0.45, (3, 3, 7)) + HERE
        points[-1, 1] = 0
        points[:, rng.integers(1, 4) :] = np.nan
        times = np.cumsum(rng.uniform(0.5, 2, 3))
        try:
            trajectory = accept(times, points, HERE)
        except CommandError:
            continue
        q, dq, _ = trajectory.samples(np.linspace(0, times[-1], 5000)).transpose(1, 0, 2)
        assert np.all((q > POSITION_LOWER - 1e-3) & (q < POSITION_UPPER + 1e-3))
        assert np.all(np.abs(dq) < 1.002 * VELOCITY_LIMIT)
        accepted += 1
    assert 20 < accepted < 130
