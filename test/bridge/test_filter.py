"""The safety filter alone, on inputs that no robot would give."""

import numpy as np
import pytest

from panda_bridge.settings import BridgeSettings
from panda_control.safety.filter import SafetyFilter
from panda_control.safety.torque_stop import Phase
from panda_control.trajectory import Trajectory, at_rest
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError, ParameterError
from panda_core.robot import PANDA, READY

GRAVITY = Dynamics().update(READY).gravity()
UPRIGHT = np.array([0, 0, 0, -0.2, 0, 3, 0])


class Feed:
    def __init__(self, **settings):
        self.settings = BridgeSettings(**settings)
        self.filter = SafetyFilter(self.settings)
        self.now, self._random = 100.0, np.random.default_rng(0)

    def cycle(self, command, q=READY, dq=0.0, dt=0.001, noise=1e-6, lateness=0.0):
        if command is not None:
            self.filter.on_command(self.now, [*command, 0.0])
        self.now += dt
        joints = at_rest(q) + noise * self._random.normal(size=(3, 7))
        joints[1] += dq
        return self.filter.on_state(self.now, self.now, joints, lateness)

    def enable(self, command=GRAVITY, q=READY, dq=0.0):
        for _ in range(2):
            self.cycle(command, q, dq)
        self.filter.prepare(self.now)
        self.filter.enable(self.now)
        return self


@pytest.mark.parametrize("payload", [0, 1.5])
@pytest.mark.parametrize("compensated", [False, True])
def test_gravity_is_taken_out_and_the_rest_ramps_up_from_zero(compensated, payload):
    holding = Dynamics(payload_mass=payload).update(READY).gravity() * (not compensated)
    feed = Feed(gravity_compensation=compensated, payload_mass=payload)
    assert feed.cycle(holding) is None
    feed.enable(holding)
    outputs = [feed.cycle(holding + 2) for _ in range(3)]
    np.testing.assert_allclose(outputs, np.tile([[0.95], [1.9], [2]], 7), atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "start", "cause"),
    [
        ({}, {"command": np.zeros(7)}, "leaves gravity out"),
        ({"gravity_compensation": True}, {}, "gravity is in it twice"),
        ({}, {"command": GRAVITY + 6}, "hold the present pose"),
        ({}, {"command": None}, "start the sender"),
        ({}, {"dq": 0.1}, "moving"),
        ({}, {"command": np.zeros(7), "q": UPRIGHT}, "too weak in this pose"),
        ({"box_upper": (1, 1, 0.4)}, {}, "leaving its box"),
    ],
)
def test_enabling_is_refused_with_the_cause(settings, start, cause):
    feed = Feed(**settings)
    with pytest.raises(CommandError, match=cause):
        feed.enable(**start)
    assert feed.filter.phase is Phase.HOLDING


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"command": None}, "no fresh command"),
        ({"noise": 0}, "frozen"),
        ({"lateness": 0.2}, "s old"),
        ({"dq": 1.8}, "velocity limit"),
        ({"q": np.r_[PANDA.upper[0] - 0.1, READY[1:]], "dq": np.eye(7)[0]}, "position limit"),
        ({"dt": -0.001}, "went back"),
    ],
)
def test_a_stop_is_latched_with_its_cause(inputs, cause):
    feed = Feed().enable()
    for _ in range(60):
        feed.cycle(**{"command": GRAVITY} | inputs)
    for _ in range(200):
        feed.cycle(GRAVITY + 3)
    assert feed.filter.phase is Phase.RELEASING and not feed.filter.on_tick(feed.now).any()
    feed.filter.held()
    assert feed.cycle(GRAVITY + 3) is None and cause in feed.filter.cause
    assert feed.enable().filter.cause == ""


def test_a_command_that_says_it_includes_gravity_gets_none_added():
    feed = Feed(gravity_compensation=True).enable(np.zeros(7))
    feed.filter.on_command(feed.now, [*GRAVITY, 0], includes_gravity=True)
    assert np.abs(feed.cycle(None)).max() < 1e-3


