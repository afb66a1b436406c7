"""A concave mesh collides as its true shape, weighs what it encloses, and is split only once."""

import importlib.util
import subprocess
import sys

import mujoco
import numpy as np
import pytest
import trimesh
from trimesh.creation import box, revolve

from panda_control import Mesh, Panda, PlanningError, Sphere, pose_at
from panda_core.errors import ModelError, ParameterError
from panda_core.model import start_of
from panda_core.paths import SHARE_DIR
from panda_core.scene import Scene
from panda_core.scene.objects import checked_mjcf, object_mjcf

# A square tray, 30 cm wide and 6 cm high, with a floor and walls of 1 cm.
OUTER, INNER = np.array([0.3, 0.3, 0.06]), np.array([0.28, 0.28, 0.05])
VOLUME = OUTER.prod() - INNER.prod()


def tray():
    outer, inner = OUTER[0] / 2**0.5, INNER[0] / 2**0.5
    outline = (0, 0), (outer, 0), (outer, 0.06), (inner, 0.06), (inner, 0.01), (0, 0.01)
    turn = trimesh.transformations.rotation_matrix(np.pi / 4, (0, 0, 1))
    return revolve(outline, sections=4).apply_transform(turn)


def hourglass():
    """It has too many sides to be cut without a library."""
    return revolve([(0, 0), (0.03, 0), (0.005, 0.05), (0.03, 0.1), (0, 0.1)], sections=42)


def steps():
    """Two boxes that touch, which need no library."""
    return box(bounds=[(0, 0, 0), (0.2, 0.1, 0.01)]) + box(bounds=[(0, 0, 0.01), (0.01, 0.1, 0.1)])


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def own_cache(cache, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))


@pytest.fixture
def saved(tmp_path):
    def save(mesh, name="thing.stl"):
        mesh.export(tmp_path / name)
        return tmp_path / name

    return save


def alone(source):
    mjcf = checked_mjcf(object_mjcf(source, False))  # As a node gets it.
    return Scene.described("<mujoco/>").with_object("thing", mjcf, np.eye(4)).model


def height_at(model, x, y):
    """Of the highest point that collides there, or None."""
    model.geom_group[:] = model.geom_contype == 0
    groups, start, down = np.eye(6, dtype=np.uint8)[0], [x, y, 1.0], [0, 0, -1.0]
    mujoco.mj_forward(model, data := start_of(model))
    distance = mujoco.mj_ray(model, data, start, down, groups, True, -1, np.zeros(1, np.int32))
    return None if distance < 0 else 1 - distance


def drop_a_ball_into(source):
    with Panda.simulated() as arm:
        arm.world.add("tray", source, [0.6, 0, 0.001])
        arm.world.add("ball", Sphere(0.02), [0.6, 0.03, 0.1])
        arm.wait(0.4)
        return arm.world.pose("ball")[2, 3] - 0.02


def test_a_ball_falls_to_the_floor_of_a_tray(saved):
    assert drop_a_ball_into(saved(tray())) == pytest.approx(0.01, abs=0.003)


def test_the_planner_reaches_into_a_tray_but_not_into_its_wall(saved):
    with Panda.simulated() as arm:
        arm.world.add("tray", saved(tray()), [0.5, 0, 0.1], fixed=True)
        arm.plan(pose_at(0.5, 0, 0.135))
        with pytest.raises(PlanningError, match="tray"):
            arm.plan(pose_at(0.645, 0, 0.135))


def test_mass_and_inertia_are_those_of_the_walls(saved):
    def about_z(sides):
        return sides.prod() * (sides[0] ** 2 + sides[1] ** 2) / 12

    height = (OUTER.prod() * 0.03 - INNER.prod() * 0.035) / VOLUME
    for mass, source in (1000 * VOLUME, saved(tray())), (0.2, Mesh(saved(tray()), mass=0.2)):
        body = alone(source).body("thing")
        assert body.mass == pytest.approx(mass, rel=1e-5)
        assert body.ipos == pytest.approx([0, 0, height], abs=1e-6)
        moment = mass / VOLUME * (about_z(OUTER) - about_z(INNER))
        assert body.inertia.max() == pytest.approx(moment, rel=1e-4)


