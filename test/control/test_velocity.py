"""Twists and joint velocities, and the keyboard on top of them."""

import numpy as np
import pytest

from panda_control import ExecutionError, Panda, ParameterError, pose_at
from panda_core.dynamics import Dynamics
from panda_core.robot import READY
from panda_core.spatial import rotation_vector
from panda_tools.teleop import Keyboard


def stream(arm, command, seconds):
    """The angles and velocities after each message, (n, 2, 7)."""
    send, rows = arm.set_twist if len(command) == 6 else arm.set_joint_velocity, []
    for _ in range(round(seconds / 0.05)):
        send(command)
        arm.wait(0.05)
        rows.append(np.array([arm.q, arm.simulator.data.qvel[:7]]))
    return np.array(rows)


@pytest.mark.parametrize("seed", range(4))
def test_a_twist_is_followed_within_5_percent(witnessed, seed):
    arm, witness = witnessed("panda.xml")
    direction = np.random.default_rng(seed).normal(size=3)
    velocity = 0.1 * direction / np.linalg.norm(direction)
    stream(arm, [*velocity, 0, 0, 0], 1.2)
    error = np.linalg.norm(np.diff(witness.path[300:], axis=0) / 0.001 - velocity, axis=1).max()
    print(f"at worst {error / 0.1:.1%} off")
    assert error < 0.005


def test_a_turn_and_a_joint_velocity_are_followed(witnessed):
    arm, _ = witnessed("panda.xml", robot="fr3")
    stream(arm, turn := [0, 0, 0, 0.1, -0.2, 0.3], 0.3)
    before = arm.pose
    stream(arm, turn, 1)
    np.testing.assert_allclose(
        rotation_vector(arm.pose[:3, :3] @ before[:3, :3].T), turn[3:], rtol=0.05
    )
    np.testing.assert_allclose(arm.pose[:3, 3], before[:3, 3], atol=0.002)
    dq = np.linspace(-0.3, 0.4, 7)
    np.testing.assert_allclose(stream(arm, dq, 0.6)[-1, 1], dq, atol=0.005)


def test_a_twist_lapses_and_is_no_faster_than_the_setting(witnessed):
    arm, witness = witnessed("panda.xml")
    stream(arm, [5, 0, 0, 0, 0, 0], 0.4)
    arm.wait(1)
    speeds = np.linalg.norm(np.diff(witness.path, axis=0), axis=1) / 0.001
    assert 0.2 < speeds.max() < 0.26 and speeds[1000:].max() < 0.002


@pytest.mark.parametrize("robot", ["panda", "fr3"])
@pytest.mark.parametrize("seed", range(6))
def test_no_velocity_leads_past_a_limit_or_into_the_robot(seed, robot):
    arm, random = Panda.simulated("panda.xml", robot=robot), np.random.default_rng(seed)
    command = random.normal(size=6) * 0.3 if seed % 2 else random.normal(size=7) * 3
    q, dq = stream(arm, command, 6).transpose(1, 0, 2)
    assert (q > arm.robot.lower + 0.03).all() and (q < arm.robot.upper - 0.03).all()
    assert (np.abs(dq) < 0.6 * arm.robot.velocity).all() and not arm.simulator.data.ncon
    assert np.abs(q[-1] - q[0]).max() > 0.1


def test_it_stops_short_of_a_singularity_and_of_itself_and_can_go_back():
    for outwards in np.array([[0.25, 0, 0, 0, 0, 0], [-0.2, 0, -0.12, 0, 0, 0]]):
        arm = Panda.simulated("panda.xml")
        q, dq = stream(arm, outwards, 5)[-1]
        assert np.abs(dq).max() < 0.02 and not arm.simulator.data.ncon
        assert np.linalg.svd(Dynamics().update(q).jacobian())[1][-1] > 0.04
        before = arm.pose[:3, 3]
        stream(arm, -outwards, 0.6)
        assert (arm.pose[:3, 3] - before) @ outwards[:3] < -0.01


def test_a_move_or_a_stop_ends_a_velocity_and_a_velocity_ends_a_move():
    arm = Panda.simulated()
    arm.set_twist([0.2, 0, 0, 0, 0, 0])
    arm.move_to_joints(READY + 0.1)
    np.testing.assert_allclose(arm.q, READY + 0.1, atol=1e-3)
    arm.set_twist([0.2, 0, 0, 0, 0, 0])
    arm.stop()
    arm.wait(0.3)
    np.testing.assert_allclose(arm.q, READY + 0.1, atol=1e-3)
    motion = arm.move_to_pose(pose_at(0.5, 0.3, 0.3), wait=False)
    arm.wait(0.3)
    arm.set_twist([0, 0, 0.05, 0, 0, 0])
    with pytest.raises(ExecutionError, match="stopped"):
        motion.wait()


@pytest.mark.parametrize("twist", [[0.1] * 3, [np.nan] * 6, "fast", None, [1e9] * 6])
def test_a_bad_twist_is_refused(twist):
    with pytest.raises(ParameterError, match="twist"):
        Panda.simulated().set_twist(twist)


def test_keys_move_the_tcp_and_the_hand():
    keyboard = Keyboard(arm := Panda.simulated())
    for keys, axis, sign in ("w", 0, 1), ("D", 1, -1), ("+r", 2, 1):
        before = arm.pose[:3, 3]
        for key in keys + keys[-1] * 5:
            keyboard.press(key)
            arm.wait(0.03)
        arm.wait(0.6)
        way = arm.pose[:3, 3] - before
        assert sign * way[axis] > 0.01 and np.abs(np.delete(way, axis)).max() < 1e-3
    for gap in 0, 0.08:
        assert keyboard.press("g") == keyboard.press("?") == ""
        arm.wait(1.2)
        assert arm.width == pytest.approx(gap, abs=1e-3)
    arm.set_mode("floating")
    assert "floating" in keyboard.press("w")
