import numpy as np
import pytest

from panda_core.dynamics import Dynamics
from panda_tools.report.payload import estimate_payloads
from panda_tools.report.run import Signal
from panda_tools.report.sections import describe

CENTER = 0.03, -0.02, 0.13


@pytest.fixture(scope="module")
def loaded(simulate):
    return simulate(0.5, CENTER)


def estimate(run, seed=0, every=1, velocities=True, disturb=lambda effort: None):
    """With a real arm's kind of noise, sensor offsets and friction."""
    time, q, dq, effort = (column[::every] for column in run[:4])
    random = np.random.default_rng(seed)
    effort = effort + 0.2 * random.normal(size=effort.shape) + 0.5 * random.normal(size=9)
    effort += 0.3 * np.tanh(dq / 0.02)
    disturb(effort)
    q, dq = q + 1e-5 * random.normal(size=q.shape), dq + 0.005 * random.normal(size=q.shape)
    velocity = Signal(time, dq) if velocities else None
    (result,) = estimate_payloads(Dynamics(), Signal(time, q), velocity, Signal(time, effort))
    return result


@pytest.mark.parametrize("options", [{}, {"every": 5}, {"velocities": False}])
def test_half_a_kilogram_is_found_within_three_percent(loaded, options):
    found = estimate(loaded, **options)
    print(describe(found))
    assert found.mass == pytest.approx(0.5, rel=0.03) and found.knows_center
    np.testing.assert_allclose(found.center, CENTER, atol=0.006)


def test_the_bounds_are_honest(loaded):
    found = [estimate(loaded, seed) for seed in range(30)]
    errors = np.array([(each.mass - 0.5) / each.mass_doubt for each in found])
    print(f"worst of 30: {max(abs(each.mass - 0.5) for each in found) / 0.5:.2%}")
    assert (np.abs(errors) < 1).sum() >= 26 and np.std(errors) > 0.2


def test_a_knock_does_not_count(loaded):
    def knock(effort):
        effort[2000:2400, :7] += 8

    assert estimate(loaded, disturb=knock).mass == pytest.approx(0.5, rel=0.03)


def test_an_empty_hand_carries_nothing(simulate):
    found = estimate(simulate(0))
    assert abs(found.mass) < 0.015 and not found.knows_center


@pytest.mark.parametrize("turn", [0, 1])
def test_standing_still_or_turning_the_base_is_too_poor(simulate, turn):
    goal = [turn, -0.785, 0, -2.356, 0, 1.571, 0.785]
    assert "too poor" in describe(estimate(simulate(0.5, goals=[goal], seconds=3)))
