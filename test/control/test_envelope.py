"""A move under torque is paced so that the safety filter has no cause to stop it."""

import numpy as np
import pytest

from panda_control.commands import Move
from panda_control.controller.controller import check_move
from panda_control.motion.demands import Demands
from panda_control.safety.envelope import Envelope
from panda_control.safety.limits import SafetyLimits
from panda_control.trajectory import at_rest
from panda_core.dynamics import Dynamics
from panda_core.errors import CommandError
from panda_core.scene import Scene


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_no_paced_move_is_in_danger(robot):
    arm, random = Dynamics(Scene("panda.xml", robot)), np.random.default_rng(0)
    envelope = Envelope(SafetyLimits(box_lower=(-2, -2, -2), box_upper=(2, 2, 2)), arm)

    def accept(move):
        return check_move(move, move.points[0], 0.0, arm).trajectory

    def is_in_danger(trajectory):
        samples = trajectory.samples(np.linspace(0, trajectory.end, 100))
        return any(envelope.danger(arm.update(each[0]), each, np.zeros(7)) for each in samples)

    saved = 0
    for _ in range(40):
        start, goal = random.uniform(arm.robot.lower + 0.03, arm.robot.upper - 0.03, (2, 7))
        move = Move(np.array([0, 10.0]), np.array([at_rest(start), at_rest(goal)]))
        share = Demands(accept(move), arm.robot).speed().share
        move = Move(move.times * share / 0.67, move.points)
        try:
            saved += is_in_danger(accept(move))
        except CommandError:  # It would accelerate too hard.
            continue
        assert not is_in_danger(envelope.pace(move, accept)[1])
    assert saved or robot == "panda"

    goal[0] = arm.robot.upper[0] - 0.01
    with pytest.raises(CommandError, match="disable torque for this move"):
        envelope.pace(Move(np.array([0, 20.0]), np.array([at_rest(start), at_rest(goal)])), accept)
