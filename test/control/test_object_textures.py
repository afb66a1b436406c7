"""A camera sees an object's own textures and colours, each the right way up."""

import zipfile

import numpy as np
import pytest
import trimesh
from PIL import Image

from panda_control import Box, Panda
from panda_core.scene.objects import checked_mjcf, object_mjcf

RED, GREEN, BLUE, YELLOW = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)
QUARTERS = np.array([[RED, GREEN], [BLUE, YELLOW]], np.uint8)
TILE = trimesh.creation.box((0.2, 0.2, 0.01))
UV = TILE.vertices[:, :2] / 0.2 + 0.5
MATERIAL = '<material name="m"><color rgba="1 0 1 1"/>{}</material>'
DAE = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<library_images><image id="i"><init_from>../my%20maps/map.jpg</init_from></image></library_images>
<library_effects><effect id="e"><profile_COMMON>
  <newparam sid="f"><surface type="2D"><init_from>i</init_from></surface></newparam>
  <newparam sid="s"><sampler2D><source>f</source></sampler2D></newparam>
  <technique sid="t"><phong><diffuse><texture texture="s" texcoord="uv"/></diffuse></phong>
  </technique></profile_COMMON></effect></library_effects>
<library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
  <source id="p"><float_array id="pa" count="24">{}</float_array><technique_common>
    <accessor source="#pa" count="8" stride="3"><param name="X" type="float"/>
    <param name="Y" type="float"/><param name="Z" type="float"/></accessor>
  </technique_common></source>
  <source id="u"><float_array id="ua" count="16">{}</float_array><technique_common>
    <accessor source="#ua" count="8" stride="2"><param name="S" type="float"/>
    <param name="T" type="float"/></accessor></technique_common></source>
  <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
  <triangles count="12" material="m"><input semantic="VERTEX" source="#v" offset="0"/>
    <input semantic="TEXCOORD" source="#u" offset="0"/><p>{}</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="w"><node id="n"><instance_geometry url="#g">
  <bind_material><technique_common><instance_material symbol="m" target="#m"/></technique_common>
  </bind_material></instance_geometry></node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#w"/></scene></COLLADA>"""


def urdf(mesh, material=""):
    visual = f'<visual><geometry><mesh filename="{mesh}"/></geometry>{material}</visual>'
    collision = '<collision><geometry><box size="0.25 0.25 0.02"/></geometry></collision>'
    return f'<robot name="r"><link name="a">{visual}{collision}</link></robot>'


