"""Each solver alone, and the optimiser's objectives against independent formulas."""

import math

import numba
import numpy as np
import pinocchio
import pytest
from scipy.optimize import minimize

from panda_core.kernels.lanes import read
from panda_core.kernels.spatial import sin_cos
from trac_ik_py import ChainBuilder, TracIK
from trac_ik_py.kernels import goal, layout
from trac_ik_py.kernels.kinematics import forward
from trac_ik_py.kernels.objectives import objective
from trac_ik_py.problem import OBJECTIVES

SETTINGS = [{"solver": "newton"}] + [{"solver": "optimiser", "objective": o} for o in OBJECTIVES]


@numba.njit(_nrt=False)
def evaluate(segments, state, variables, pose, bounds):
    search = state[0]
    goal.set_bounds(search, bounds, 0.0)
    goal.set_target(search, pose)
    goal.error_of(search, forward(segments, variables, read(search.base), goal.ROTATION_WEIGHT))
    search.needs_rates |= search.objective >= layout.DUAL_QUAT
    if search.needs_rates:
        goal.forgive_slack(search, variables)
    goal.weigh(search)
    return objective(search, variables)


def value_and_gradient(case, name, q, target, bounds):
    state, variables = np.zeros(1, layout.SEARCH), np.zeros(len(q), layout.VARIABLE)
    state["objective"], variables["q"] = OBJECTIVES.index(name), q
    if name == "joint":
        state["seed_weight"], state["shift"] = 0.1, 0.03
    return evaluate(case.ik.chain.segments, state, variables, target, bounds), variables["gradient"]


@pytest.mark.parametrize("name", OBJECTIVES)
@pytest.mark.parametrize("bounds", [np.zeros(6), np.array([0.05, 0, 0, 0, 0.2, math.inf])])
def test_gradients_match_finite_differences(case, name, bounds):
    for goal_q, far in case.configurations(6).reshape(3, 2, -1):
        target = case.true_pose(goal_q)
        for q in (far, goal_q + 2e-3):
            value, gradient = value_and_gradient(case, name, q, target, bounds)
            if value == 0:
                continue  # Inside the bounds, where a search has already stopped.
            differences = [
                value_and_gradient(case, name, q + step, target, bounds)[0]
                - value_and_gradient(case, name, q - step, target, bounds)[0]
                for step in 1e-7 * np.eye(len(q))
            ]
            assert gradient == pytest.approx(np.array(differences) / 2e-7, abs=1e-6)


def test_objectives_match_their_definitions(panda):
    for q, other in panda.configurations(40).reshape(20, 2, 7):
        target = panda.true_pose(other)
        error = panda.true_error(q, target) * [1, 1, 1, 0.2, 0.2, 0.2]
        screw = pinocchio.log6(np.linalg.inv(target) @ panda.true_pose(q)).vector
        expected = {"sum_sq": error @ error, "l2": math.hypot(*error), "dual_quat": screw @ screw}
        for name, value in expected.items():
            found = value_and_gradient(panda, name, q, target, np.zeros(6))[0]
            assert found == pytest.approx(value)


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda each: "-".join(each.values()))
@pytest.mark.parametrize("bounds", [[0] * 6, [0.01, 0, 0, 0, 0, math.inf]])
def test_each_solver_solves_alone(case, settings, bounds):
    ik = TracIK(case.ik.chain, timeout=1.0, **settings)
    for q in case.configurations(20):
        target = case.true_pose(q)
        result = ik.solve(target, bounds=bounds)
        assert result.success
        assert np.all((ik.lower <= result.q) & (result.q <= ik.upper))
        assert np.all(np.abs(case.true_error(result.q, target)) <= np.maximum(bounds, 1e-5))


def test_the_optimiser_converges_onto_active_limits(panda):
    ik = TracIK(panda.ik.chain, timeout=1.0, solver="optimiser")
    iterations = []
    for q in panda.configurations(50):
        q[[1, 4]] = ik.upper[1], ik.lower[4]
        result = ik.solve(panda.true_pose(q), q + 0.05, max_step=0.2)
        assert result.success
        iterations.append(result.iterations)
    assert np.median(iterations) < 25


def test_the_joint_objective_ends_as_near_the_seed_as_slsqp(panda):
    ik = TracIK(panda.ik.chain, timeout=1.0, solver="optimiser", objective="joint")
    ratios = []
    for change in np.random.default_rng(0).uniform(-0.4, 0.4, (10, 2, 7)):
        q = np.array([0, -0.8, 0, -2, 0, 1.6, 0.8]) + change[0]
        seed, target = q + change[1], panda.true_pose(q)
        nearest = minimize(
            lambda x, seed=seed: np.sum((x - seed) ** 2),
            q,
            method="SLSQP",
            constraints={"type": "eq", "fun": panda.true_error, "args": (target,)},
        )
        ratios.append(np.sum((ik.solve(target, seed).q - seed) ** 2) / nearest.fun)
    assert np.median(ratios) == pytest.approx(1, abs=0.002)


def test_by_default_the_optimiser_gets_turns(panda):
    """Newton goes first, so the objective shows only in long searches."""
    solvers = [TracIK(panda.ik.chain, 1.0, objective=name) for name in ("sum_sq", "l2")]
    target = panda.true_pose(panda.configurations(1)[0])
    seen = [[], []]
    for ik, found in zip(solvers, seen, strict=True):
        ik.start(target, is_valid=lambda q, found=found: found.append(tuple(q))).step(2000)
    assert seen[0][0] == seen[1][0]
    assert seen[0] != seen[1]


def test_a_very_long_chain_is_left_to_newton():
    builder = ChainBuilder()
    for index in range(200):
        builder = builder.revolute(
            f"joint{index}", "xyz"[index % 3], xyz=(0, 0, 0.01), limits=(-1, 1)
        )
    chain = builder.build()
    both, newton = (
        TracIK(chain, 10.0, solver=name)
        .start(chain.fk([0.1] * 200), is_valid=lambda q: False)
        .step(700)
        for name in ("both", "newton")
    )
    assert (both.iterations, both.position_error) == (700, newton.position_error)
    assert both.position_error <= 1e-5


def test_the_inline_sine_and_cosine_match_the_librarys():
    function = numba.njit(lambda angle: sin_cos(angle))
    angles = np.random.default_rng(0).uniform(-1, 1, (500, 1)) * [1e-3, 7, 1e3, 1e8]
    for angle in [*angles.flat, *(np.pi / 2 * np.arange(-8, 9))]:
        assert function(angle) == pytest.approx((math.sin(angle), math.cos(angle)), abs=1e-15)
