"""No way of moving a thing throws the arm, and poses stay true on a base that moves."""

import numpy as np
import pytest
import trimesh

from panda_control import Box, Panda, PandaError
from sim_com_node.world import SimulatedWorld

CUBE = '<geom type="box" size="0.05 0.05 0.05"/>'
THINGS = f"""<include file="scene.xml"/><worldbody>
  <body name="marker" mocap="true" pos="1 1 1">{CUBE}</body>
  <body name="pole" mocap="true" pos="1 -1 1"><body name="flag" pos="-0.5 0 0">{CUBE}</body></body>
  <body name="door" pos="0.307 0.6 0.55">
    <joint name="slide" type="slide" axis="0 1 0" range="-1 1"/>{CUBE}
  </body>
  <body name="crane" pos="0.307 -0.6 0.55">
    <joint name="turn"/><geom size="0.02"/><body name="hook" pos="0.6 0 0">{CUBE}</body>
  </body>
  <body name="post" pos="0.5 0.3 0.3">{CUBE}</body>
</worldbody><actuator><motor joint="slide" ctrlrange="-50 50"/></actuator>"""
RAIL = """<asset><model name="panda" file="panda.xml"/></asset><worldbody>
  <body name="carriage">
    <joint name="rail" type="slide" axis="0 1 0" range="-1 1" frictionloss="500"/>
    <attach model="panda" body="link0" prefix="arm/"/>
  </body>
  <body name="post" pos="0.5 0.9 0.1"><geom size="0.05"/></body>
</worldbody>"""


@pytest.fixture
def arm(write_model):
    with Panda.simulated(write_model(THINGS)) as arm:
        yield arm


def test_nothing_is_put_inside_the_arm(arm):
    before, own = arm.simulator.pose(), SimulatedWorld(arm.simulator)
    for put, cause in (
        (lambda: arm.world.place("marker", [0.32, 0, 0.58]), "marker is inside"),
        (lambda: arm.world.place("pole", [0.82, 0, 0.58]), "flag is inside"),
        (lambda: arm.world.set_joint("slide", -0.58), "slide at -0.58, door is inside"),
        (lambda: arm.world.set_joint("turn", 1.57), "hook is inside"),
        (lambda: own.set_joints({"slide": 0.1, "turn": 1.57}), "hook is inside"),
    ):
        with pytest.raises(PandaError, match=cause):
            put()
        assert arm.simulator.pose() == before == [*arm.simulator.data.qpos, *before[11:]]


def test_a_braked_joint_stays_where_it_is_put_and_its_body_where_that_is_put(arm):
    arm.world.set_joint("slide", 0.3)
    arm.wait(0.05)
    assert arm.world.joint("slide") == pytest.approx(0.3, abs=1e-6)
    arm.world.place("door", [0.307, -0.3, 0.55])  # With its slide at 0.3, it would be in the hand.
    arm.wait(0.05)
    np.testing.assert_allclose(arm.world.pose("door")[:3, 3], [0.307, -0.3, 0.55], atol=1e-6)


def test_an_object_does_not_come_back_inside_an_arm_that_stays(arm):
    arm.world.remove("post")
    arm.move_to_pose([0.5, 0.3, 0.25], speed=1)
    with pytest.raises(PandaError, match="post is inside"):
        SimulatedWorld(arm.simulator).restore_objects(arms_stay=True)
    arm.world.reset()
    assert "post" in arm.world.objects


def test_a_large_mesh_is_refused_with_a_word_on_its_units(arm, tmp_path):
    trimesh.creation.box((12, 12, 5)).export(large := tmp_path / "millimetres.stl")
    trimesh.creation.box((0.3, 0.3, 0.3)).export(small := tmp_path / "metres.stl")
    for name, cause in ("part", "inside"), ("post", "already"):
        for mesh in large, small:
            with pytest.raises(PandaError, match=cause) as refusal:
                arm.world.add(name, mesh, [0.3, 0, 0.5], fixed=True)
            assert ("units must be metres" in str(refusal.value)) == (mesh is large)


def test_a_rail_is_not_set_but_starts_where_its_keyframe_says(write_model):
    key = '<keyframe><key name="ready" qpos="0.6 0 0 0 0 0 0 0 0 0"/></keyframe>'
    with Panda.simulated(write_model(RAIL, key)) as arm:
        with pytest.raises(PandaError, match=r"rail carries the arm.*keyframe"):
            arm.world.set_joint("rail", 0.9)
        assert arm.world.joint("rail") == pytest.approx(0.6, abs=1e-5)
        np.testing.assert_allclose(arm.simulator.scene.arm().base_pose[:3, 3], [0, 0.6, 0])
        assert any("can move on rail" in note for note in arm.simulator.model_changes)


def test_poses_count_from_where_the_base_is_now(write_model):
    with Panda.simulated(write_model(RAIL)) as arm:
        camera = arm.world.camera(width=16, height=16).pose
        arm.simulator.data.joint("rail").qpos = 0.9
        arm.simulator.refresh()
        np.testing.assert_allclose(arm.world.pose("post")[:3, 3], [0.5, 0, 0.1], atol=1e-9)
        np.testing.assert_allclose(arm.world.pose("arm"), np.eye(4), atol=1e-9)
        np.testing.assert_allclose(arm.world.camera(width=16, height=16).pose, camera, atol=1e-6)
        arm.world.add("box", Box(0.1, 0.1, 0.1), [0.6, 0.2, 0.1], fixed=True)
        arm.world.place("post", [0.6, -0.2, 0.1])
        places = [arm.simulator.data.body(name).xpos for name in ("box", "post")]
        np.testing.assert_allclose(places, [[0.6, 1.1, 0.1], [0.6, 0.7, 0.1]], atol=1e-9)
