import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from panda_core.kernels import lanes
from panda_core.kernels.formula import formula
from panda_core.kernels.jit import entry_point
from panda_core.kernels.lanes import read, write
from panda_core.kernels.spatial import IDENTITY, compose, invert, sin_cos, turn_about_z

MANY = np.dtype([("a", "f4", 8), ("b", "f4", 8), ("out", "f4", (8, 8)), ("frame", "f4", (4, 3, 8))])
ONE = np.dtype([("frame", "f8", (4, 3)), ("out", "f8", (4, 3))])


@formula
def _turned_back(frame, angle):
    return compose(turn_about_z(frame, angle), invert(frame))


@entry_point
def _work_out(many, one):
    record, frame = many[0], read(one[0].frame)
    a, b = read(record.a), read(record.b)
    total = lanes.spread(1)
    total += 2 * a - b / 3.0
    chosen = lanes.where((a < b) & ~(a >= 0), -a, 5.0)
    sin, cos = sin_cos(a)
    rows = total, chosen, lanes.clip(a, -1.0, 2.0), lanes.sqrt(abs(a)), sin, cos
    write(record.out, (*rows, lanes.steps(1.0, 0.5), lanes.with_lane(b, 3, 7.0)))
    write(record.frame, _turned_back(frame, a))
    write(one[0].out, compose(IDENTITY, _turned_back(frame, lanes.lane(a, 2))))
    below = lanes.bits(a < 0)
    return below, lanes.lowest_bit(below), lanes.any_lane(a > 9), lanes.least(a), lanes.most(a)


@pytest.mark.parametrize("seed", range(5))
def test_lanes_compute_what_numpy_does_and_a_formula_serves_one_number_too(seed):
    random, many, one = np.random.default_rng(seed), np.zeros(1, MANY), np.zeros(1, ONE)
    many["a"], many["b"] = random.uniform(-10, 10, (2, 8))
    rotation, position = Rotation.from_quat(random.normal(size=4)), random.normal(size=3)
    one["frame"] = np.r_[rotation.as_matrix().T, [position]]
    a, b, answers = many["a"][0], many["b"][0], _work_out(many, one)

    below = np.flatnonzero(a < 0)
    assert answers == (sum(1 << below), below[0], any(a > 9), a.min(), a.max())
    expected = [1 + 2 * a - b / 3, np.where((a < b) & (a < 0), -a, 5), a.clip(-1, 2), abs(a) ** 0.5]
    expected += [np.sin(a), np.cos(a), 1 + np.arange(8) / 2, [*b[:3], 7, *b[4:]]]
    np.testing.assert_allclose(many["out"][0], expected, rtol=1e-6, atol=1e-6)
    turns = Rotation.from_rotvec(np.outer(a, rotation.as_matrix()[:, 2]))
    frames = np.concatenate([turns.as_matrix().T, [(position - turns.apply(position)).T]])
    np.testing.assert_allclose(many["frame"][0], frames, atol=5e-6)
    np.testing.assert_allclose(one["out"][0], frames[..., 2], atol=1e-13)
