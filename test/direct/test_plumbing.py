"""The channel and the ring between the client and the loop."""

import os
from tempfile import TemporaryFile

import numpy as np
import pytest

from panda_control.client.backends.direct.channel import Channel
from panda_control.client.backends.direct.ring import Ring
from panda_control.trajectory import Trajectory


def test_messages_of_any_size_arrive_whole_and_in_order():
    (ours, theirs), random = Channel.pair(), np.random.default_rng(0)
    sent = [
        ("x" * size, random.random((rows, 7)), random.random((rows, 3))[:, 0])
        for size, rows in 10 ** random.integers(0, 6, (20, 2))
    ]
    for message in sent:
        ours.send(*message)
    ours.hang_up()
    for message in sent:
        np.testing.assert_equal(theirs.receive(), message)
    with pytest.raises(EOFError):
        theirs.receive()
    ours.close(), theirs.close()


def test_a_trajectory_that_was_sent_gives_the_same_samples():
    (ours, theirs), random = Channel.pair(), np.random.default_rng(0)
    for rows in 1, 2, 5000:
        sent = Trajectory(random.random(rows).cumsum(), random.random((rows, 3, 7)))
        ours.send(sent)
        (received,) = theirs.receive()
        for time in random.uniform(-1, sent.end + 1, 50):
            np.testing.assert_array_equal(received.sample(time), sent.sample(time))
    ours.close(), theirs.close()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_reader_never_gets_a_torn_or_misplaced_row_from_another_process():
    with TemporaryFile() as file:
        ring, rows, seen = Ring(file.fileno(), 4, 400), 20_000, 0
    if not (writer := os.fork()):
        for number in range(rows):
            ring.append(np.full(400, float(number)))
        os._exit(0)
    while (count := ring.count) < rows or not seen:
        for number in range(max(count - 6, 0), count + 2):
            if (row := ring.row(number)) is not None:
                assert (row == number).all()
                seen += 1
    os.waitpid(writer, 0)
    assert [row[0] for row in ring.rows(0, rows)] == list(range(rows - 4, rows))
