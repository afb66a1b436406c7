"""The real meshes: their packages, their cache, and their use in MuJoCo and in the URDF."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import gymnasium
import mujoco
import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

import panda_envs  # noqa: F401
from panda_core.description import robot_description
from panda_core.errors import PandaError
from panda_core.meshes import add_visual_meshes
from panda_core.meshes import packages as mesh_packages
from panda_core.meshes.__main__ import main
from panda_core.meshes.cache import cache_file, load_meshes
from panda_core.meshes.dressing import COLLISION_GROUP, VISUAL_GROUP
from panda_core.meshes.packages import ROS_PACKAGE, find_mesh_package, mesh_name
from panda_core.meshes.simplified import simplified_file
from panda_core.paths import PANDA_MJCF, SCENE_MJCF
from sim_com_node.settings import NodeSettings


@pytest.fixture(scope="module")
def filled_cache(tmp_path_factory):
    """A cache that two processes made at the same time."""
    home = tmp_path_factory.mktemp("cache")
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "panda_core.meshes"],
            cwd=Path(mesh_packages.__file__).parents[2],
            env=os.environ | {"XDG_CACHE_HOME": str(home)},
        )
        for _ in range(2)
    ]
    assert [process.wait() for process in processes] == [0, 0]
    return home


@pytest.fixture(autouse=True)
def own_cache(filled_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(shutil.copytree(filled_cache, tmp_path / "cache")))


@pytest.fixture
def no_package(monkeypatch):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    monkeypatch.setattr(mesh_packages, "PYPI_PACKAGE", "not-installed")


@pytest.fixture
def spec():
    return mujoco.MjSpec.from_file(str(SCENE_MJCF))


def test_meshes_change_the_physics_by_not_a_bit(spec):
    cube = spec.worldbody.add_body(pos=[0.307, 0, 0.487])
    cube.add_freejoint()
    cube.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.03] * 3)

    def flail(model):
        data, rng, contacts = mujoco.MjData(model), np.random.default_rng(6), 0
        mujoco.mj_resetDataKeyframe(model, data, 0)
        for _ in range(60):
            data.ctrl = 0.4 * rng.uniform(*model.actuator_ctrlrange.T)
            mujoco.mj_step(model, data, 100)
            contacts += np.count_nonzero(model.geom_bodyid[data.contact.geom].min(axis=1))
        assert contacts > 0  # The arm hit itself or the cube.
        return np.concatenate([data.qpos, data.qvel])

    plain = flail(spec.compile())
    assert add_visual_meshes(spec)
    assert_array_equal(flail(spec.compile()), plain)


def test_coloured_meshes_replace_the_primitives_where_the_links_are(spec):
    assert add_visual_meshes(spec)
    model = spec.compile()
    is_mesh = model.geom_type == int(mujoco.mjtGeom.mjGEOM_MESH)
    assert_array_equal(model.geom_group[is_mesh], VISUAL_GROUP)
    assert_array_equal(model.geom_group[~is_mesh & (model.geom_bodyid > 0)], COLLISION_GROUP)
    assert model.geom("floor").group == 0
    assert np.ptp(model.geom_rgba[is_mesh, 0]) > 0.5
    for body in map(model.body, range(1, model.nbody)):
        points = []
        for geom in map(model.geom, np.flatnonzero(is_mesh & (model.geom_bodyid == body.id))):
            mesh = model.mesh(geom.dataid[0])
            vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            rotation = trimesh.transformations.quaternion_matrix(geom.quat)[:3, :3]
            points.extend(vertices @ rotation.T + geom.pos)
        hull = find_mesh_package().folder / "collision" / f"{mesh_name(body.name)}.stl"
        assert_allclose(trimesh.PointCloud(points).bounds, trimesh.load(hull).bounds, atol=0.006)


def test_a_second_call_adds_nothing(spec):
    add_visual_meshes(spec)
    count = len(spec.geoms)
    assert add_visual_meshes(spec)
    assert spec.compile().ngeom == count


def test_a_users_tool_on_the_hand_stays_visible(spec):
    spec.body("hand").add_geom(name="hand_camera", size=[0.01] * 3)
    add_visual_meshes(spec)
    assert spec.compile().geom("hand_camera").group == 0


def test_two_attached_arms_are_both_dressed():
    spec = mujoco.MjSpec.from_string("""
        <mujoco>
          <option timestep="0.001" integrator="implicitfast" cone="elliptic" impratio="10"/>
        </mujoco>""")
    for prefix, y in [("left/", 0.5), ("right/", -0.5)]:
        arm = mujoco.MjSpec.from_file(str(PANDA_MJCF))
        spec.attach(arm, prefix=prefix, frame=spec.worldbody.add_frame(pos=[0, y, 0]))
    assert add_visual_meshes(spec)
    model = spec.compile()
    assert set(model.geom_group) == {VISUAL_GROUP, COLLISION_GROUP}
    assert set(model.geom_bodyid[model.geom_group == VISUAL_GROUP]) == set(range(1, 23))


def test_another_panda_is_left_alone():
    spec = mujoco.MjSpec.from_string("""
        <mujoco model="panda"><worldbody><body name="link0"><geom size="0.1"/>
          <body name="left_finger"><geom name="left_finger_pad" size="0.01"/></body>
        </body></worldbody></mujoco>""")
    before = spec.to_xml()
    assert not add_visual_meshes(spec)
    assert spec.to_xml() == before


def test_a_full_cache_needs_neither_package_nor_trimesh(spec, no_package, monkeypatch):
    monkeypatch.setitem(sys.modules, "trimesh", None)
    assert set(cache_file().parent.iterdir()) == {cache_file(), simplified_file()}
    assert add_visual_meshes(spec.copy(), simplified=True) and add_visual_meshes(spec)


def test_without_meshes_the_primitives_stay(spec, no_package):
    cache_file().unlink()
    before = spec.to_xml()
    assert not add_visual_meshes(spec)
    assert spec.to_xml() == before
    assert "<mesh" not in robot_description() and "<visual" in robot_description()
    with pytest.raises(SystemExit, match="example-robot-data"):
        main()


def test_a_policy_gets_the_meshes_or_is_told_what_to_install(spec, no_package):
    simplified_file().unlink()
    assert add_visual_meshes(spec.copy(), simplified=True)  # From the cache of the full ones.
    for file in simplified_file(), cache_file():
        file.unlink()
    env = gymnasium.make("PandaMujoco/Reach-v1")
    for attempt in env.reset, lambda: NodeSettings(camera_quality="meshes"):
        with pytest.raises(PandaError, match=r'pip install "\.\[meshes\]"'):
            attempt()
    assert "overview" in gymnasium.make("PandaMujoco/Reach-v0", observation="pixels").reset()[0]


def test_converting_needs_no_scipy_and_gives_outward_normals():
    cache_file().unlink()
    program = "import sys; sys.modules['scipy'] = None\n"
    program += "from panda_core.meshes.__main__ import main; main()"
    root = Path(mesh_packages.__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", program], cwd=root, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    for parts in load_meshes().values():
        for part in parts:
            crosses = trimesh.triangles.cross(part.vertices[part.faces])
            agreement = np.sum(crosses * part.normals[part.faces].mean(axis=1))
            assert agreement == pytest.approx(np.linalg.norm(crosses, axis=1).sum(), rel=0.02)


def test_a_damaged_cache_is_made_again():
    size = cache_file().stat().st_size
    os.truncate(cache_file(), size // 2)
    load_meshes()
    assert cache_file().stat().st_size == size


def test_an_unwritable_cache_only_costs_time(spec, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache_file()))  # A file, where a folder is needed.
    assert add_visual_meshes(spec)
    assert "XDG_CACHE_HOME" in caplog.text


def test_meshes_change_only_the_visuals_of_the_description(monkeypatch):
    def without_visuals(robot):
        for link in robot.findall("link"):
            link[:] = [child for child in link if child.tag != "visual"]
        return ElementTree.canonicalize(ElementTree.tostring(robot), strip_text=True)

    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    robot = ElementTree.fromstring(robot_description())
    uris = [shape.get("filename") for shape in robot.findall("link/visual/geometry/*")]
    assert len(uris) == 11
    assert all(Path(unquote(uri.removeprefix("file://"))).is_file() for uri in uris)
    monkeypatch.setattr("panda_core.description.find_mesh_package", lambda: None)
    assert without_visuals(robot) == without_visuals(ElementTree.fromstring(robot_description()))


def test_the_ros_package_comes_first(tmp_path, monkeypatch):
    share = tmp_path / "ros" / "share" / ROS_PACKAGE
    share.mkdir(parents=True)
    (share / "meshes").symlink_to(find_mesh_package().folder)
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path / 'other'}:{tmp_path / 'ros'}")
    assert find_mesh_package().folder == share / "meshes"
    assert f"package://{ROS_PACKAGE}/meshes/visual/link3.dae" in robot_description()
