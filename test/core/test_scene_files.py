"""Users' meshes, URDFs and MJCFs give the shapes and the masses that they describe."""

import subprocess
import sys
import zipfile

import mujoco
import numpy as np
import pytest
import trimesh

from panda_core.description import robot_description
from panda_core.errors import ModelError
from panda_core.model import start_of
from panda_core.paths import SHARE_DIR
from panda_core.scene import Scene
from panda_core.scene.objects import checked_mjcf, object_mjcf

# A plate with a tower on it: 0.2 and 0.032 litres, with their centres at heights of 1 and 6 cm.
PARTS = ((-0.05, -0.05, 0), (0.05, 0.05, 0.02)), ((0.03, 0.03, 0.02), (0.05, 0.05, 0.1))
BOUNDS = (-0.05, -0.05, 0), (0.05, 0.05, 0.1)
BALL = '<worldbody><body name="b"><geom size="0.01"/></body></worldbody>'
MESH = '<asset><mesh name="m" file="{}"/></asset>'
MESH_BODY = '<worldbody><body name="b"><geom type="mesh" mesh="m"/></body></worldbody>'


def write(folder, name, content):
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def mjcf(folder, name, inside):
    return write(folder, name, f"<mujoco>{inside}</mujoco>")


def include(name):
    return f'<include file="{name}"/>'


def attach(name, prefix="p", body="b"):
    return (
        f'<asset><model name="{prefix}" file="{name}"/></asset>'
        f'<worldbody><attach model="{prefix}" body="{body}" prefix="{prefix}"/></worldbody>'
    )


def tower(kind):
    boxes = [trimesh.creation.box(bounds=part) for part in PARTS]
    if kind in ("obj", "glb"):
        return trimesh.Scene(boxes).export(file_type=kind)
    return trimesh.util.concatenate(boxes).export(file_type=kind)


def added(source):
    """The model of a scene that has only this object, loose and at the origin."""
    scene = Scene.described("<mujoco/>")
    return scene.with_object("thing", object_mjcf(source, False), np.eye(4)).model


def bounds_of(model, body=-1):
    """Of all that collides."""
    data, corners = start_of(model), np.zeros((0, 3))
    is_own = model.geom_bodyid == body % model.nbody
    for geom in np.flatnonzero(is_own & (model.geom_contype != 0)):
        mesh = model.mesh(model.geom_dataid[geom])
        own = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        corners = np.r_[corners, own @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]]
    return corners.min(axis=0), corners.max(axis=0)


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "ply", "glb", "dae", "off"])
def test_a_mesh_of_two_parts_is_whole_as_an_object_and_in_a_scene(tmp_path, kind):
    file = write(tmp_path, f"Tower.{kind[:3].upper()}", tower(kind))
    model = added(file)
    np.testing.assert_allclose(bounds_of(model), BOUNDS, atol=1e-6)
    assert model.body("thing").mass == pytest.approx(0.232)
    centre = np.array([0.04 * 0.032, 0.04 * 0.032, 0.01 * 0.2 + 0.06 * 0.032]) / 0.232
    np.testing.assert_allclose(model.body("thing").ipos, centre, atol=1e-6)
    scene = Scene(mjcf(tmp_path, "lab.xml", MESH.format(file.name) + MESH_BODY))
    np.testing.assert_allclose(bounds_of(scene.model), BOUNDS, atol=1e-6)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_scene_and_its_mesh_may_be_saved_on_windows(tmp_path, encoding):
    text = trimesh.creation.box(bounds=BOUNDS).export(file_type="obj", header=None).strip()
    write(tmp_path, "box.obj", f"{text}\n# Würfel".replace("\n", "\r\n").encode(encoding))
    text = f"<mujoco><!-- Würfel -->{MESH.format('box.obj')}{MESH_BODY}</mujoco>"
    write(tmp_path, "part.mjcf", text.encode(encoding))
    model = Scene(mjcf(tmp_path, "lab.xml", include("part.mjcf"))).model
    np.testing.assert_allclose(bounds_of(model), BOUNDS, atol=1e-6)
    assert model.nmeshvert == 8


@pytest.mark.parametrize(
    ("plain", "typed"),
    [("\nv ", "\nv\t"), ("\nf ", "\nf\t"), ("\nf ", " # Edited.\nf "), ("\nf 2 ", "\nf 2 \\\n")],
)
def test_an_obj_may_have_been_edited_by_hand(tmp_path, plain, typed):
    text = trimesh.creation.box(bounds=BOUNDS).export(file_type="obj")
    assert plain in text
    file = write(tmp_path, "box.obj", text.replace(plain, typed, 3))
    for model in added(file), Scene(mjcf(tmp_path, "lab.xml", MESH.format(file) + MESH_BODY)).model:
        np.testing.assert_allclose(bounds_of(model), BOUNDS, atol=1e-6)
        assert model.nmeshface == 12 and model.body_mass[-1] == pytest.approx(1)


