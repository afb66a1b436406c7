"""On a real arm the limits slow a target down, and the client says so once."""

import numpy as np
import pytest

from panda_control.safety.torque_stop import Phase
from panda_core.dynamics import Dynamics
from panda_envs.droid import RobotEnv
from panda_envs.droid.control import START, joint_targets, send_joint_target

FASTEST = {"max_linear_speed": 1, "max_angular_speed": 2, "max_force": 80, "max_moment": 8}
JOINTS = np.eye(7)


def under_torque(rehearse, robot="fr3", gains=None, **settings):
    cell = rehearse(mock={"robot": robot}, robot=robot, with_controller=True, **settings)
    arm = cell.client()
    arm.enable_torque()
    arm.set_gains(**gains or {})
    return cell, arm


def act(arm, actions):
    for action in actions:
        send_joint_target(arm, joint_targets(action, arm.q))
        arm.wait(1 / 15)


def assert_never_stopped(cell):
    assert cell.phase is Phase.ENABLED and not cell.log.stops and not cell.robot.errors


@pytest.mark.parametrize("seed", range(4))
def test_full_droid_actions_are_slowed_and_never_stopped(rehearse, caplog, seed):
    gains = FASTEST if seed // 2 else {"max_linear_speed": 0.1, "max_angular_speed": 0.4}
    cell, arm = under_torque(rehearse, ["panda", "fr3"][seed % 2], gains)
    start, signs = arm.q, np.random.default_rng(seed).choice([-1.0, 1.0], (2, 7))
    act(arm, np.repeat([signs[0], -signs[0], signs[1], -signs[1]], [6, 6, 4, 1], axis=0))
    assert_never_stopped(cell)
    model, path = Dynamics(), np.array(cell.path)[::10, :2, :7]
    twists = np.reshape([model.update(q).jacobian() @ dq for q, dq in path], (-1, 2, 3))
    limits = gains["max_linear_speed"], gains["max_angular_speed"]
    assert 0.4 < (np.linalg.norm(twists, axis=2) / limits).max() < 1.25
    assert np.abs(path[:, 0] - start).max() > 0.02
    assert len(caplog.messages) == 1 and "falls behind" in caplog.messages[0]


def test_a_hybrid_target_is_as_stiff_as_in_simulation(rehearse):
    """The last joint turns the flange about the vertical, so Kq + Kx is 10 + 15 N·m/rad."""
    cell, arm = under_torque(rehearse)
    send_joint_target(arm, start := arm.q)
    cell.robot.simulator.data.qfrc_applied[6] = 1.5
    arm.wait(0.8)  # Dry friction takes up to 0.5 N·m of that.
    assert arm.q[6] - start[6] == pytest.approx(1.5 / 25, abs=0.02)


@pytest.mark.parametrize(
    ("send", "limit"),
    [
        (lambda arm: arm.set_target(arm.pose[:3, 3] + [0, 0.03, 0]), "max_linear_speed"),
        (lambda arm: arm.set_joint_target(arm.q + 0.1 * JOINTS[6]), "max_angular_speed"),
        (lambda arm: send_joint_target(arm, arm.q + 0.1 * JOINTS[0]), "max_linear_speed"),
    ],
)
def test_each_stream_is_told_once_which_limit_binds(rehearse, caplog, send, limit):
    _, arm = under_torque(rehearse, gains={"max_linear_speed": 0.05})
    for streams in 1, 2:
        for _ in range(3):
            send(arm)
            arm.wait(0.05)
        arm.stop()
        assert len(caplog.messages) == streams and limit in caplog.messages[-1]


def test_targets_that_the_arm_can_follow_get_no_warning(rehearse, caplog):
    _, arm = under_torque(rehearse)
    point = arm.pose[:3, 3]
    for step in range(6):
        arm.set_target(point + np.array([0, 0.003 * step, 0]), moving=False)
        arm.wait(0.05)
    act(arm, [0.05 * JOINTS[6]] * 5)
    assert not caplog.messages


@pytest.mark.parametrize("kind", ["hybrid", "pose"])
def test_a_push_on_the_table_is_bounded_below_the_robots_reflex(rehearse, caplog, kind):
    cell = rehearse(mock={"model": "pick_and_place.xml"}, with_controller=True)
    arm = cell.client()
    arm.move_to_pose([0.45, 0.1, 0.22], speed=0.8)
    arm.enable_torque()
    q, down = arm.q, -np.linalg.pinv(arm.state.jacobian)[:, 2]
    for depth in np.r_[np.linspace(0, 0.025, 20), np.linspace(0.025, 0.07, 15)]:
        if kind == "pose":
            arm.set_target([0.45, 0.1, 0.22 - depth])
        else:
            send_joint_target(arm, q + depth * down)
        arm.wait(0.05)
    assert_never_stopped(cell)
    assert 5 < arm.wrench[2] < 20
    assert len(caplog.messages) == 1 and "max_force" in caplog.messages[0]


def test_the_filters_own_cut_is_told_too(rehearse, caplog):
    _, arm = under_torque(rehearse, gains=FASTEST, torque_limit=(1.0,) * 7)
    send_joint_target(arm, arm.q + 0.04 * JOINTS[0])
    arm.wait(0.1)
    assert len(caplog.messages) == 1 and "torque_limit" in caplog.messages[0]


def test_droids_environment_enables_torque_only_for_its_actions(rehearse):
    cell = rehearse(with_controller=True)
    env = RobotEnv("cartesian_velocity", arm=cell.client(speed=1))
    assert cell.phase is Phase.HOLDING and not env.get_observation()["image"]
    before = env.get_state()[0]["cartesian_position"]
    for _ in range(8):
        state = env.step([0, 1, 0, 0, 0, 0, 1])["robot_state"]
    assert state["cartesian_position"][1] > before[1] + 0.01 and state["gripper_position"] > 0.1
    assert_never_stopped(cell)
    env.reset()
    assert cell.phase is Phase.HOLDING and env.arm.width > 0.078
    np.testing.assert_allclose(cell.q, START, atol=0.02)
