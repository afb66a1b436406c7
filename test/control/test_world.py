"""`arm.world`: objects that come, move and go while the simulation runs."""

import time

import av
import mujoco
import numpy as np
import pytest
import trimesh
from rig import Rig

from panda_control import Box, Cylinder, Panda, PandaError, PlanningError, Sphere, pose_at
from panda_core.collision.fixed import CollisionChecker
from panda_core.robot import ARM_JOINTS, READY
from panda_core.scene import Scene
from panda_core.scene.objects import checked_mjcf, object_mjcf
from panda_core.spatial import pose_from
from sim_com_node.world import SimulatedWorld

SCENE = "pick_and_place.xml"
DRAWER = """<mujoco><worldbody><body name="chest" pos="9 9 9">
  <geom type="box" size="0.1 0.1 0.05"/>
  <body name="drawer"><joint type="slide" axis="1 0 0" range="0 0.1"/>
    <geom type="box" size="0.09 0.09 0.04" pos="0.02 0 0"/></body>
</body></worldbody><contact><exclude body1="chest" body2="drawer"/></contact></mujoco>"""


@pytest.fixture
def arm():
    with Panda.simulated(SCENE) as arm:
        yield arm


def test_a_wall_blocks_the_planner_until_it_is_moved_or_removed(arm):
    arm.move_to_pose(pose_at(0.5, -0.2, 0.3))
    arm.world.add("wall", Box(0.4, 0.02, 0.25), [0.5, 0, 0.325], fixed=True)
    with pytest.raises(PlanningError, match="wall"):
        arm.move_linear(pose_at(0.5, 0.2, 0.3))
    arm.world.place("wall", [1.5, 0, 0.325])
    np.testing.assert_allclose(arm.simulator.data.body("wall").xpos, [1.5, 0, 0.325])
    arm.move_linear(pose_at(0.5, 0.2, 0.3))
    arm.world.remove("table")
    arm.move_linear(pose_at(0.5, 0.2, 0.1))
    assert arm.world.objects == ["cube", "wall"] and arm.world.pose("cube")[2, 3] < 0.021
    arm.world.reset()
    assert arm.world.objects == ["table", "cube"]
    np.testing.assert_allclose(arm.world.pose("cube")[:3, 3], [0.5, -0.15, 0.22])
    arm.move_to_joints(READY + 0.1)


def test_shapes_and_files_have_their_sizes_and_rest_on_the_table(arm, tmp_path):
    trimesh.creation.box((0.03, 0.04, 0.05)).export(mesh := tmp_path / "My Part.STL")
    sources = {
        0.03: Box(0.02, 0.04, 0.06, mass=0.05),
        0.04: Cylinder(0.03, 0.08, color=(1, 0, 0)),
        0.02: Sphere(0.02),
        0.025: mesh,
    }
    for index, (height, source) in enumerate(sources.items()):
        arm.world.add(f"thing {index}", source, [0.7, 0.1 * index, 0.21 + height])
    mesh.unlink()
    arm.wait(1)
    for index, height in enumerate(sources):
        expected = [0.7, 0.1 * index, 0.2 + height]
        np.testing.assert_allclose(arm.world.pose(f"thing {index}")[:3, 3], expected, atol=1e-3)
    assert arm.simulator.model.body("thing 0").mass == pytest.approx(0.05)


def test_an_mjcf_keeps_its_joints_and_can_be_added_twice(arm, tmp_path):
    (path := tmp_path / "chest.xml").write_text(DRAWER)
    for name, y in ("a", 0.3), ("b", -0.3):
        arm.world.add(name, path, pose_from([0.7, y, 0.26], [0, 0, 0, 1]), fixed=True)
    arm.world.remove("a")
    arm.world.add("a", path, [0.7, 0.3, 0.26], fixed=True)
    arm.wait(0.2)
    assert len(arm.simulator.joint_names) == 11 and not arm.simulator.state.qpos[-2:].any()
    np.testing.assert_allclose(
        arm.world.pose("b"), pose_from([0.7, -0.3, 0.26], [0, 0, 0, 1]), atol=1e-9
    )


