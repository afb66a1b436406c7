"""`droid.xml` and `RobotEnv`, against DROID's figures and SciPy's rotations and solver."""

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from panda_control import Panda, ParameterError, pose_at
from panda_core.dynamics import Dynamics
from panda_core.scene import Scene
from panda_envs.droid import RobotEnv
from panda_envs.droid.cameras import padded

START = np.pi / 5 * np.array([0, -1, 0, -4, 0, 3, 0])
SMALL = {kind: {"resolution": (64, 36)} for kind in ("hand_camera", "varied_camera")}


@pytest.fixture(scope="module")
def shared_arm():
    with Panda.simulated("droid.xml", speed=1) as arm:
        yield arm


@pytest.fixture
def arm(shared_arm):
    shared_arm.world.reset()
    return shared_arm


def pose_of(env):
    return np.array(env.get_state()[0]["cartesian_position"])


def turn_of(pose):
    return Rotation.from_euler("xyz", pose[3:6])


def test_the_scene_is_an_fr3_with_the_robotiq_at_droids_start_unless_told_otherwise(arm):
    assert arm.robot.name == "fr3" and arm.width == pytest.approx(0.085, abs=1e-4)
    np.testing.assert_allclose(arm.q, START, atol=1e-6)
    np.testing.assert_allclose(arm.pose[:3, :3], np.diag([1, -1, -1]), atol=1e-6)
    other = Scene("droid.xml", robot="panda", tool="none").arm()
    assert other.robot.name == "panda" and not other.gripper


def test_an_observation_has_droids_keys_and_its_cameras_see_the_cube_where_it_is(arm):
    seen = RobotEnv(
        arm=arm, camera_kwargs={"hand_camera": {"resolution": (0, 0)}}
    ).get_observation()
    assert seen.keys() == {
        *("timestamp", "robot_state", "image"),
        *("camera_type", "camera_extrinsics", "camera_intrinsics"),
    }
    assert seen["camera_type"] == {"exterior_1": 1, "exterior_2": 1, "wrist": 0}
    flange = seen["robot_state"]["cartesian_position"]
    np.testing.assert_allclose(flange[:3], arm.pose[:3, 3] + [0, 0, 0.155], atol=1e-4)
    np.testing.assert_allclose(np.abs(flange[3:]), [np.pi, 0, 0], atol=1e-4)
    offset = seen["camera_extrinsics"]["wrist_left_gripper_offset"]
    np.testing.assert_allclose(offset, [-0.075, 0.029, 0.023, -0.326, 0.006, -1.563], atol=0.01)
    for lens, image in seen["image"].items():
        pose = seen["camera_extrinsics"][lens]
        point = turn_of(pose).inv().apply(arm.world.pose("cube")[:3, 3] - pose[:3])
        u, v, _ = (seen["camera_intrinsics"][lens] @ point / point[2]).round().astype(int)
        blue, green, red, alpha = image[v, u].tolist()
        assert image.shape == (180, 320, 4) and red > 2 * max(blue, green) and alpha == 255


@pytest.mark.parametrize("seed", range(5))
def test_a_cartesian_velocity_becomes_the_joint_step_of_droids_solver(arm, seed):
    random, env = np.random.default_rng(seed), RobotEnv(arm=arm, do_reset=False)
    action = random.uniform(-1, 1, 7)
    info, pose = env.create_action_dict(action), pose_of(env)
    shift, turn = (part / max(np.linalg.norm(part), 1) for part in (action[:3], action[3:6]))
    step, goal = np.r_[0.075 * shift, 0.15 * turn], np.array(info["cartesian_position"])
    np.testing.assert_allclose(goal[:3], pose[:3] + step[:3])
    assert (turn_of(goal).inv() * turn_of(step) * turn_of(pose)).magnitude() < 1e-9
    jacobian = Dynamics(Scene(tool="none")).update(arm.q).jacobian()
    rows, wanted = np.r_[jacobian, 0.1 * np.eye(7)], np.r_[step, np.zeros(7)]
    expected = lsq_linear(rows, wanted, (-0.2, 0.2), "bvls").x
    found = np.subtract(info["joint_position"], arm.q)
    np.testing.assert_allclose(jacobian @ found, jacobian @ expected, atol=1e-5)
    np.testing.assert_allclose(info["joint_velocity"], found / 0.2)
    assert np.abs(found).max() < 0.2 + 1e-9
    assert info["gripper_position"] == pytest.approx(max(0.25 * action[6], 0), abs=1e-4)


