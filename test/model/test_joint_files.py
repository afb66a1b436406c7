"""The file of `panda-identify`, as it is written and as people change it."""

import pickle

import gymnasium
import numpy as np
import pytest
from own_joints import read, write_unknown_joints

import panda_envs  # noqa: F401
from panda_core.dynamics import Dynamics
from panda_core.errors import PandaError
from panda_core.joints import JointParameters, read_joints
from panda_core.paths import SHARE_DIR
from panda_core.scene import Scene

CLEAN = "version: 1\ndry_friction: [1, 0.5, 0.05, 1, 1, 1, 1]\n"


def test_every_arm_of_a_scene_gets_the_file_and_publishes_it(tmp_path):
    values = read(path := write_unknown_joints(tmp_path / "My arm.yaml", 0))[0]
    scene = Scene("two_arms.xml", joints=path)
    for copy in scene, Scene.described(scene.description()), pickle.loads(pickle.dumps(scene)):
        for name in "left", "right":
            arm = Dynamics(copy, arm=name)
            own = arm.friction(np.ones(7)), arm.damping, arm.armature, *arm.arm.sensors
            np.testing.assert_allclose(own, list(values.values()))


def test_an_environment_takes_it(tmp_path):
    path = write_unknown_joints(tmp_path / "own.yaml", 1)
    ends = []
    for joints in path, str(path), "identified":
        env = gymnasium.make("PandaMujoco/Reach-v0", joints=joints, action="torque")
        env.reset(seed=0)
        ends.append(env.step(np.full(env.action_space.shape, 0.1, "f4"))[0])
    assert (ends[0] == ends[1]).all() and (ends[0] != ends[2]).any()


def test_a_file_of_version_1_opens_and_tells_of_another_robot():
    path = SHARE_DIR / "test/earlier_output/my_arm.yaml"
    joints, robot = read_joints(path)
    assert robot == "panda" and joints.dry_friction == tuple(read(path)[0]["dry_friction"])
    assert (
        not Scene(joints=path).notes and "my_arm.yaml" in Scene(robot="fr3", joints=path).notes[0]
    )


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.encode("utf-16"),
        b"---\nVersion:\t'1'\nDry Friction:\n"
        + b"".join(b"- %s\n" % n for n in b"1 .5 5e-2 1. +1 1 1".split()),
        b"version: 1.0\ndry-friction: 1, 0.5, 0.05, 1, 1, 1, 1  # Mine.",
        b'{"version": 1, "dry_friction": [1, 0.5, 0.05, 1, 1, 1, 1]}',
    ],
)
def test_a_file_as_people_type_it_means_the_same(tmp_path, content):
    (path := tmp_path / "own.yaml").write_bytes(content)
    assert read_joints(path)[0] == JointParameters(dry_friction=(1, 0.5, 0.05, 1, 1, 1, 1))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("version: 1", "version: 2"), "version 2, and this release reads"),
        (CLEAN.replace("version: 1", ""), "no version"),
        (CLEAN.replace("0.5", "0,5"), "a list of 7"),
        (CLEAN.replace("0.5", "50"), "from 0 to 4"),
        (CLEAN.replace("0.5", ".nan"), "from 0 to 4"),
        (CLEAN.replace("0.5", "[0.5]"), "no further level"),
        (CLEAN.replace("dry_", "dri_"), "the nearest is dry_friction"),
        (CLEAN + CLEAN, "twice"),
        (CLEAN + "robot: ur5", "panda or fr3"),
        ("My arm\n" + CLEAN, "line 2"),
        ("", "name: value"),
        ("a: " + "[" * 30000, "far more lists"),
        ("#" * 70000, "limit of 64 kB"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, words):
    (path := tmp_path / "own.yaml").write_text(text)
    with pytest.raises(PandaError, match=words):
        Scene(joints=path)


def test_a_word_that_is_no_file_is_refused():
    with pytest.raises(PandaError, match="ideal, identified or a file"):
        Scene(joints="real")
