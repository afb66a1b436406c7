import signal
import threading
import time
import tracemalloc

import numpy as np
import pytest

from trac_ik_py import InputError, TracIK

FIELDS = "success", "q", "reason", "position_error", "rotation_error", "iterations"


@pytest.fixture(scope="module")
def poses(panda):
    return np.array([panda.true_pose(q) for q in panda.configurations(3000)])


@pytest.mark.parametrize("threads", [None, 1, 5])
def test_rows_equal_single_solves_on_any_number_of_threads(panda, poses, threads):
    poses, seeds = poses.copy(), panda.configurations(len(poses), seed=1)
    poses[7, 2, 3] = 5.0
    bounds = np.where(np.random.default_rng(0).random((len(poses), 6)) < 0.1, 0.02, 0.0)
    batch = panda.ik.solve_batch(poses, seeds, bounds, threads=threads)
    singles = list(map(panda.ik.solve, poses, seeds, bounds))
    for field in FIELDS:
        assert getattr(batch, field).tolist() == [
            each.q.tolist() if field == "q" else getattr(each, field) for each in singles
        ]
    assert np.flatnonzero(batch.reason != "solved").tolist() == [7]
    assert not batch


def test_one_seed_and_one_row_of_bounds_serve_all(panda, poses):
    seed, bounds = np.zeros(7), [0, 0, 0, 0, 0, np.inf]
    batch = panda.ik.solve_batch(poses[:40:2].astype("f4"), seed, bounds)
    assert np.array_equal(batch.q[3], panda.ik.solve(poses[6].astype("f4"), seed, bounds).q)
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
