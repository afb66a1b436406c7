"""Runs each kind of command once on a pretended arm, so that none is slow on the real one."""

import numpy as np

from panda_control.commands import HybridTarget, JointTarget, Move, Target, Velocity
from panda_control.controller.controller import Controller
from panda_control.controller.look_ahead import RENEWAL
from panda_control.trajectory import at_rest


def rehearse(controller: Controller) -> None:
    """A first call may load or compile a kernel, for longer than the robot would wait."""
    arm, time = controller.arm, 0.0
    q = arm.robot.ready.clip(*arm.robot.joint_range)
    state = at_rest(np.r_[q, arm.gripper.opened if arm.gripper else ()])
    pose = controller.sensor.arm.update(q).tcp_pose()
    pose[0, 3] += 0.01
    stay = Move(np.arange(2.0), np.array([at_rest(q)] * 2))
    targets = Target(pose, wrench=np.eye(6)[2]), JointTarget(q), HybridTarget(q)
    controller.update(time, *state)
    for command in controller.check(stay), *targets, Velocity(0.01 * np.eye(6)[0]):
        controller.start(command)
        for _ in range(3):
            controller.update(time := time + RENEWAL, *state)
            controller.look.catch_up()
    controller.stop()
    controller.forget_state()
