import numpy as np

from sim_com_node.playback import Pacer


def test_jitter_and_missed_ticks_do_not_drift():
    rng = np.random.default_rng(0)
    pacer = Pacer(0.001, now=100.0)
    ticks = np.arange(1, 60_001)
    ticks = ticks[(ticks % 500 > 8) & (rng.random(60_000) > 0.05) | (ticks > 59_900)]
    counts = [pacer.due(100 + (tick + rng.uniform(0.01, 0.9)) / 1000) for tick in ticks]
    assert sum(counts) == 60_000
    assert max(counts) == 2


def test_a_stall_is_not_made_up():
    pacer = Pacer(0.001, now=0.0)
    assert [pacer.due(5.0005 + tick / 1000) for tick in range(100)] == [1] * 100


def test_nothing_is_due_early():
    assert Pacer(0.1, now=0.0).due(0.09) == 0
