"""The rules of the command path behind the bridge, with a real controller as its sender."""

import numpy as np
import pytest
from command_machine import CommandMachine, check, clients, turned
from hypothesis import strategies as st
from hypothesis.stateful import invariant, rule

from panda_control import ExecutionError
from panda_control.safety.torque_stop import Phase


def test_two_clients_in_many_threads_keep_the_rules(rehearse):
    class OnTheMock(CommandMachine):
        reach = 0.015

        def __init__(self):
            self.cell = rehearse(with_controller=True)
            super().__init__()
            self.cell.watch = lambda: self.angles.append(self.cell.q[0])

        def connect(self):
            return self.cell.client()

        def truth(self):
            return self.cell.robot.true_state()[:2, :7]

        def prepare(self):
            self.clock.wait(0.5)
            self.clock.set_mode("tracking")
            self.clock.enable_torque()

        @rule(client=clients, enabled=st.booleans())
        def switch_torque(self, client, enabled):
            self.call(client, lambda arm: arm.enable_torque(enabled))

        @invariant()
        def the_filter_keeps_the_robot_from_every_reflex(self):
            assert not self.cell.robot.errors and not self.cell.robot.has_error

    check(OnTheMock, examples=12, steps=12)


@pytest.fixture
def cell(rehearse):
    return rehearse(with_controller=True)


def test_enabling_again_does_not_hide_a_target_from_a_stop(cell):
    arm = cell.client()
    arm.enable_torque()
    arm.set_target([0.3, 0.5, 0.5])
    arm.wait(0.4)
    arm.enable_torque()
    arm.stop()
    y = arm.pose[1, 3]
    arm.wait(1.5)
    assert y > 0.01 and arm.pose[1, 3] - y < 0.01


def test_a_stop_holds_an_arm_that_floats_under_torque(cell):
    arm = cell.client()
    arm.enable_torque()
    arm.move_to_joints(turned(2), speed=0.5, wait=False)
    arm.wait(0.8)
    arm.set_mode("floating")
    with pytest.raises(ExecutionError, match="set it to tracking"):
        cell.client().set_twist([0.1, 0, 0, 0, 0, 0])
    arm.stop()
    arm.wait(0.5)
    assert cell.controller.law == "tracking" and cell.phase is Phase.ENABLED
    cell.assert_stays()


def test_under_torque_a_move_is_followed_as_slowly_as_it_was_checked(cell):
    """At its full speed, the filter would stop it."""
    arm = cell.client(speed=1)
    arm.enable_torque()
    for angle in 2, -2:
        arm.move_to_joints(turned(angle))
    assert cell.phase is Phase.ENABLED and np.abs(cell.path)[:, 1, 0].max() > 1.4


def test_small_steps_into_a_table_add_up(rehearse):
    scene = {"model": "pick_and_place.xml"}
    arm = rehearse(mock=scene, reflex_wrench=(100,) * 6, reflex_torques=(80,) * 7, **scene).client()
    arm.move_to_pose([0.5, 0.1, 0.23])
    arm.move_until_contact([0, 0, -0.05])
    goal = arm.pose
    with pytest.raises(ExecutionError, match="collision"):
        for _ in range(40):
            goal[2, 3] -= 0.001
            arm.move_linear(goal, touch=["table"])
            assert arm.wrench[2] < 32
    arm.move_linear([0.5, 0.1, 0.25], touch=["table"])