def test_a_mesh_is_scaled_along_each_axis(saved):
    model = alone(Mesh(saved(steps().apply_scale(1000)), scale=(0.001, 0.001, 0.002)))
    assert model.body("thing").mass == pytest.approx(2000 * steps().volume, rel=1e-5)
    assert height_at(model, 0.1, 0.05) == pytest.approx(0.02, abs=1e-5)
    assert height_at(model, 0.005, 0.05) == pytest.approx(0.2, abs=1e-5)


@pytest.mark.parametrize("fields", [{"scale": 0}, {"scale": (1, 1)}, {"scale": "1"}, {"mass": -1}])
def test_a_bad_scale_or_mass_is_refused_by_its_name(saved, fields):
    with pytest.raises(ParameterError, match=next(iter(fields))):
        object_mjcf(Mesh(saved(box()), **fields))


def test_a_dense_scan_with_holes_and_turned_faces_is_the_solid_that_it_shows(saved):
    mesh = tray().subdivide().subdivide().subdivide().subdivide()
    faces, random = mesh.faces.copy(), np.random.default_rng(0)
    turned = random.random(len(faces)) < 0.4
    faces[turned] = faces[turned, ::-1]
    model = alone(saved(trimesh.Trimesh(mesh.vertices, np.delete(faces, [5, 900, 4000], 0))))
    assert model.body("thing").mass == pytest.approx(1000 * VOLUME, rel=1e-3)
    assert height_at(model, 0.03, 0.02) == pytest.approx(0.01, abs=0.003)
    assert height_at(model, 0.145, 0.02) == pytest.approx(0.06, abs=0.003)


def test_a_shell_of_no_thickness_holds_a_ball_and_its_mass_is_questioned(saved, caplog):
    shell = box(bounds=[(-0.15, -0.15, 0), (0.15, 0.15, 0.06)])
    shell.update_faces(shell.face_normals[:, 2] < 0.5)
    assert drop_a_ball_into(saved(shell)) == pytest.approx(0, abs=0.004)
    assert "give Mesh its mass" in caplog.text


@pytest.mark.parametrize("sides", [4, 32])
def test_a_pegs_hole_stays_open(saved, sides):
    """It takes away less than 1% of the block."""
    block = revolve(
        [(0.005, 0), (0.06, 0), (0.06, 0.03), (0.005, 0.03), (0.005, 0)], sections=sides
    )
    model = alone(saved(block))
    for x, y in (1, 0), (0, 1), (-1, 0), (0, -1):
        assert height_at(model, 0.0049 * x, 0.0049 * y) is None
        assert height_at(model, 0.0051 * x + 1e-5, 0.0051 * y + 1e-5) == pytest.approx(0.03)


def test_loose_triangles_collide_where_they_are(saved):
    corners = steps().triangles.reshape(-1, 3) + np.random.default_rng(0).normal(0, 2e-5, (72, 3))
    model = alone(saved(trimesh.Trimesh(corners, np.arange(72).reshape(-1, 3))))
    assert height_at(model, 0.1, 0.05) == pytest.approx(0.01, abs=0.004)
    assert height_at(model, 0.005, 0.05) == pytest.approx(0.1, abs=0.004)