@pytest.mark.parametrize("kind", ["obj", "stl_ascii", "off"])
def test_a_decimal_comma_in_a_mesh_is_refused_with_its_line(tmp_path, kind):
    text = trimesh.creation.box((21, 21, 21)).export(file_type=kind).replace("10.5", "10,5")
    line = text[: text.index("10,5")].count("\n") + 1
    file = write(tmp_path, f"box.{kind[:3]}", text)
    with pytest.raises(ModelError, match=f"line {line} has a comma"):
        Scene(mjcf(tmp_path, "lab.xml", MESH.format(file) + MESH_BODY))


def test_a_mesh_that_is_inside_out_or_open_has_a_sound_mass(tmp_path):
    box = trimesh.creation.box((0.1, 0.2, 0.3))
    for faces in box.faces[:, ::-1], box.faces[2:]:
        trimesh.Trimesh(box.vertices, faces).export(tmp_path / "box.stl")
        body = added(tmp_path / "box.stl").body("thing")
        assert body.mass == pytest.approx(6)
        np.testing.assert_allclose(np.sort(body.inertia), [0.025, 0.05, 0.065], rtol=1e-4)


def test_a_files_own_unit_and_placements_count(tmp_path):
    text = trimesh.creation.box((10, 20, 30)).export(file_type="dae").decode()
    text = text.replace("<asset>", '<asset><unit name="millimetre" meter="0.001"/>')
    assert added(write(tmp_path, "box.dae", text)).body("thing").mass == pytest.approx(0.006)
    (scene := trimesh.Scene()).add_geometry(box := trimesh.creation.box(bounds=PARTS[1]))
    scene.add_geometry(box, transform=np.diag([-1.0, 1, 1, 1]))
    model = added(write(tmp_path, "mirrored.glb", scene.export(file_type="glb")))
    np.testing.assert_allclose(bounds_of(model), [(-0.05, 0.03, 0.02), PARTS[1][1]], atol=1e-6)
    assert model.body("thing").mass == pytest.approx(0.064)


def test_a_textured_mesh_of_several_parts_is_mapped_as_mujoco_maps_one_part(tmp_path):
    head = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 2\nvt 0 .1\nvt .2 .3\nvt .4 .6\nvt .9 .8\n"
    faces = "f 1/1 3/3 2/2\nf 1/1 2/2 4/4\n{}f 1/1 4/4 3/3\nf 2/2 3/3 4/4\n"
    maps = []
    for name, between in ("one", ""), ("two", "o second\n"):
        write(tmp_path, f"{name}.obj", head + faces.format(between))
        model = Scene(mjcf(tmp_path, "lab.xml", MESH.format(f"{name}.obj") + MESH_BODY)).model
        corners = model.mesh_vert[model.mesh_face], model.mesh_texcoord[model.mesh_facetexcoord]
        maps.append(np.unique(np.dstack(corners).reshape(-1, 5).round(4), axis=0))
    np.testing.assert_allclose(*maps, atol=1e-3)