@pytest.mark.parametrize("value", [1e308, -1e308, 1e150, np.nan, np.inf])
@pytest.mark.parametrize("row", range(3))
@pytest.mark.parametrize("braking", [False, True])
def test_an_absurd_state_is_refused_and_leaves_no_trace(braking, row, value):
    feed = Feed().enable()
    feed.cycle(GRAVITY + 3)
    if braking:
        feed.filter.stop("it was asked for")
    joints = at_rest(READY)
    joints[row, 1] = value
    with pytest.raises(CommandError, match="must be finite"):
        feed.filter.on_state(feed.now, feed.now + 0.001, joints)
    with pytest.raises(CommandError, match="must be finite"):
        feed.filter.on_state(feed.now, np.nan, at_rest(READY))
    assert np.abs(feed.cycle(GRAVITY)).max() < 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stamp", [-1e308, 0.0, 1e308])
@pytest.mark.parametrize("sign", [-1, 1])
def test_the_largest_inputs_that_pass_give_a_torque_within_the_limit(sign, stamp):
    feed = Feed().enable()
    feed.filter.on_command(feed.now, [sign * 1e308] * 8)
    joints = sign * np.tile([[100.0], [1000.0], [10_000.0]], 7)
    for each in stamp, -stamp, feed.now, feed.now + 0.001:
        output = feed.filter.on_state(feed.now, each, joints)
        assert output is None or np.all(np.abs(output) <= feed.settings.torque_limit)


def test_an_answer_to_an_old_state_is_no_fresh_command():
    feed = Feed().enable()
    feed.filter.on_command(feed.now, [*GRAVITY, 0], answered=feed.now - 0.5)
    feed.cycle(None)
    assert "no fresh command" in feed.filter.cause


@pytest.mark.parametrize("seed", range(12))
def test_no_sequence_of_inputs_takes_the_output_past_its_limits(seed):
    random = np.random.default_rng(seed)
    limit, rate = random.uniform(1, 87, 7), random.uniform(200, 1000)
    compensated = bool(seed % 2)
    feed = Feed(torque_limit=tuple(limit), torque_rate_limit=rate, gravity_compensation=compensated)
    safety, holding = feed.filter, GRAVITY * (not compensated)
    last, last_at, largest = np.zeros(7), feed.now, 0.0

    def wild(size):
        return random.normal(size=size) * random.choice([1, 100, 1e300])

    for _ in range(3000):
        event, output = random.integers(100), None
        try:
            if safety.phase is Phase.HOLDING:
                feed.enable(holding)
            elif event < 80:
                output = feed.cycle(wild(7), dt=random.choice([1e-4, 0.001, 0.001, 0.015]))
            elif event < 81:
                output = feed.cycle(None, random.normal(size=7) * 3, wild(7))
            elif event < 82:
                safety.on_command(feed.now, random.choice([np.nan, np.inf, 0], random.integers(12)))
            elif event < 95:
                feed.now += random.choice([0.001, 0.005, 0.005, 0.08]) * (event < 84)
                output = safety.on_tick(feed.now)
            else:
                safety.held()
        except CommandError:
            continue
        if output is not None:
            assert output.shape == (7,) and np.all(
                np.abs(output) <= np.minimum(limit, PANDA.torque)
            )
            assert np.abs(output - last).max() <= rate * (feed.now - last_at) + 1e-6
            last, last_at, largest = output.copy(), feed.now, max(largest, np.abs(output).max())
    assert largest > 3


def test_the_box_holds_between_a_trajectorys_points_and_lets_the_arm_come_back():
    def sweep(*turns):
        points = np.array([at_rest(np.r_[turn, READY[1:]]) for turn in turns])
        return Trajectory(np.arange(len(turns)) * 3.0, points)

    envelope = SafetyFilter(BridgeSettings(box_upper=(0.3, 1, 1))).envelope
    envelope.check(sweep(0.5, 1.5))
    envelope.check(sweep(0, 1))
    for turns in (-1, 1), (0.2, 0.0, 1):
        with pytest.raises(CommandError, match=r"x = 0\.30"):
            envelope.check(sweep(*turns))
    with pytest.raises(ParameterError, match="must lie below"):
        BridgeSettings(box_lower=(0, 0, 2))
