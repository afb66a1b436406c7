"""What policies see, in an environment and through `Panda`."""

import copy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

import panda_envs  # noqa: F401
from panda_control import Panda, pose_at
from panda_core.paths import PANDA_MJCF
from panda_envs.deployment import run_policy

CAMERAS = "overview", "wrist"
PIXELS = {"observation": "pixels", "cameras": CAMERAS, "image_size": (128, 96)}
VARIED = {"color_noise": 0.3, "light_noise": 0.4, "size_range": (0.7, 1.5)}
# The file holds what version 0.2.0 drew for these, a row for each. Do not write it again.
EARLIER = Path(__file__).with_name("pictures_of_0.2.0.png")
ROWS = [("PickPlace", {}), ("Stack", VARIED), ("PegInsert", {"robot": "fr3"})]


def side_by_side(observation):
    return np.hstack([observation[name] for name in CAMERAS])


def first_pictures(name, **options):
    return side_by_side(gymnasium.make(f"PandaMujoco/{name}", **PIXELS, **options).reset(seed=3)[0])


def gaps(one, other):
    """For each pixel, the largest among its colours."""
    return np.abs(one.astype(int) - other).max(axis=2)


@pytest.mark.parametrize("row", range(len(ROWS)))
def test_the_first_ids_draw_what_they_did(row):
    name, options = ROWS[row]
    earlier = np.split(np.array(Image.open(EARLIER)), len(ROWS))[row]
    gap = gaps(first_pictures(f"{name}-v0", **options), earlier)
    assert gap.mean() < 0.5 and (gap > 16).mean() < 0.005


@pytest.mark.parametrize("version", [0, 1])
def test_run_policy_shows_the_environments_picture(version):
    name, seen = f"PandaMujoco/PickPlace-v{version}", []
    env = gymnasium.make(name, **PIXELS).unwrapped
    trained, qpos = side_by_side(env.reset(seed=0)[0]), env.task.simulations.qpos[0]
    with Panda.simulated("pick_and_place.xml") as arm:
        arm.move_to_joints(qpos[:7])
        arm.wait(1)
        arm.world.place("cube", pose_at(*qpos[9:12], 2 * np.arctan2(qpos[15], qpos[12])))
        usual = side_by_side({each: arm.world.camera(each, 128, 96).rgb for each in CAMERAS})
        policy = lambda each: seen.append(side_by_side(each)) or env.expert()  # noqa: E731
        run_policy(arm, name, policy, goal=(0.5, 0, 0.3), steps=1, **PIXELS)
    if version:
        assert (
            (gaps(seen[0], trained) > 2).mean() < 0.001 < 0.02 < (gaps(usual, trained) > 16).mean()
        )
    else:  # As in 0.2.0, the mark on the table shows here, and not in training.
        np.testing.assert_array_equal(seen[0], usual)
        assert (gaps(usual, trained) > 2).mean() < 0.01


@pytest.mark.parametrize("option", VARIED)
def test_variation_shows_among_the_meshes(option):
    plain = first_pictures("Stack-v1")
    varied = first_pictures("Stack-v1", **{option: VARIED[option]})
    is_arm = plain.min(axis=2) > 225
    shown = (gaps(plain, varied) > 4)[~is_arm if option == "size_range" else is_arm]
    assert shown.mean() > (0.001 if option == "size_range" else 0.3)


def test_a_policy_sees_the_texture_of_a_users_mesh(tmp_path):
    Image.fromarray(np.array([[(255, 0, 255), (0, 255, 255)]], "u1").repeat(8, 1)).save(
        tmp_path / "a.png"
    )
    (scene := tmp_path / "poster.xml").write_text(f"""<mujoco>
      <include file="{PANDA_MJCF.with_name("scene.xml")}"/>
      <asset>
        <texture name="print" type="2d" file="{tmp_path / "a.png"}"/>
        <material name="print" texture="print"/>
        <mesh name="poster" inertia="shell" vertex="0 0 0  .4 0 0  .4 .4 0  0 .4 0.01"
              face="0 1 2  0 2 3" texcoord="0 0  1 0  1 1  0 1"/>
      </asset>
      <worldbody>
        <geom type="mesh" mesh="poster" material="print" pos="0.2 -0.2 0.05"
              contype="0" conaffinity="0"/>
      </worldbody>
    </mujoco>""")
    for picture in np.hsplit(first_pictures("Reach-v1", model=scene).astype(int), 2):
        red, green, blue = picture.reshape(-1, 3).T
        for one, other in (red, green), (green, red):
            assert np.mean((one > other + 100) & (blue > other + 100)) > 0.005


def test_a_copy_another_thread_and_a_closed_environment_draw_the_same():
    env = gymnasium.make("PandaMujoco/Reach-v1", **PIXELS).unwrapped
    pictures = lambda each: side_by_side(each.reset(seed=0)[0])  # noqa: E731
    first, twin = pictures(env), copy.deepcopy(env)
    with ThreadPoolExecutor(2) as pool:
        again = list(pool.map(pictures, [env, twin]))
    env.close()
    for each in *again, pictures(env), pictures(twin):
        np.testing.assert_array_equal(each, first)