def mjcf(texture, mesh="bare.obj"):
    return f"""<mujoco><compiler texturedir="../my maps"/><asset><mesh name="t" file="{mesh}"/>
      <texture name="t" {texture}/><material name="t" texture="t"/></asset>
      <worldbody><geom type="mesh" mesh="t" material="t"/></worldbody></mujoco>"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("textures")
    (maps := root / "my maps").mkdir()
    (folder := root / "meshes").mkdir()
    image = Image.fromarray(QUARTERS).resize((64, 64), Image.Resampling.NEAREST)
    image.save(maps / "map.png")
    image.resize((1500, 1100), Image.Resampling.NEAREST).save(maps / "map.jpg")
    (maps / "cut.png").write_bytes((maps / "map.png").read_bytes()[:70])
    tile = TILE.copy()
    tile.visual = trimesh.visual.TextureVisuals(
        UV, trimesh.visual.material.PBRMaterial(baseColorTexture=image)
    )
    tile.export(folder / "tile.glb")
    tile.export(folder / "tile.gltf")
    bare = "".join(f"v {x} {y} {z}\n" for x, y, z in TILE.vertices)
    bare += "".join(f"vt {u} {v}\n" for u, v in UV) + "usemtl m\n"
    bare += "".join(f"f {a}/{a} {b}/{b} {c}/{c}\n" for a, b, c in TILE.faces + 1)
    arrays = (" ".join(map(str, array.ravel())) for array in (TILE.vertices, UV, TILE.faces))
    files = {
        "bare.obj": bare,
        "tile.obj": f"mtllib tile.mtl\n{bare}",
        "tile.mtl": "\ufeffnewmtl m\r\nKd 0 0 0\r\nmap_Kd ..\\my maps\\map.png\r\n",
        "plain.obj": f"mtllib plain.mtl\n{bare}",
        "plain.mtl": "newmtl m\nKd 1 0 1\nmap_Kd gone.png\n",
        "tile.dae": DAE.format(*arrays),
        "own.urdf": urdf("tile.obj", MATERIAL.format("")),
        "named.urdf": urdf("bare.obj", MATERIAL.format('<texture filename="../my maps/map.png"/>')),
        "plain.urdf": urdf("bare.obj", MATERIAL.format("")),
        "gone.urdf": urdf("gone.obj", MATERIAL.format("")),
        "tile.xml": mjcf('type="2d" file="map.png"'),
        "../attached.xml": """<mujoco><asset><model name="m" file="meshes/body.xml"/></asset>
          <worldbody><attach model="m" body="b" prefix="m_"/></worldbody></mujoco>""",
        "body.xml": mjcf('type="2d" file="map.png"')
        .replace("<geom", '<body name="b"><geom')
        .replace("</worldbody>", "</body></worldbody>"),
        "cut.xml": mjcf('type="2d" file="cut.png"').replace('material="t"/>', 'rgba="1 0 1 1"/>'),
        "builtin.xml": mjcf(
            'builtin="flat" rgb1="1 0 1" rgb2="1 0 1" width="8" height="8" type="2d"'
        ),
        "lab.xml": """<mujoco><include file="scene.xml"/>
          <worldbody><camera name="top" pos="1 0 0.3"/></worldbody></mujoco>""",
    }
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    with zipfile.ZipFile(folder / "tile.mjz", "w") as archive:
        archive.writestr("tile.xml", files["tile.xml"].replace("../my maps", ""))
        archive.writestr("bare.obj", bare)
        archive.write(maps / "map.png", "map.png")
    return folder


@pytest.fixture(scope="module")
def seen(folder):
    """Which of red, green and blue are strong in the middle of each quarter of the tile."""

    def look(name):
        # What a node makes of the text that a client sends, away from the files.
        (file := folder.parent / "sent.xml").write_text(checked_mjcf(object_mjcf(folder / name)))
        arm.world.add("tile", file, [1, 0, 0.02], fixed=True)
        pixels = arm.world.camera("top", 40, 40).rgb[11::18, 11::18].astype(int)
        arm.world.remove("tile")
        return pixels > pixels.max(axis=2, keepdims=True) * 0.7

    with pytest.MonkeyPatch.context() as patch, Panda.simulated(folder / "lab.xml") as arm:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        yield look


@pytest.mark.parametrize(
    "name",
    [
        *("tile.obj", "tile.glb", "tile.gltf", "tile.dae"),
        *("own.urdf", "named.urdf", "tile.xml", "../attached.xml", "tile.mjz"),
    ],
)
def test_a_texture_is_seen(seen, name):
    np.testing.assert_array_equal(seen(name), QUARTERS > 0)


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("plain.urdf", ""),
        ("builtin.xml", ""),
        ("plain.obj", "gone.png, which is missing"),
        ("gone.urdf", "the visual mesh gone.obj"),
        ("cut.xml", "damaged"),
    ],
)
def test_without_an_image_the_colour_is_seen(seen, caplog, name, warning):
    assert (seen(name) == (True, False, True)).all()
    assert warning in caplog.text and bool(warning) == bool(caplog.text)


def test_a_textured_box_is_lit_like_a_plain_one(tmp_path):
    box, white = trimesh.creation.box((0.16, 0.08, 0.1)), Image.new("RGB", (4, 4), "white")
    box.visual = trimesh.visual.TextureVisuals(box.vertices[:, :2], image=white)
    box.export(tmp_path / "box.obj")
    pictures = []
    with Panda.simulated() as arm:
        for shape in tmp_path / "box.obj", Box(0.16, 0.08, 0.1, color=(1, 1, 1)):
            arm.world.add("box", shape, [0.6, 0, 0.2], fixed=True)
            pictures.append(arm.world.camera("overview", 96, 72).rgb.astype(int))
            arm.world.remove("box")
    assert np.mean(np.abs(pictures[0] - pictures[1]).max(axis=2) > 16) < 0.001