def test_each_action_space_moves_the_arm_as_it_says_at_15_hz(arm):
    env, began = RobotEnv("joint_velocity", arm=arm), arm.time
    for _ in range(15):
        info = env.step([0.2, 0, 0, 0, 0, 0, 0, 0])
    assert arm.time - began == pytest.approx(1, abs=0.002) and 0.1 < arm.q[0] < 0.3
    assert info["joint_position"][0] == pytest.approx(
        info["robot_state"]["joint_positions"][0] + 0.04
    )
    env = RobotEnv("joint_position", arm=arm, do_reset=False)
    for _ in range(20):
        env.step([*START + 0.1, 0.5])
    np.testing.assert_allclose(arm.q, START + 0.1, atol=0.003)
    assert arm.width == pytest.approx(0.0425, abs=0.001)
    env, goal = RobotEnv("cartesian_position", arm=arm), np.array([0.45, 0.1, 0.4, 3.0, 0.1, 0.3])
    for _ in range(30):
        env.step([*goal, 0])
    np.testing.assert_allclose(pose_of(env), goal, atol=0.004)
    env = RobotEnv("cartesian_velocity", arm=arm, do_reset=False)
    for _ in range(10):
        env.step([0, -0.5, 0, 0, 0, 0, 0])
    x, y, z = pose_of(env)[:3] - goal[:3]
    assert y < -0.06 and np.hypot(x, z) < 0.2 * -y


@pytest.mark.parametrize(
    ("space", "closing", "keeping", "opening"),
    [("position", 1, 1, 0), ("position", 0.7, 0.6, 0.2), ("velocity", 1, 0, -1)],
)
def test_the_gripper_holds_what_it_meets_until_it_is_opened(arm, space, closing, keeping, opening):
    env = RobotEnv("joint_position", space, arm=arm, do_reset=False)
    above = arm.ik(pose_at(0.42, -0.08, 0.1))
    env.update_robot([*above, 0], "joint_position", blocking=True)
    arm.move_linear(pose_at(0.42, -0.08, 0.03))
    for q, grip, steps, is_lifted in (
        (arm.q, closing, 12, False),
        (above, keeping, 12, True),
        (above, opening, 8, False),
    ):
        for _ in range(steps):
            env.step([*q, grip])
        assert (arm.world.pose("cube")[2, 3] > 0.07) == is_lifted


def test_a_random_reset_stays_within_its_range_and_any_arm_serves():
    np.random.seed(0)
    with Panda.simulated(tool="none", speed=1) as arm:
        env = RobotEnv(camera_kwargs=SMALL, arm=arm)
        usual = pose_of(env)
        np.testing.assert_allclose(arm.q, START, atol=0.002)
        env.reset(randomize=True)
        shift = np.abs(pose_of(env) - usual)[:3]
        assert shift.max() > 0.01 and np.all(shift < [0.1, 0.2, 0.1])
        env.step([0, 0, 0, 0, 0, 0, 1])
        assert not env.get_observation()["image"]


def test_pictures_may_come_from_a_function(arm):
    red = np.full((4, 6, 3), [255, 0, 0], np.uint8)
    seen = RobotEnv(arm=arm, do_reset=False, images=lambda: {"123": red}).get_observation()
    assert seen["image"]["123_left"][0, 0].tolist() == [0, 0, 255, 255]
    with pytest.raises(ParameterError, match=r"wrist must be uint8 \(height, width, 3\)"):
        RobotEnv(arm=arm, do_reset=False, images=lambda: {"wrist": red / 255}).read_cameras()
    rows = padded(np.full((720, 1280, 3), 9, np.uint8), 224, 224).any(axis=(1, 2)).nonzero()[0]
    assert rows.tolist() == list(range(49, 175))


def test_what_is_wrong_is_refused_and_moves_nothing(arm):
    env = RobotEnv("joint_velocity", arm=arm, do_reset=False)
    for action in [0] * 7, [np.nan] * 8, [1.1] + [0] * 7, "up", None:
        with pytest.raises(ParameterError, match="action"):
            env.step(action)
    for options in (
        {"action_space": "joint"},
        {"gripper_action_space": "force"},
        {"camera_kwargs": {"wrist": {}}},
        {"camera_kwargs": {"hand_camera": {"depth": True}}},
    ):
        with pytest.raises(ParameterError):
            RobotEnv(arm=arm, **options)
    assert arm.time < 0.05


@pytest.mark.parametrize(
    ("space", "action"),
    [
        ("joint_position", [0, -36, 0, -144, 0, 108, 0, 0]),
        ("cartesian_position", [400, 0, 400, 3.14, 0, 0, 0]),
    ],
)
def test_a_position_in_degrees_or_millimetres_moves_nothing(space, action):
    with RobotEnv(space, do_reset=False) as env:
        start = env.arm.q
        with pytest.raises(ParameterError, match="metres and radians"):
            env.step(action)
        env.arm.wait(0.2)
        np.testing.assert_allclose(env.arm.q, start, atol=1e-4)
