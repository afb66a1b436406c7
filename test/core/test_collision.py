from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from panda_core.collision.fixed import CollisionChecker
from panda_core.errors import ModelError
from panda_core.model import load_spec
from panda_core.paths import PANDA_MJCF, PANDA_URDF
from panda_core.robot import ARM_JOINTS, PANDA, READY
from panda_core.urdf_collision import collision_spec

FOLDED = [0, 0.6, 0, -3.05, 0, 1.0, 0]


def checker(model=""):
    return CollisionChecker(load_spec(model).compile(), ARM_JOINTS)


def test_it_finds_the_floor_and_the_robot_itself():
    assert checker().collision(READY) is None
    assert checker().collision([0, 1.7, 0, -1, 0, 1, 0]).endswith("touches floor")
    assert "link" in checker("panda.xml").collision(FOLDED)


@pytest.mark.parametrize(("joint", "expected"), [("", "touches box"), ("<freejoint/>", "None")])
def test_fixed_bodies_count_and_loose_ones_do_not(write_model, joint, expected):
    box = f'<body name="box" pos="0.3 0 0.5">{joint}<geom type="box" size=".05 .05 .05"/></body>'
    scene = write_model(f'<include file="{PANDA_MJCF}"/><worldbody>{box}</worldbody>')
    assert expected in str(checker(scene).collision(READY))


def test_a_urdfs_own_shapes_agree_with_the_mjcf():
    model = collision_spec(ElementTree.parse(PANDA_URDF).getroot(), PANDA_URDF.parent).compile()
    from_urdf, from_mjcf = CollisionChecker(model, ARM_JOINTS), checker("panda.xml")
    postures = np.random.default_rng(0).uniform(PANDA.lower, PANDA.upper, (300, 7))
    verdicts = np.array(
        [[not each.collision(q) for each in (from_urdf, from_mjcf)] for q in postures]
    )
    assert 0.7 < verdicts[:, 0].mean() < 0.95
    assert np.mean(verdicts[:, 0] == verdicts[:, 1]) > 0.97


def test_a_published_urdf_finds_its_package_meshes():
    (urdf,) = Path(np.__file__).parents[1].glob("cmeel.prefix/share/**/ur5_robot.urdf")
    robot = ElementTree.parse(urdf).getroot()
    joints = ["shoulder_lift_joint", "elbow_joint"]
    ur5 = CollisionChecker(collision_spec(robot, urdf.parent).compile(), joints)
    assert ur5.collision([-1.5, 0.5]) is None
    assert ur5.collision([-1.5, 3.1])
    with pytest.raises(ModelError, match=r"package://.* is not installed"):
        collision_spec(robot, Path("/"))
