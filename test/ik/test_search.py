"""The solve types, the keywords of `solve`, and stepping."""

import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import null_space

import trac_ik_py
from trac_ik_py import Chain, InputError, Joint, Mimic, Reason, TracIK, Tree
from trac_ik_py.problem import SOLVE_TYPES


def assert_solves(case, result, target):
    assert result.success
    assert np.all((case.ik.lower <= result.q) & (result.q <= case.ik.upper))
    assert np.abs(case.true_error(result.q, target)).max() <= 1e-5


def score(ik, solve_type, q, seed):
    if solve_type == "distance":
        return -np.sum((q - seed) ** 2)
    limited = np.isfinite(ik.lower)
    low, high, x = ik.lower[limited], ik.upper[limited], q[limited]
    penalty = -math.expm1(-np.prod((x - low) * (high - x) / (high - low) ** 2))
    values = np.linalg.svd(ik.jacobian(q), compute_uv=False)
    return penalty * (values.prod() if solve_type == "manip1" else values[-1] / values[0])


@pytest.mark.parametrize("solve_type", SOLVE_TYPES[1:])
def test_a_solve_type_returns_the_best_solution_that_it_meets(case, solve_type):
    ik, seed = TracIK(case.ik.chain, 10.0, solve_type=solve_type), case.ik.chain.mid_range()
    for q in case.configurations(3):
        target, met = case.true_pose(q), []
        ik.start(target, is_valid=met.append).step(1500)  # Rejects them all, and so sees them all.
        result = ik.start(target).step(1500)
        assert_solves(case, result, target)
        best = max(score(ik, solve_type, each, seed) for each in met)
        assert score(ik, solve_type, result.q, seed) == pytest.approx(best, rel=1e-6, abs=1e-18)


def test_distance_is_no_farther_than_a_known_solution(panda):
    ik, seed = TracIK(panda.ik.chain, 10.0, solve_type="Distance"), panda.ik.chain.mid_range()
    for q in panda.configurations(50):
        found = ik.start(panda.true_pose(q)).step(8000).q
        assert np.linalg.norm(found - seed) <= np.linalg.norm(q - seed) + 1e-3


def test_narrowed_limits_hold_exactly(case):
    rng = np.random.default_rng(2)
    for q in case.configurations(30):
        lower, upper = q - rng.uniform(0, 0.5, len(q)), q + rng.uniform(0, 0.5, len(q))
        lower[0] = upper[0] = q[0]
        target = case.true_pose(q)
        result = case.ik.solve(target, np.zeros(len(q)), limits=(lower, upper))
        assert_solves(case, result, target)
        assert np.all((lower <= result.q) & (result.q <= upper))


def test_wide_limits_do_not_widen_the_chains(panda):
    for q in panda.configurations(100):
        target = panda.true_pose(q)
        assert_solves(panda, panda.ik.solve(target, limits=([-9] * 7, [math.inf] * 7)), target)


def test_a_mimic_joint_stays_inside_its_own_limits():
    lead = Joint("lead", "revolute", "a", "b", axis=(0, 0, 1), lower=-3, upper=3)
    law = Mimic("lead", -0.7, 0.1)
    follow = Joint("follow", "prismatic", "b", "c", lower=-0.3, upper=0.3, mimic=law)
    ik = TracIK(Chain(Tree(("a", "b", "c"), (lead, follow)), "a", "c"))
    for angle in np.linspace(-1, 1, 21):
        result = ik.solve(ik.fk([angle]), [angle])
        assert result.success == (abs(0.1 - 0.7 * angle) <= 0.3)
        assert abs(-0.7 * result.q[0] + 0.1) <= 0.3


@pytest.mark.parametrize("solve_type", SOLVE_TYPES)
@pytest.mark.parametrize("max_step", [0.1, [0.1, 0.2, 0.0, 0.1, 0.3, 0.1, math.inf]])
def test_no_joint_goes_beyond_max_step(panda, solve_type, max_step):
    ik = TracIK(panda.ik.chain, solve_type=solve_type)
    for seed, far in panda.configurations(20).reshape(10, 2, 7):
        near = np.clip(seed + np.minimum(max_step, 0.05), ik.lower, ik.upper)
        for q in (near, far):
            result = ik.solve(panda.true_pose(q), seed, max_step=max_step, posture=far)
            assert result.success == (q is near)
            assert np.all(np.abs(result.q - seed) <= max_step)