def test_a_motion_and_a_grasp_carry_on_as_if_nothing_had_changed():
    ends = []
    for changes in False, True:
        rig = Rig(SCENE)
        world = SimulatedWorld(rig.simulator)
        rig.follow(rig.planner.to_pose(rig.q, pose_at(0.5, -0.15, 0.3)))
        rig.follow(rig.planner.line(rig.q, pose_at(0.5, -0.15, 0.22)))
        rig.grip(0, 40)
        lift = rig.start(rig.planner.line(rig.q, pose_at(0.4, 0, 0.5)))
        for step in range(10):
            rig.wait(0.05)
            if changes and step % 3 == 2:
                world.change(world.scene.without(f"ball{step - 2}"))
            elif changes:
                ball = object_mjcf(Sphere(0.02), fixed=False)
                world.change(world.scene.with_object(f"ball{step}", ball, pose_from([-1, step, 1])))
        rig.wait(1)
        assert not lift.outcome.code
        ends.append(np.r_[rig.q, world.state_of("cube").position])
    assert ends[0][-1] > 0.49
    np.testing.assert_allclose(*ends, atol=1e-6)


def test_the_brakes_and_a_held_object_stay_through_a_change(arm):
    arm.move_to_pose(pose_at(0.5, -0.15, 0.3))
    arm.move_linear(pose_at(0.5, -0.15, 0.22))
    arm.grasp()
    arm.move_linear(pose_at(0.5, -0.15, 0.3))
    arm.set_mode("released")
    arm.wait(0.5)
    before = arm.simulator.state.qpos
    arm.world.remove("table")
    arm.wait(1)
    np.testing.assert_allclose(arm.simulator.state.qpos, before, atol=1e-4)


def test_poses_are_in_the_frame_of_the_arm_that_asks():
    with Panda.simulated("two_arms.xml", arm="right") as right:
        right.world.add("post", Cylinder(0.02, 0.4), [0.4, 0.3, 0.2], fixed=True)
        np.testing.assert_allclose(right.simulator.data.body("post").xpos, [0.2, -0.3, 0.2])
        seen = right.world.arm("left").world.pose("post")[:3, 3]
        np.testing.assert_allclose(seen, [0.8, -0.3, 0.2])


def body(inside, rest=""):
    return f"<mujoco>{rest}<worldbody><body>{inside}</body></worldbody></mujoco>"