def test_a_convex_mesh_is_one_geom_and_needs_no_library(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    ball = trimesh.creation.icosphere(3, 0.04)
    ball.vertices += np.random.default_rng(0).normal(0, 1e-4, ball.vertices.shape)  # As scanned.
    assert alone(saved(ball)).ngeom == alone(saved(box([0.1] * 3))).ngeom == 1
    assert not (tmp_path / "cache").exists()
    with pytest.raises(ModelError, match=r"concave.*pip install coacd"):
        object_mjcf(saved(tray()))


def test_the_cache_goes_by_content(saved, monkeypatch):
    text = object_mjcf(saved(tray()))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert object_mjcf(saved(tray(), "copy.stl")) == text
    with pytest.raises(ModelError, match="concave"):
        object_mjcf(saved(tray().apply_scale(1.1)))


def test_two_processes_at_once_split_a_mesh_alike(saved, tmp_path, monkeypatch):
    text = object_mjcf(file := saved(hourglass()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    program = f"from panda_core.scene.objects import *; print(object_mjcf({str(file)!r}), end='')"
    command = [sys.executable, "-c", program]
    both = [subprocess.Popen(command, cwd=SHARE_DIR, stdout=subprocess.PIPE) for _ in range(2)]
    assert [each.communicate()[0].decode() for each in both] == [text, text]
    assert len(list((tmp_path / "cache").glob("*/*/*"))) == 1


def test_a_damaged_or_unwritable_cache_only_costs_time(saved, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    text = object_mjcf(file := saved(steps()))
    (entry,) = (tmp_path / "cache").rglob("*.npz")
    whole = entry.read_bytes()
    for content in b"", whole[:300], whole[:300] + b"damage" + whole[306:]:
        entry.write_bytes(content)
        assert object_mjcf(file) == text and len(entry.read_bytes()) == len(whole)
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))  # A file, where a folder is needed.
    assert object_mjcf(file) == object_mjcf(file) == text
    assert caplog.text.count("set XDG_CACHE_HOME") == 1


@pytest.mark.parametrize("is_stated", [True, False])
def test_a_urdfs_collision_mesh_is_concave_where_the_urdf_puts_it(saved, tmp_path, is_stated):
    saved(steps())
    inertia = '<inertia ixx="1e-3" iyy="1e-3" izz="1e-3" ixy="0" ixz="0" iyz="0"/>'
    (urdf := tmp_path / "thing.urdf").write_text(
        f"""<robot name="r"><link name="a">
          {f'<inertial><mass value="0.3"/>{inertia}</inertial>' * is_stated}
          <collision><origin xyz="0 0 0.1" rpy="0 0 {np.pi / 2}"/>
            <geometry><mesh filename="thing.stl" scale="2 -1 1"/></geometry></collision>
        </link></robot>"""
    )
    model, placed = alone(urdf), steps().apply_transform(np.diag([2.0, 1, 1, 1])[[1, 0, 2, 3]])
    assert height_at(model, 0.05, 0.2) == pytest.approx(0.11, abs=1e-5)
    assert height_at(model, 0.05, 0.01) == pytest.approx(0.2, abs=1e-5)
    body = model.body("thing")
    assert body.mass == pytest.approx(0.3 if is_stated else 1000 * placed.volume, rel=1e-4)
    if not is_stated:
        assert body.ipos == pytest.approx(placed.center_mass + np.array([0, 0, 0.1]), abs=1e-5)
        moments = 1000 * placed.principal_inertia_components
        assert np.sort(body.inertia) == pytest.approx(np.sort(moments), rel=1e-4)


def test_an_mjcf_keeps_mujocos_hull_and_its_user_is_told(saved, tmp_path, caplog):
    saved(tray())
    (mjcf := tmp_path / "thing.xml").write_text(
        '<mujoco><asset><mesh file="thing.stl"/></asset>'
        '<worldbody><body><geom type="mesh" mesh="thing"/></body></worldbody></mujoco>'
    )
    assert drop_a_ball_into(mjcf) == pytest.approx(0.06, abs=0.003)
    assert "thing.stl collides as its convex hull" in caplog.text


@pytest.mark.parametrize(("stated", "mass"), [(0.6, 0.6), (0, 6)])
def test_a_urdf_with_zeros_for_its_inertia_gets_that_of_its_shapes(tmp_path, stated, mass):
    (urdf := tmp_path / "thing.urdf").write_text(
        f"""<robot name="r"><link name="a"><inertial><mass value="{stated}"/>
          <inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/></inertial>
          <collision><geometry><box size="0.1 0.2 0.3"/></geometry></collision></link></robot>"""
    )
    body = alone(urdf).body("thing")
    assert body.mass == pytest.approx(mass)
    assert np.sort(body.inertia) == pytest.approx(np.array([0.05, 0.1, 0.13]) * mass / 12)
