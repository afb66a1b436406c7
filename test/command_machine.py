"""Two clients of one arm, called from many threads, and the rules that hold in any interleaving.

A subclass gives `connect`, and `truth`: the true joint angles and velocities, (2, 7). It may add
rules of its own. Time passes only while `gate` is open, where the backend allows that.
"""

import threading
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from panda_control import ExecutionError, NotConnectedError, PandaError, Sphere, pose_at
from panda_core.errors import UnknownNameError
from panda_core.robot import READY

PATIENCE = 240  # Seconds. It only turns a hang into a failure.
clients, turns = st.sampled_from([0, 1]), st.sampled_from([-0.3, 0.0, 0.3])
REFUSED = [
    lambda arm: arm.set_target([0.4, 0, 0.4], wrench=[99, 0, 0, 0, 0, 0]),
    lambda arm: arm.set_target([0.4, 0, 0.4], stiffness=[1e5] * 6),
    lambda arm: arm.set_target([40, 0, 0]),
    lambda arm: arm.set_twist([np.nan] * 6),
    lambda arm: arm.set_gains(mode="floating", max_force=1e3),
    lambda arm: arm.set_mode(print),  # No code of the user's gets as far as a node.
    lambda arm: arm.move_linear([3, 0, 0]),
    lambda arm: arm.move_to_joints(READY, timeout=0),
]


def turned(angle):
    return np.r_[angle, READY[1:]]


def check(machine, examples, steps):
    """Seeded. A failure is not shrunk, since threads would not repeat it exactly."""
    options = settings(
        max_examples=examples,
        stateful_step_count=steps,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=options)


class _Numbers:
    """Tells a thread's test when its call has been made, from which moment a stop must void it."""

    def __init__(self, numbers):
        self._numbers = numbers

    def __next__(self):
        number = next(self._numbers)
        getattr(threading.current_thread(), "has_called", threading.Event()).set()
        return number


