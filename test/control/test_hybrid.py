"""Hybrid joint impedance, against its formula on MuJoCo's own Jacobian and physics."""

import mujoco
import numpy as np
import pytest
from rig import Rig

from panda_control import Panda, PandaError, wire
from panda_control.commands import HybridTarget
from panda_control.laws.hybrid import DROID_GAINS, HybridImpedance
from panda_control.settings import ControllerSettings
from panda_core.dynamics import Dynamics
from panda_core.many_dynamics import ManyDynamics
from panda_core.robot import READY
from panda_envs.droid.control import joint_targets, send_joint_target

KQ, KQD = np.diag([40, 30, 50, 25, 35, 25, 10]), np.diag([4, 6, 5, 5, 3, 2, 1])
KX, KXD = np.diag([400, 400, 400, 15, 15, 15]), np.diag([37, 37, 37, 2, 2, 2])
CALM = np.repeat([2.075, 2.51], [4, 3]) - 0.5  # Its safety controller brakes from here on.


def polymetis(model, data, target):
    """The whole torque for the state in `data`."""
    mujoco.mj_forward(model, data)
    link, rows = data.body("link7"), np.zeros((6, model.nv))
    flange = link.xpos + 0.107 * link.xmat[2::3]
    mujoco.mj_jac(model, data, rows[:3], rows[3:], flange, link.id)
    jacobian = rows[:, :7]
    stiffness, damping = KQ + jacobian.T @ KX @ jacobian, KQD + jacobian.T @ KXD @ jacobian
    dq = data.qvel[:7]
    reflex = 20 * (dq - dq.clip(-CALM, CALM))
    return stiffness @ (target - data.qpos[:7]) - damping @ dq - reflex + data.qfrc_bias[:7]


def test_the_torque_is_that_of_the_formula_for_one_arm_and_for_many():
    random, one, many = np.random.default_rng(0), Dynamics(), ManyDynamics(5)
    q, dq, step = random.uniform(-1, 1, (3, 5, 7)) * [[[0.4]], [[1]], [[0.2]]]
    q += READY
    law = HybridImpedance(many, ControllerSettings())
    law.target = q + step
    together = law.torque(many.update(q, dq), q, dq, None, 0.002)
    law, data = HybridImpedance(one, ControllerSettings()), mujoco.MjData(one.model)
    data.qpos[7:] = 0.04
    for row in range(5):
        law.target = q[row] + step[row]
        data.qpos[:7], data.qvel[:7] = q[row], dq[row]
        expected = polymetis(one.model, data, law.target)
        alone = law.torque(one.update(q[row], dq[row]), q[row], dq[row], None, 0.002)
        np.testing.assert_allclose([alone, together[row]], [expected] * 2, atol=1e-3)


@pytest.mark.parametrize("robot", ["panda", "fr3"])
def test_a_simulated_arm_moves_as_under_the_bare_law(robot):
    actions = np.random.default_rng(1).uniform(-1, 1, (6, 7)).repeat(3, axis=0)
    with Panda.simulated("panda.xml", robot=robot) as arm:
        arm.wait(0.1)
        model, data = arm.simulator.model, mujoco.MjData(arm.simulator.model)
        mujoco.mj_copyData(data, model, arm.simulator.data)
        step = 1000 * model.opt.timestep  # The robot's limit on the rate of torque.
        target = arm.q
        for action in actions:
            send_joint_target(arm, joint_targets(action, arm.q))
            arm.wait(0.066)
            newest = data.qpos[:7] + 0.2 * action
            while data.time < arm.time - 1e-6:
                change = polymetis(model, data, target) - data.ctrl[:7]
                data.ctrl[:7] += change.clip(-step, step)
                mujoco.mj_step(model, data)
                target = newest  # The present state has had its answer already.
            np.testing.assert_allclose(arm.q, data.qpos[:7], atol=0.0005)
        assert np.abs(arm.q - READY).max() > 0.3


@pytest.mark.parametrize("seed", range(4))
def test_full_actions_keep_clear_of_the_joints_ends_and_of_the_arm_itself(seed):
    rig, rows = Rig("panda.xml", robot=["panda", "fr3"][seed % 2]), []
    arm, data = rig.client(), rig.simulator.data
    rig.watch = lambda state: rows.append([*state.qpos[:7], data.ncon])
    folding = [[0, 0.3, 0, -1, 0, -1, 0], [1, -1, 1, -1, 1, -1, 1], [0, 0, 0, -1, 0.2, -1, 1]]
    action = [*folding, [-1, -1, -1, 1, -1, 1, -1]][seed]
    for _ in range(60):
        send_joint_target(arm, joint_targets(action, arm.q))
        arm.wait(1 / 15)
    q, contacts = np.array(rows)[:, :7], np.array(rows)[:, 7]
    assert not contacts.any() and np.abs(q[-1] - READY).max() > 0.4
    assert np.all((arm.robot.lower + 0.03 < q) & (q < arm.robot.upper - 0.03))


def test_a_far_target_is_reached_within_the_velocity_limits():
    with Panda.simulated("panda.xml") as arm, arm.log() as log:
        send_joint_target(arm, goal := READY + np.array([2, 0.5, -0.4, 0.5, 2, 1, -2]))
        arm.wait(3)
        np.testing.assert_allclose(arm.q, goal, atol=0.002)
    assert np.all(np.abs(log.dq) < arm.robot.velocity)


def test_bad_gains_are_refused_by_name_and_good_ones_travel_whole():
    with Panda.simulated("panda.xml") as arm:
        with pytest.raises(PandaError, match="cartesian_stiffness about y must be from 0 to 50,"):
            arm.set_joint_target(READY, cartesian_stiffness=[400, 400, 400, 15, 400, 15])
        with pytest.raises(PandaError, match=r"cartesian_damping along x must be from 14\.14 to"):
            arm.set_joint_target(READY, cartesian_damping=[0] * 6)
    sent = HybridTarget(READY, moving=False, **DROID_GAINS._asdict())
    got = wire.read_command(wire.write_command(sent))
    assert type(got) is HybridTarget
    np.testing.assert_equal(vars(got), vars(sent))


def test_joint_targets_that_are_not_moving_get_no_feed_forward():
    lags = []
    for moving in True, False:
        with Panda.simulated("panda.xml") as arm:
            for step in range(1, 16):
                arm.set_joint_target(READY + 0.03 * step * np.eye(7)[6], moving=moving)
                arm.wait(1 / 15)
            lags.append(READY[6] + 0.45 - arm.q[6])
    assert lags[1] > lags[0] + 0.01
