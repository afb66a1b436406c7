import pickle
import signal
import threading
import time
import tracemalloc

import numpy as np
import pytest

from trac_ik_py import Chain, InputError, Joint, TracIK, Tree

FIELDS = "success", "q", "reason", "position_error", "rotation_error", "iterations"


@pytest.fixture(scope="module")
def poses(panda):
    return np.array([panda.true_pose(q) for q in panda.configurations(3000)])


@pytest.mark.parametrize("threads", [None, 5])
def test_a_row_does_not_depend_on_its_neighbours_or_the_threads(panda, poses, threads):
    poses, seeds = poses.copy(), panda.configurations(len(poses), seed=1)
    poses[7, 2, 3] = 5.0
    bounds = np.where(np.random.default_rng(0).random((len(poses), 6)) < 0.1, 0.02, 0.0)
    batch = panda.ik.solve_batch(poses, seeds, bounds, threads=1)
    order = np.random.default_rng(0).permutation(len(poses))
    shuffled = panda.ik.solve_batch(poses[order], seeds[order], bounds[order], threads=threads)
    alone = panda.ik.solve_batch(poses[9:10], seeds[9], bounds[9])
    for field in FIELDS:
        assert getattr(batch, field)[order].tolist() == getattr(shuffled, field).tolist()
        assert getattr(batch, field)[9:10].tolist() == getattr(alone, field).tolist()
    assert np.flatnonzero(batch.reason != "solved").tolist() == [7]
    assert not batch
    singles = [each.q for each in map(panda.ik.solve, poses, seeds, bounds)]
    assert np.mean(np.abs(batch.q - singles).max(axis=1) < 0.01) > 0.9


@pytest.mark.parametrize("epsilon", [1e-2, 1e-5, 1e-10])
@pytest.mark.parametrize("bounds", [[0] * 6, [0.01, 0, 0, 0, 0, np.inf]])
def test_every_row_is_right_in_double_precision_on_any_chain(case, epsilon, bounds):
    ik = TracIK(case.ik.chain, timeout=1.0, epsilon=epsilon)
    targets = [case.true_pose(q) for q in case.configurations(21)]
    batch = ik.solve_batch(targets, bounds=bounds, threads=1)
    errors = np.array(list(map(case.true_error, batch.q, targets)))
    assert batch
    assert np.all((ik.lower <= batch.q) & (batch.q <= ik.upper))
    assert np.all(np.abs(errors) <= np.maximum(bounds, epsilon) + 1e-14)
    assert batch.position_error == pytest.approx(np.linalg.norm(errors[:, :3], axis=1), abs=1e-12)


def test_a_seed_that_is_a_solution_comes_back_unchanged(panda, poses):
    seeds = panda.configurations(len(poses))
    batch = panda.ik.solve_batch(poses, seeds)
    assert np.array_equal(batch.q, seeds)
    assert np.all(batch.iterations == 1)


def test_rows_that_single_precision_cannot_hold_are_solved_all_the_same():
    slide = Joint("slide", "prismatic", "base", "cart", lower=-1e6, upper=1e6)
    hinge = Joint("hinge", "continuous", "cart", "tip", axis=(0, 0, 1))
    ik = TracIK(Chain(Tree(("base", "cart", "tip"), (slide, hinge)), "base", "tip"))
    goals = np.random.default_rng(0).uniform(1e5, 2e5, (20, 2))
    batch = ik.solve_batch([ik.fk(q) for q in goals], goals + 0.1)
    assert batch.q == pytest.approx(goals, rel=0, abs=1e-5)


def test_a_solver_that_has_been_used_can_be_sent_to_another_process(panda, poses):
    q = panda.ik.solve(poses[0]).q
    assert np.array_equal(pickle.loads(pickle.dumps(panda.ik)).solve(poses[0]).q, q)


def test_one_seed_and_one_row_of_bounds_serve_all(panda, poses):
    seed, bounds, some = np.zeros(7), [0, 0, 0, 0, 0, np.inf], poses[:40:2].astype("f4")
    batch = panda.ik.solve_batch(some, seed, bounds)
    assert np.array_equal(batch.q, panda.ik.solve_batch(some, [seed] * 20, [bounds] * 20).q)
    assert batch
    assert not seed.any()


def test_a_batch_keeps_the_solve_type(panda, poses):
    ik, seed = TracIK(panda.ik.chain, solve_type="distance"), panda.ik.chain.mid_range()
    near, first = (
        np.linalg.norm(each.solve_batch(poses[:20]).q - seed, axis=1) for each in (ik, panda.ik)
    )
    assert np.all(near <= first)
    assert near.mean() < 0.97 * first.mean()


def test_an_empty_batch_is_solved(panda):
    assert panda.ik.solve_batch([]).q.shape == (0, 7)


@pytest.mark.parametrize("name", ["poses", "seeds", "bounds"])
def test_the_first_bad_row_is_named(panda, poses, name):
    arguments = {"poses": poses.copy(), "seeds": np.zeros((3000, 7)), "bounds": np.zeros((3000, 6))}
    arguments[name][[1234, 2999], 0] = np.nan
    with pytest.raises(InputError, match=f"row 1234: {name[:4]}"):
        panda.ik.solve_batch(**arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"poses": np.eye(4)}, r"\(N, 4, 4\)"),
        ({"poses": [np.eye(4), np.eye(3)]}, "row 1"),
        ({"seeds": np.zeros((3, 7))}, r"\(7,\) or \(2, 7\)"),
        ({"threads": 0}, "threads"),
    ],
)
def test_a_malformed_batch_is_refused(panda, poses, arguments, cause):
    with pytest.raises(InputError, match=cause):
        panda.ik.solve_batch(**{"poses": poses[:2]} | arguments)


def test_a_row_takes_a_few_hundred_bytes(panda, poses):
    many = np.tile(poses, (10, 1, 1))
    panda.ik.solve_batch(poses[:1])
    tracemalloc.start()
    panda.ik.solve_batch(many, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * len(many)


def test_ctrl_c_stops_every_thread(panda, poses):
    """Left alone, this batch would run for days."""

    def workers():
        return [each for each in threading.enumerate() if each.name.startswith("trac_ik_py")]

    def interrupt():
        while len(workers()) < 2:
            time.sleep(0.01)
        time.sleep(0.1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    ik = TracIK(panda.ik.chain, timeout=1000.0, solve_type="distance")
    # A process that was started in the background ignores SIGINT.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        ik.solve_batch(poses, threads=2)
    signal.signal(signal.SIGINT, previous)
    assert not workers()
