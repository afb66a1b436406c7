"""Cameras in process. MuJoCo's ray caster, which draws nothing, checks the depth."""

import runpy

import mujoco
import numpy as np
import pytest

from panda_control import Box, Panda, ParameterError, pose_at
from panda_core.errors import UnknownNameError
from panda_core.paths import EXAMPLES_DIR, PANDA_MJCF

SCENE = f'<include file="{PANDA_MJCF.with_name("pick_and_place.xml")}"/>'
LENSES = [
    'fovy="40"',
    'resolution="320 240" sensorsize="0.004 0.003" focalpixel="300 280" principalpixel="20 -12"',
]


def depth_errors(arm, frame):
    """Along each of some pixels' rays, in metres."""
    model, data = arm.simulator.model, arm.simulator.data
    mujoco.mj_forward(model, data)
    errors, drawn = [], np.array([1, 1, 1, 0, 0, 0], np.uint8)
    for v, u in np.random.default_rng(0).integers(frame.depth.shape, size=(200, 2)):
        ray = frame.pose[:3, :3] @ np.linalg.solve(frame.intrinsics, [u, v, 1])
        depth = mujoco.mj_ray(model, data, frame.pose[:3, 3].copy(), ray, drawn, 1, -1, None)
        if 0 < depth < 2:
            errors.append(abs(depth - frame.depth[v, u]) * np.linalg.norm(ray))
    assert len(errors) > 100
    return errors


@pytest.mark.parametrize("lens", LENSES)
@pytest.mark.parametrize("size", [(320, 240), (90, 160)])
def test_depth_agrees_with_cast_rays(write_model, lens, size):
    camera = f'<camera name="lab cam" pos="0.9 -0.3 0.6" xyaxes="1 2 0 -2 1 2.5" {lens}/>'
    with Panda.simulated(write_model(SCENE, f"<worldbody>{camera}</worldbody>")) as arm:
        frame = arm.world.camera("lab cam", *size)
        assert frame.rgb.shape == (*size[::-1], 3)
        assert np.quantile(depth_errors(arm, frame), 0.95) < 0.001


def test_the_wrist_camera_follows_the_hand_and_sees_a_new_object():
    with Panda.simulated("pick_and_place.xml", robot="fr3") as arm:
        arm.move_to_pose(pose_at(0.5, 0.1, 0.5, 0.4))
        before = arm.world.camera()
        arm.world.add("block", Box(0.1, 0.1, 0.05), pose_at(0.5, 0.1, 0.225), fixed=True)
        after = arm.world.camera()
        assert (before.depth - after.depth > 0.04).mean() > 0.01
        assert np.quantile(depth_errors(arm, after), 0.95) < 0.001


def test_a_scene_keeps_a_wrist_camera_of_its_own(write_model):
    own = '<worldbody><camera name="wrist" pos="1 2 3"/></worldbody>'
    with Panda.simulated(write_model(SCENE, own)) as arm:
        np.testing.assert_allclose(arm.world.camera("wrist", 8, 8).pose[:3, 3], [1, 2, 3])


def test_each_of_two_arms_has_its_own_in_its_own_frame():
    with Panda.simulated("two_arms.xml", arm="left") as left:
        for arm in left, left.world.arm("right"):
            assert np.linalg.norm((arm.world.camera("wrist", 8, 8).pose - arm.pose)[:3, 3]) < 0.1


def test_refusals():
    with Panda.simulated("panda.xml") as arm:
        with pytest.raises(UnknownNameError, match="wrist"):
            arm.world.camera("head")
        with pytest.raises(ParameterError, match="width"):
            arm.world.camera(width=100_000)


def test_the_example_picks_up_19_cubes_of_20():
    see_and_pick, lifted = runpy.run_path(str(EXAMPLES_DIR / "see_and_pick.py"))["see_and_pick"], 0
    with Panda.simulated("pick_and_place.xml", speed=1) as arm:
        for seed in range(20):
            x, y, yaw = np.random.default_rng(seed).uniform([0.4, -0.25, -3], [0.62, 0.05, 3])
            arm.world.reset()
            arm.world.place("cube", pose_at(x, y, 0.22, yaw))
            see_and_pick(arm)
            lifted += arm.world.pose("cube")[2, 3] > 0.3
    print(lifted, "of 20")
    assert lifted >= 19