@pytest.mark.parametrize(
    ("name", "source", "pose", "cause"),
    [
        ("cube", Sphere(0.1), [1, 1, 1], "already"),
        ("link3", Sphere(0.1), [1, 1, 1], "already"),
        ("a/<b>", Sphere(0.1), [1, 1, 1], "letters"),
        ("x", Box(400, 20, 250), [1, 1, 1], "x, in metres, must be"),
        ("x", Box(5, 5, 5), [9, 1, 1], "weighs"),
        ("x", Sphere(float("nan")), [1, 1, 1], "radius"),
        ("x", Sphere(0.1, mass=-1), [1, 1, 1], "mass"),
        ("x", Sphere(0.1), [1, 1], "4x4 pose"),
        ("x", Sphere(0.1), 2 * np.eye(4), "4x4 pose"),
        ("x", Sphere(0.1), np.diag([1, 1, -1, 1]), "4x4 pose"),
        ("x", Sphere(0.1), [0, 0, 0.4], "inside link"),
        ("x", Box(0.3, 0.3, 0.3), [0, 1, 0], "inside floor.*centre"),
        ("x", "absent.stl", [1, 1, 1], "not a file"),
        ("x", 0.1, [1, 1, 1], "a Box"),
        ("x", "<mujoco>", [1, 1, 1], "cannot load"),
        ("x", "<mujoco/>", [1, 1, 1], "no geom|mass"),
        ("x", body('<geom size="30"/>'), [1, 1, 1], "use metres"),
        (
            "x",
            body('<replicate count="1000000000"><geom size="1"/></replicate>'),
            [1, 1, 1],
            "repl",
        ),
        ("x", body('<geom size="0.1"/>' * 1001), [1, 1, 1], "limit is 1000"),
        ("x", '<mujoco><include file="panda.xml"/></mujoco>', [1, 1, 1], "actuators"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_object_is_refused_and_changes_nothing(arm, tmp_path, name, source, pose, cause):
    if str(source).startswith("<"):
        (tmp_path / "thing.xml").write_text(source)
        source = tmp_path / "thing.xml"
    model, state = arm.simulator.model, arm.simulator.state
    with pytest.raises(PandaError, match=cause):
        arm.world.add(name, source, pose)
    assert arm.simulator.model is model and arm.simulator.state is state


def test_only_objects_can_be_placed_or_removed(arm):
    for name in "link0", "hand", "cub":
        for call in arm.world.remove, arm.world.pose, lambda name: arm.world.place(name, [1, 0, 0]):
            with pytest.raises(PandaError, match=f"no object '{name}'.*cube"):
                call(name)
    for name in "table", "cube":
        with pytest.raises(PandaError, match=f"{name} is inside link"):
            arm.world.place(name, [0.02, 0, 0.2])


def test_what_would_fill_the_memory_is_left_out_of_an_objects_text():
    greedy = """<size memory="900G" nuserdata="2000000000"/><asset><material name="m" texture="t"/>
      <texture name="t" type="2d" builtin="checker" width="60000" height="60000"/></asset>"""
    text = checked_mjcf(body('<geom size="0.1" material="m"/>', greedy))
    assert mujoco.MjModel.from_xml_string(text).ngeom == 1 and len(text) < 1000


def test_the_published_scene_has_the_same_collisions_without_any_file(write_model, tmp_path):
    trimesh.creation.cone(0.2, 0.5).apply_translation((0.1, 0, 0)).export(tmp_path / "cone.obj")
    scene = Scene(
        write_model(f"""<include file="pick_and_place.xml"/>
          <asset><mesh file="{tmp_path}/cone.obj" scale="1 2 1"/>
            <hfield name="hills" nrow="2" ncol="3"
              size="0.3 0.3 0.6 0.1" elevation="0 0 1 0 .2 .4"/></asset>
          <worldbody><geom type="mesh" mesh="cone" pos="-0.5 0 0.3" euler="0.3 0.2 0"/>
            <geom type="hfield" hfield="hills" pos="0 0.55 0.1"/></worldbody>""")
    )
    description = scene.description()
    assert "file=" not in description
    own, other = (
        CollisionChecker(s.model, ARM_JOINTS) for s in (scene, Scene.described(description))
    )
    postures = np.random.default_rng(0).uniform(*scene.arm().robot.joint_range, (1000, 7))
    found = [own.collision(q) for q in postures]
    assert found == [other.collision(q) for q in postures]
    assert (
        len({text.rpartition("touches ")[2] for text in found if text and "unnamed" in text}) == 2
    )


def test_the_video_and_the_viewer_carry_on(tmp_path):
    pytest.importorskip("mujoco.studio", reason="the web viewer came with MuJoCo 4")
    with Panda.simulated(video=tmp_path / "run.mp4", viewer="web") as arm:
        arm.wait(0.1)
        arm.world.add("block", Box(0.3, 0.3, 0.3, color=(1, 0, 0)), [0.7, 0, 0.15])
        arm.wait(0.2)
        time.sleep(2.6)  # For the viewer to load the scene, with no frames to draw afterwards.
        arm.wait(0.2)
        assert arm._backend._observers[-1]._viewer._process.poll() is None
    with av.open(tmp_path / "run.mp4") as file:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in file.decode(video=0)]
    first, last = (
        (frame[..., 0] > 2 * frame[..., 2] + 40).mean() for frame in (frames[0], frames[-1])
    )
    assert first == 0 and last > 0.02


def test_a_drawer_is_set_and_stays_there(drawer_scene):
    with Panda.simulated(drawer_scene) as arm:
        arm.world.set_joint("drawer", 0.2)
        arm.wait(0.1)
        assert arm.world.joint("drawer") == pytest.approx(0.2)
        for name, complaint in ("drawer", "from 0 to 0.3"), ("joint1", "drawer"):
            with pytest.raises(PandaError, match=complaint):
                arm.world.set_joint(name, 0.5)
