import mujoco
import numpy as np
import pytest
from rig import Rig

from panda_control import pose_at
from panda_control.commands import Target
from panda_control.settings import ControllerSettings
from panda_core.errors import CommandError
from panda_core.robot import PANDA, READY
from panda_core.spatial import rotation_from_vector, rotation_vector


def aim(rig, pose):
    return rig.controller.start(Target(pose))


def push(rig, force, moment=(0, 0, 0)):
    """Keep a wrench on the TCP."""
    model, data = rig.simulator.model, rig.simulator.data

    def apply(state):
        data.qfrc_applied[:] = 0
        wrench = np.array(force, float), np.array(moment, float)
        point = data.site("tcp").xpos
        mujoco.mj_applyFT(model, data, *wrench, point, model.body("hand").id, data.qfrc_applied)

    rig.watch = apply


@pytest.mark.parametrize(("linear", "angular"), [(200, 10), (600, 30), (3000, 100)])
def test_cartesian_stiffness_is_as_set(linear, angular):
    rig = Rig(
        settings=ControllerSettings(linear_stiffness=linear, angular_stiffness=angular), delay=3
    )
    target = pose_at(0.45, 0.1, 0.4, 0.3)
    aim(rig, target)
    force, moment = np.array([6, -8, 10]), np.array([0.5, 1, -1])
    push(rig, force, moment)
    rig.wait(4)
    pose = rig.planner.tcp_pose(rig.q)
    np.testing.assert_allclose((pose - target)[:3, 3], force / linear, rtol=0.05)
    turn = rotation_vector(pose[:3, :3] @ target[:3, :3].T)
    np.testing.assert_allclose(turn, moment / angular, rtol=0.05)


@pytest.mark.parametrize("seed", range(8))
def test_any_target_gives_gentle_motion(seed):
    rng = np.random.default_rng(seed)
    rig = Rig("panda.xml", delay=seed % 2 * 5)
    target = np.eye(4)
    target[:3, 3] = (0, 0, 5) if seed == 0 else rng.normal(size=3) * (1, 1, 0.3) * 2 + (0, 0, 1)
    target[:3, :3] = rotation_from_vector(rng.normal(size=3) * 2)
    states = []
    rig.watch = states.append
    aim(rig, target)
    rig.wait(8)
    q, dq = np.array([(state.qpos[:7], state.qvel[:7]) for state in states]).transpose(1, 0, 2)
    tcp = np.array([rig.planner.tcp_pose(each)[:3, 3] for each in q[::10]])
    assert np.linalg.norm(np.diff(tcp, axis=0), axis=1).max() / 0.01 < 0.33
    assert np.all(np.abs(dq) < 0.7 * PANDA.velocity)
    assert np.all((q > PANDA.lower) & (q < PANDA.upper))


def test_a_target_under_the_floor_presses_with_the_largest_force():
    rig = Rig()
    aim(rig, pose_at(0.4, 0, -1))
    rig.wait(5)
    model, data = rig.simulator.model, rig.simulator.data
    mujoco.mj_rnePostConstraint(model, data)
    assert data.cfrc_ext[1:, 5].sum() == pytest.approx(30, rel=0.05)


def test_the_null_space_returns_to_its_starting_posture():
    rig = Rig()
    home = rig.planner.tcp_pose(rig.q)
    aim(rig, home)
    rig.simulator.data.qfrc_applied[[0, 2]] = 1.5, -1
    rig.wait(1.5)
    assert abs(rig.q[0]) > 0.1
    rig.simulator.data.qfrc_applied[:] = 0
    rig.wait(6)
    np.testing.assert_allclose(rig.q[:7], READY, atol=0.01)


def test_joint_stiffness_is_as_set():
    rig = Rig(settings=ControllerSettings(mode="joint_impedance"), delay=5)
    rig.simulator.data.qfrc_applied[:7] = 1
    rig.wait(3)
    stiffness = rig.controller.settings.joint_stiffness
    np.testing.assert_allclose(rig.q[:7] - READY, np.reciprocal(stiffness), rtol=0.01)


def test_a_floating_arm_stays_where_it_is_put_and_takes_no_goal():
    rig = Rig(settings=ControllerSettings(mode="floating"))
    rig.simulator.data.qfrc_applied[0] = 2
    rig.wait(0.3)
    rig.simulator.data.qfrc_applied[0] = 0
    rig.wait(10)
    assert rig.q[0] > 0.3 and np.abs(rig.simulator.state.qvel).max() < 0.01
    with pytest.raises(CommandError, match="floating"):
        aim(rig, np.eye(4))


POSTURES = [
    [0, 0.3, 0, -0.1, 0, 1.5, 0.8],
    [2.85, -1.7, 0.4, -1.5, -2.85, 3.7, 2.88],
    [1.2, -0.6, -1.3, -2.0, 1.0, 1.8, 0],
]


@pytest.mark.parametrize("posture", POSTURES, ids=["straight elbow", "at limits", "elbow aside"])
@pytest.mark.parametrize("law", ["cartesian", "floating"])
def test_a_law_that_starts_where_the_arm_is_leaves_it_there(law, posture):
    rig = Rig("panda.xml", start=posture)
    if law == "cartesian":
        aim(rig, rig.planner.tcp_pose(rig.q))
    else:
        rig.controller.configure(ControllerSettings(mode="floating"))
    rig.wait(1)
    np.testing.assert_allclose(rig.q[:7], posture, atol=1e-4)


def test_an_elbow_that_started_straight_stays_bent_once_it_is():
    rig = Rig("panda.xml", start=[0, 0.3, 0, -0.6, 0, 1.5, 0.8])
    start = rig.planner.tcp_pose(rig.q)
    aim(rig, pose_at(0.5, 0, 0.5))
    rig.wait(3)
    start[:3, 3] *= 2
    aim(rig, start)
    rig.wait(4)
    assert -0.8 < rig.q[3] < -0.7


def test_a_withdrawn_target_stops_the_arm_but_no_trajectory():
    rig = Rig()
    target = aim(rig, pose_at(0.6, 0.3, 0.3))
    rig.wait(0.5)
    target.cancel()
    here = rig.planner.tcp_pose(rig.q)
    rig.wait(1.5)
    np.testing.assert_allclose(rig.planner.tcp_pose(rig.q), here, atol=2e-3)
    execution = rig.start(rig.planner.to_joints(rig.q, READY))
    target.cancel()
    rig.wait(1)
    assert execution.outcome.code == 0 and rig.controller.law == "tracking"
