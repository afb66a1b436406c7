import numpy as np
import pytest

from panda_core.command_labels import answered_time_ns, label_for
from sim_com_node import Simulator
from sim_com_node.playback import Playback

ZERO = np.zeros(8)


def make(lockstep):
    return Playback(Simulator(), lockstep, publish=lambda state: None, alarm=pytest.fail)


def test_the_wall_clock_takes_late_answers_but_none_from_before_a_reset():
    playback = make(lockstep=False)
    for _ in range(5):
        playback.tick()
    assert playback.command(ZERO, answered_ns=2_000_000)
    for keep_time in True, False:
        playback.reset(time=not keep_time)
        assert not playback.command(ZERO, answered_ns=5_000_000)
        assert playback.simulator.held


def test_resetting_only_the_time_keeps_the_state_and_the_age_of_the_command():
    playback = make(lockstep=True)
    for _ in range(50):
        playback.command(ZERO)
    before = playback.simulator.state
    playback.reset(state=False)
    assert playback.simulator.state.time_ns == 0
    assert playback.simulator.command_age == 0.001
    np.testing.assert_array_equal(playback.simulator.state.qpos, before.qpos)


@pytest.mark.parametrize("lockstep", [False, True])
def test_answers_that_a_reset_overtook_are_no_wrong_labels(lockstep):
    playback = make(lockstep)
    under_way = []
    for periods in 2000, 3:
        for _ in range(periods):
            playback.tick()
        under_way += [playback.simulator.state.time_ns - back for back in (1_000_000, 0)]
        playback.reset()
    assert playback.command(ZERO, answered_ns=0)
    for stamp in under_way:
        assert not playback.command(ZERO, stamp) and not playback.never_happened(stamp)
    # The wall clock's time, a stamp that was never reached, and 1 ms without its leading zeros.
    for label in "1798761600.5", "2.001", "0.1000000":
        stamp = answered_time_ns(label)
        assert not playback.command(ZERO, stamp) and playback.never_happened(stamp)


def test_labels_name_any_stamp_exactly():
    for sec, nanosec in np.random.default_rng(0).integers(0, 10**9, (200, 2)).tolist():
        assert answered_time_ns(label_for(sec, nanosec)) == sec * 10**9 + nanosec
    assert answered_time_ns(str(0.1 + 0.2)) == answered_time_ns("0.3") == 300_000_000
    assert [answered_time_ns(text) for text in ("", "torques", "8", "1.5x")] == [None] * 4