class CommandMachine(RuleBasedStateMachine):
    gated, speed = True, 0.5
    reach = 0.01  # Radians within which a move arrives.

    def __init__(self):
        super().__init__()
        self.gate, self.calls = threading.Event(), [[], []]
        self.clock, self.arms = self.connect(), [self.new_client(), self.new_client()]
        self.may_move = set()  # The clients that have a command in force, and "mode" for floating.
        self.angles = []  # Of the first joint, if a subclass records them.

    def new_client(self):
        arm = self.connect()
        arm.speed, arm._session._numbers = self.speed, _Numbers(arm._session._numbers)
        wait_until = arm._backend.wait_until

        def behind_the_gate(condition, seconds):
            def when_open():
                while not (met := condition()) and not self.gate.wait(0.002):
                    pass
                return met

            return wait_until(when_open, seconds)

        if self.gated:
            arm._backend.wait_until = behind_the_gate
        return arm

    def call(self, client, function):
        """In a new thread. It returns once the call has been made."""
        future, arm = Future(), self.arms[client]

        def work():
            try:
                future.set_result(function(arm))
            except BaseException as error:
                future.set_exception(error)
            thread.has_called.set()

        thread = threading.Thread(target=work, daemon=True)
        thread.has_called = threading.Event()
        thread.start()
        assert thread.has_called.wait(PATIENCE)
        self.calls[client].append(future)
        return future

    def join(self, client):
        """Only our own errors may come out."""
        calls, self.calls[client] = self.calls[client], []
        for future in calls:
            error = future.exception(PATIENCE)
            if error and not isinstance(error, ExecutionError | NotConnectedError):
                raise error

    def run(self, seconds):
        self.gate.set()
        self.clock.wait(seconds)
        self.gate.clear()

    def assert_rests_unless_driven(self):
        if not self.may_move:
            before = self.truth()
            self.run(0.6)
            braked = self.truth()
            self.run(0.3)
            # Where time cannot be held, the stop was seen at some later moment.
            assert np.abs(braked[0] - before[0]).max() < 0.15
            assert np.abs(self.truth()[0] - braked[0]).max() < 0.005

    def calm(self):
        """Both clients are idle, and time runs freely until the next rule."""
        for client in 0, 1:
            self.arms[client].stop()
        self.gate.set()
        for client in 0, 1:
            self.join(client)
        self.may_move.clear()
        self.prepare()

    def prepare(self):
        """Make the arm take every kind of command."""

    def teardown(self):
        self.gate.set()
        for arm in *self.arms, self.clock:
            arm.close()
        for client in 0, 1:
            self.join(client)

    @rule(client=clients, angle=turns, wait=st.booleans())
    def move(self, client, angle, wait):
        def arrive(arm):
            first = len(self.angles)
            arm.move_to_joints(turned(angle), wait=wait)
            if wait and self.angles:  # A call that returns has done what it was asked.
                assert np.abs(np.subtract(self.angles[first:], angle)).min() < self.reach

        self.may_move.add(client)
        self.call(client, arrive)

    @rule(client=clients, y=turns, force=st.sampled_from([0, 8]))
    def target(self, client, y, force):
        self.may_move.add(client)
        wrench = [0, force, 0, 0, 0, 0] if force else None
        self.call(client, lambda arm: arm.set_target(pose_at(0.35, y, 0.45), wrench=wrench))

    @rule(client=clients, speed=st.sampled_from([-0.1, 0, 0.1]))
    def twist(self, client, speed):
        self.may_move.add(client)
        self.call(client, lambda arm: arm.set_twist([0, speed, 0, 0, 0, 0]))

    @rule(client=clients, angle=turns, duration=st.sampled_from([0.03, None]))
    def control(self, client, angle, duration):
        def law(state):
            return state.mass_matrix @ (4 * (turned(angle) - state.q).clip(-1, 1) - 8 * state.dq)

        self.may_move.add(client)
        self.call(client, lambda arm: arm.control(law, duration, wait=False))

    @rule(client=clients, closes=st.booleans())
    def work_the_hand(self, client, closes):
        self.call(client, lambda arm: arm.grasp(allow_empty=True) if closes else arm.open())

    @rule(client=clients)
    def float(self, client):
        self.may_move.add("mode")
        self.call(client, lambda arm: arm.set_mode("floating"))

    @rule(seconds=st.sampled_from([0.002, 0.05, 0.3]))
    def let_time_pass(self, seconds):
        self.run(seconds)

    @rule(client=clients)
    def stop(self, client):
        """It needs neither time nor a turn, and nothing that was called before it goes on."""
        stop = self.call(client, lambda arm: arm.stop())
        assert stop.result(PATIENCE) is None
        self.join(client)
        # The other client may still be about to let the arm float.
        self.may_move -= {client, "mode" if not self.calls[1 - client] else None}
        self.assert_rests_unless_driven()

    @rule(client=clients)
    def close_and_connect_again(self, client):
        closed = self.arms[client]
        closed.close()
        self.join(client)
        with pytest.raises(NotConnectedError, match="closed"):
            closed.set_twist([0.1, 0, 0, 0, 0, 0])
        self.arms[client] = self.new_client()
        self.may_move.discard(client)
        self.assert_rests_unless_driven()

    @rule(mover=clients, caller=clients, refused=st.sampled_from(REFUSED))
    def a_refusal_and_anothers_stop_leave_a_move_alone(self, mover, caller, refused):
        self.calm()
        goal = turned(-0.3 if self.truth()[0, 0] > 0 else 0.3)
        motion = self.arms[mover].move_to_joints(goal, wait=False)
        with pytest.raises(PandaError):
            refused(self.arms[caller])
        self.arms[1 - mover].stop()
        motion.wait()
        np.testing.assert_allclose(self.truth()[0], goal, atol=2 * self.reach)
        self.gate.clear()

    @rule(first=clients, second=clients)
    def a_target_inherits_nothing(self, first, second):
        self.calm()
        here = self.clock.pose
        self.arms[first].set_target(here, [0, 0, 0, 30, 30, 30], [0, 0, 10, 0, 0, 0])
        self.clock.wait(0.05)
        self.arms[second].set_target(here)
        self.clock.wait(0.8)
        assert np.linalg.norm(self.clock.pose[:3, 3] - here[:3, 3]) < 0.01
        self.may_move.add(second)
        self.gate.clear()


class SimulatorMachine(CommandMachine):
    """With what only a simulation has."""

    def __init__(self):
        super().__init__()
        self._names = (f"ball{number}" for number in range(1000))

    @rule(client=clients)
    def reset(self, client):
        self.clock.world.reset()
        self.call(client, lambda arm: arm.q)

    @rule(client=clients)
    def change_the_world(self, client):
        def add_and_remove(name, arm):
            arm.world.add(name, Sphere(0.02), [-1, 0, 1], fixed=True)
            with suppress(UnknownNameError):  # A reset has taken it out.
                arm.world.remove(name)

        self.call(client, partial(add_and_remove, next(self._names)))
