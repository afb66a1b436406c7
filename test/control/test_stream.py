"""Streams of single points, as MoveIt Servo sends them or a recording is played."""

import numpy as np
import pytest
from rig import Rig

from panda_control.commands import StreamPart
from panda_core.errors import CommandError
from panda_core.robot import PANDA, READY

AHEAD = 0.034
SWING = np.linspace(0.15, -0.2, 7)


def wave(time):
    return READY + SWING * (1 - np.cos(2 * time)), 2 * SWING * np.sin(2 * time)


def send(rig, q, dq):
    rig.controller.start(StreamPart(np.array([AHEAD]), np.array([[q, dq, np.full(7, np.nan)]])))


@pytest.mark.parametrize("has_velocities", [True, False])
@pytest.mark.parametrize("period", [0.01, 0.034])
def test_a_stream_is_followed_and_the_arm_brakes_when_it_ends(joints, has_velocities, period):
    rig, errors = Rig("panda.xml", joints=joints), []
    for time in np.arange(0, 2.3, period):
        q, dq = wave(time + AHEAD)
        send(rig, q, dq if has_velocities else dq * np.nan)
        rig.wait(period)
        errors.append(np.abs(rig.q[:7] - wave(time + period)[0]).max())
    print(f"at worst {max(errors) * 1e3:.1f} mrad off")
    assert max(errors) < 0.01
    last, speed = rig.q[:7], np.abs(rig.joints()[1]).max()
    rig.wait(0.5)
    assert speed > 0.3 and np.abs(rig.joints()[1]).max() < 0.005
    assert np.abs(rig.q[:7] - last).max() < 0.2 * speed


def test_a_stream_that_goes_past_a_limit_stops_short_of_it():
    rig, joint = Rig("panda.xml"), np.eye(7)[0]
    for _ in range(250):
        send(rig, rig.q[:7] + AHEAD * joint, joint)
        rig.wait(0.02)
    assert PANDA.upper[0] - 0.1 < rig.q[0] < PANDA.upper[0] - 0.01


@pytest.mark.parametrize(
    ("q", "complaint"), [(READY + 0.5, "to its start first"), (READY * np.nan, "finite")]
)
def test_a_stream_from_elsewhere_moves_nothing(q, complaint):
    rig = Rig("panda.xml")
    with pytest.raises(CommandError, match=complaint):
        send(rig, q, np.full(7, 0.1))
    rig.wait(0.2)
    np.testing.assert_allclose(rig.q[:7], READY, atol=1e-5)