def test_a_posture_is_approached_until_the_null_space_offers_no_more(panda):
    ik, left = panda.ik, []
    for q, posture in panda.configurations(200).reshape(100, 2, 7):
        target = panda.true_pose(q)
        result = ik.solve(target, q, posture=posture)
        assert_solves(panda, result, target)
        assert np.linalg.norm(result.q - posture) <= np.linalg.norm(q - posture) + 1e-9
        if np.all((ik.lower + 1e-3 < result.q) & (result.q < ik.upper - 1e-3)):
            left.append(np.abs(null_space(ik.jacobian(result.q)).T @ (result.q - posture)).max())
    assert len(left) > 20
    assert np.percentile(left, 90) < 0.01


@pytest.mark.parametrize("solve_type", SOLVE_TYPES)
@pytest.mark.parametrize("posture", [None, np.zeros(7)])
def test_the_search_goes_on_after_a_rejection(panda, solve_type, posture):
    ik = TracIK(panda.ik.chain, timeout=0.03, solve_type=solve_type)
    for q in panda.configurations(5):

        def is_valid(found, q=q):
            return abs(found[0] - q[0]) < 0.3

        target = panda.true_pose(q)
        result = ik.solve(target, posture=posture, is_valid=is_valid)
        assert_solves(panda, result, target)
        assert is_valid(result.q)


@pytest.mark.parametrize("solve_type", SOLVE_TYPES)
def test_rejecting_every_solution_is_a_collision(panda, solve_type):
    ik = TracIK(panda.ik.chain, solve_type=solve_type)
    target = panda.true_pose(panda.configurations(1)[0])
    result = ik.solve(target, is_valid=lambda q: q.fill(0))  # What it does to q does no harm.
    assert not result
    assert result.reason == Reason.IN_COLLISION
    assert np.abs(panda.true_error(result.q, target)).max() <= 1e-5


@pytest.mark.parametrize("solve_type", SOLVE_TYPES)
@pytest.mark.parametrize("verdict", [True, False])
def test_a_slow_test_uses_up_the_timeout_but_is_asked_once(panda, solve_type, verdict):
    ik, calls = TracIK(panda.ik.chain, solve_type=solve_type), []
    target = panda.true_pose(panda.configurations(1)[0])
    result = ik.solve(target, is_valid=lambda q: calls.append(time.sleep(0.02)) or verdict)
    assert result.success == verdict
    assert len(calls) == 1


@pytest.mark.parametrize("solver", ["both", "optimiser"])
@pytest.mark.parametrize("posture", [None, np.zeros(7)])
def test_a_stepped_search_ends_as_a_whole_one_does(panda, solver, posture):
    ik = TracIK(panda.ik.chain, timeout=10.0, solver=solver)
    for q in panda.configurations(30):
        whole = ik.solve(panda.true_pose(q), posture=posture)
        search = ik.start(panda.true_pose(q), posture=posture)
        assert search.best.reason == Reason.SEARCHING
        steps = 0
        while not search.done:
            steps += 1
            assert search.step(1).iterations == steps
        assert search.step(5).iterations == whole.iterations
        assert np.array_equal(search.best.q, whole.q)


def test_a_bad_request_is_refused_when_it_starts(panda):
    with pytest.raises(InputError, match="NaN"):
        panda.ik.start(np.full((4, 4), np.nan))
    with pytest.raises(InputError, match="iterations"):
        panda.ik.start(np.eye(4)).step(0)


PAUSED = """
import os, signal, numpy as np
from panda_core.paths import PANDA_URDF
from trac_ik_py import TracIK, search
ik = TracIK.from_urdf(PANDA_URDF, "panda_link0", "panda_link8", timeout=0.05)
kernel, verdicts = search.compiled_advance(True), iter([False] * 60 + [True])
def stop_once(*arguments):
    report = kernel(*arguments)
    if report[3] == search.SLICE:
        os.kill(os.getpid(), signal.SIGSTOP)
    return report
search.compiled_advance = lambda _: stop_once
result = ik.solve(ik.fk(ik.lower + 1), is_valid=lambda q: next(verdicts))
print(result.reason, result.iterations > search.SLICE)
"""


def test_a_pause_of_the_process_takes_nothing_from_the_timeout():
    root = Path(trac_ik_py.__file__).parents[1]
    with subprocess.Popen(
        [sys.executable, "-c", PAUSED], cwd=root, stdout=subprocess.PIPE
    ) as child:
        assert os.WIFSTOPPED(os.waitpid(child.pid, os.WUNTRACED)[1])
        time.sleep(0.3)
        child.send_signal(signal.SIGCONT)
        assert child.stdout.read() == b"solved True\n"