def test_an_attached_model_and_a_tool_find_their_own_meshes(tmp_path):
    write(tmp_path, "meshes/part.obj", trimesh.creation.box().export(file_type="obj"))
    own = write(tmp_path, "tool/meshes/part.obj", tower("obj"))
    inside = f'<compiler meshdir="meshes"/>{MESH.format("part.obj")}{MESH_BODY}'
    tool = mjcf(tmp_path, "tool/tool.xml", inside + '<worldbody><site name="tcp"/></worldbody>')
    scene = Scene(mjcf(tmp_path, "lab.xml", attach("tool/tool.xml")))
    np.testing.assert_allclose(bounds_of(scene.model), BOUNDS, atol=1e-6)
    assert own.as_uri() in robot_description(Scene(tool=tool))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.stl", lambda: tower("stl")[:300], "cut off"),
        ("cut.glb", lambda: tower("glb")[:300], "damaged"),
        ("cut.gltf", lambda: '{"asset": {', "damaged.*line 1"),
        ("kg.urdf", lambda: f"<robot>{link('a', '', '2 kg')}</robot>", '<mass value="2 kg" />'),
        ("arm.urdf", lambda: "<robot><xacro:arm/></robot>", "run it through xacro"),
        ("part.step", lambda: "ISO-10303-21;", "STL, OBJ, PLY, GLB"),
        ("sheet.obj", lambda: "v 0 0 0\nv 9 0 0\nv 0 9 0\nf 1 2 3", "flat.*units must be metres"),
        ("mm.stl", lambda: trimesh.creation.box((12, 12, 5)).export(None, "stl"), "weighs.*metres"),
        ("mm.ply", lambda: trimesh.creation.box((99, 9, 9)).export(None, "ply"), "units must be m"),
        ("bare.urdf", lambda: '<robot name="r"><link name="a"/></robot>', "no collision shapes"),
        ("old.xml", lambda: '<mujoco>\n<body name="Wür"/>'.encode("cp1252"), "line 2.*not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(ModelError, match=cause):
        added(write(tmp_path, name, content()))


def link(name, shape, mass=None):
    inertia = '<inertia ixx="1e-4" iyy="2e-4" izz="2.5e-4" ixy="0" ixz="0" iyz="0"/>'
    inertial = f'<inertial><origin xyz="0.01 0 0"/><mass value="{mass}"/>{inertia}</inertial>'
    collision = f"<collision><geometry>{shape}</geometry></collision>"
    return f'<link name="{name}">{inertial if mass else ""}{collision}</link>'


def joint(kind, parent, child):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="0 0 0.2"/>'
    return f'<joint name="to_{child}" type="{kind}">{ends}</joint>'


def test_a_urdf_of_one_link_keeps_its_inertial_as_a_file_and_as_a_text(tmp_path):
    sponge = link("sponge", '<box size="0.08 0.06 0.05"/>', 0.02)
    text = f'<?xml version="1.0"?><robot name="r">{sponge}</robot>'
    models = (
        added(write(tmp_path, "r.urdf", text)),
        mujoco.MjModel.from_xml_string(checked_mjcf(text)),
    )
    for body in (model.body(1) for model in models):
        assert body.mass == pytest.approx(0.02) and body.ipos == pytest.approx([0.01, 0, 0])
        assert np.sort(body.inertia) == pytest.approx([1e-4, 2e-4, 2.5e-4])


def test_a_urdf_may_have_gazebos_tags_with_undeclared_prefixes(tmp_path):
    ball = link("ball", '<sphere radius="0.02"/>', 0.3)
    text = f'<robot name="r">{ball}<gazebo><sensor:contact name="touch"/></gazebo></robot>'
    assert added(write(tmp_path, "r.urdf", text)).body("thing").mass == pytest.approx(0.3)


def test_a_urdf_weighs_what_its_links_state_and_each_has_its_own_mesh(tmp_path):
    write(tmp_path, "pot/package.xml", "<package><name>pot</name></package>")
    write(tmp_path, "pot/base/part.dae", trimesh.creation.box([0.1] * 3).export(file_type="dae"))
    write(tmp_path, "pot/lid/part.dae", tower("dae"))
    parts = [
        link("base", '<mesh filename="package://pot/base/part.dae"/>', 0.3),
        link("handle", '<box size="0.1 0.1 0.1"/>') + joint("fixed", "base", "handle"),
        link("lid", '<mesh filename="../lid/part.dae" scale="2 2 2"/>', 0.1),
        joint("continuous", "base", "lid"),
    ]
    model = added(write(tmp_path, "pot/urdf/pot.urdf", f'<robot name="r">{"".join(parts)}</robot>'))
    assert model.body("thing").subtreemass == pytest.approx(0.4) and model.nv == 7
    lid = bounds_of(model, model.body("thing/lid").id)
    np.testing.assert_allclose(lid, np.multiply(BOUNDS, 2) + np.array([0, 0, 0.2]), atol=1e-6)


def test_a_urdf_that_was_prepared_for_mujoco_keeps_its_mesh_folder(tmp_path):
    write(tmp_path, "meshes/part.stl", tower("stl"))
    settings = '<mujoco><compiler meshdir="meshes" strippath="true"/></mujoco>'
    part = link("part", '<mesh filename="package://absent/part.stl"/>', 0.1)
    model = added(write(tmp_path, "r.urdf", f'<robot name="r">{settings}{part}</robot>'))
    np.testing.assert_allclose(bounds_of(model), BOUNDS, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*settotalmass")
@pytest.mark.parametrize(
    "setting", ['settotalmass="3"', 'boundmass="3"', 'inertiafromgeom="true"', 'fusestatic="true"']
)
def test_an_object_weighs_what_mujoco_reads_from_its_file(tmp_path, setting):
    inertial = '<inertial pos="0 0 0" mass="0.02" diaginertia="1e-4 1e-4 1e-4"/>'
    inside = f'<worldbody><body>{inertial}<geom size="0.1"/></body></worldbody>'
    file = mjcf(tmp_path, "thing.xml", f"<compiler {setting}/>{inside}")
    mass = 0.02 if "fuse" in setting else mujoco.MjModel.from_xml_path(str(file)).body_mass.sum()
    assert added(file).body("thing").subtreemass == pytest.approx(mass, rel=1e-5)


def test_files_in_a_circle_are_refused_wherever_an_mjcf_is_read(tmp_path):
    """In a process of its own, which MuJoCo would end."""
    mjcf(tmp_path, "panda.xml", attach("panda.xml"))
    mjcf(tmp_path, "a.xml", include("parts/b.xml"))
    mjcf(tmp_path, "parts/b.xml", attach("../a.xml"))
    with zipfile.ZipFile(tmp_path / "packed.mjz", "w") as archive:
        archive.writestr("packed.xml", f"<mujoco>{attach('packed.xml')}</mujoco>")
    program = f"""
from panda_core.scene import Scene
from panda_core.scene.objects import checked_mjcf, object_mjcf
from trac_ik_py.mjcf import read_mjcf
as_text = lambda file: checked_mjcf(f'<mujoco><include file="{{file}}"/></mujoco>')
for read in Scene, lambda file: Scene(tool=file), object_mjcf, read_mjcf, as_text:
    for name in ["panda.xml", "a.xml", "packed.mjz"][: 2 if read is as_text else 3]:
        try:
            read({str(tmp_path)!r} + "/" + name)
        except Exception as error:
            print(error)
"""
    said = subprocess.check_output([sys.executable, "-c", program], cwd=SHARE_DIR, text=True)
    assert said.count("in a circle") == 14
    assert said.count("a.xml -> b.xml -> a.xml") == said.count("rename yours") == 5


@pytest.mark.parametrize("refer", [include, attach])
def test_the_limits_on_an_object_count_in_the_files_that_it_names(tmp_path, refer):
    many = '<replicate count="9"><geom size="0.01"/></replicate>'
    file = mjcf(tmp_path, "many.xml", f'<worldbody><body name="b">{many}</body></worldbody>')
    with pytest.raises(ModelError, match="cannot use replicate"):
        object_mjcf(mjcf(tmp_path, "thing.xml", refer("many.xml")))
    with pytest.raises(ModelError, match="cannot use replicate"):
        checked_mjcf(f"<mujoco>{refer(file)}</mujoco>")
    mjcf(tmp_path, "large.xml", f"<!--{' ' * 33 * 2**20}-->{BALL}")
    with pytest.raises(ModelError, match="32 MB"):
        object_mjcf(mjcf(tmp_path, "thing.xml", refer("large.xml")))


def test_models_that_attach_each_other_many_times_over_are_refused_before_they_are_built(tmp_path):
    mjcf(tmp_path, "0.xml", BALL)
    copies = "".join(f'<attach model="m" body="b" prefix="{number}_"/>' for number in range(30))
    for level in range(1, 8):
        model = f'<asset><model name="m" file="{level - 1}.xml"/></asset>'
        inside = f'{model}<worldbody><body name="b">{copies}</body></worldbody>'
        file = mjcf(tmp_path, f"{level}.xml", inside)
    with pytest.raises(ModelError, match="attaches too much"):
        object_mjcf(file)


@pytest.mark.parametrize("cell", ["cell.xml", "cells/cell.xml"])
def test_a_scene_in_several_files_names_ours_bare(tmp_path, cell):
    mjcf(tmp_path, cell, include("pick_and_place.xml") + BALL)
    assert Scene(mjcf(tmp_path, "task.xml", include(cell))).objects == ["table", "cube", "b"]
    assert Scene(mjcf(tmp_path, "task.xml", attach(cell, "left_", "link0"))).arm().name == "left"


def test_our_file_does_not_hide_a_namesake_in_another_folder(tmp_path):
    mjcf(tmp_path, "other/panda.xml", BALL)
    scene = Scene(mjcf(tmp_path, "lab.xml", include("scene.xml") + attach("other/panda.xml")))
    assert scene.objects == ["pb"] and len(scene.arms) == 1


def test_a_scene_without_meshes_does_not_import_trimesh():
    program = "import sys; from panda_core.scene import Scene; Scene(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=SHARE_DIR, text=True)
    assert "trimesh" not in modules.split()


@pytest.mark.parametrize(
    ("prefix", "robot", "tool", "wanted"),
    [("panda_mujoco/", " FR3 ", "None", ("fr3", False)), ("", "Lab 2", "drill", ("panda", True))],
)
def test_only_our_own_custom_texts_choose_the_robot_and_the_tool(
    prefix, robot, tool, wanted, tmp_path
):
    texts = f'<text name="{prefix}robot" data="{robot}"/><text name="{prefix}tool" data="{tool}"/>'
    file = tmp_path / "cell.xml"
    file.write_text(f'<mujoco><include file="scene.xml"/><custom>{texts}</custom></mujoco>')
    arm = Scene(file).arm()
    assert (arm.robot.name, bool(arm.gripper)) == wanted
