"""Has MuJoCo read the links, joints and collision shapes of any URDF."""

import copy
import re
from pathlib import Path
from xml.etree import ElementTree

import mujoco

from panda_core.errors import ModelError
from panda_core.meshes.reading import FORMATS, MESH_SUFFIXES
from panda_core.model_files import one_line
from panda_core.packages import resolve_uri


def urdf_spec(
    robot: ElementTree.Element, folder: Path, with_masses: bool, of: str = "collision"
) -> mujoco.MjSpec:
    """Each link is a body, with its shapes `of` that tag. Relative mesh names start in `folder`."""
    kept = ElementTree.Element("robot", name="robot")
    options = ElementTree.SubElement(ElementTree.SubElement(kept, "mujoco"), "compiler")
    for own in robot.findall("mujoco/compiler"):
        options.attrib |= own.attrib
    folder, is_stripped = folder / options.get("meshdir", ""), options.get("strippath") == "true"
    options.attrib |= {"fusestatic": "false", "strippath": "false", "discardvisual": "false"}
    if not with_masses:
        options.attrib |= {"boundmass": "0.001", "boundinertia": "0.001"}
    for link in robot.findall("link"):
        parts = ElementTree.SubElement(kept, "link", link.attrib)
        parts.extend(link.findall("inertial") * with_masses)
        for shape in link.findall(of):
            fields = shape.attrib if of == "collision" else {}  # Visuals often share a name.
            ElementTree.SubElement(parts, "collision", fields).extend(
                part for part in shape if part.tag != "material"
            )
    kept.extend(robot.findall("joint"))
    kept = copy.deepcopy(kept)
    if kept.find("link/collision") is None:
        raise ModelError("the URDF has no collision shapes")
    # MuJoCo names a mesh after its file, and takes two of one name for the same.
    aliases: dict[Path, str] = {}
    for mesh in kept.iter("mesh"):
        uri = mesh.get("filename", "")
        file = _find_mesh(Path(uri).name if is_stripped else uri, folder, of)
        mesh.set("filename", aliases.setdefault(file, f"mesh{len(aliases)}.stl"))
    ElementTree.indent(kept)
    text = ElementTree.tostring(kept, encoding="unicode")
    try:
        spec = mujoco.MjSpec.from_string(text)
    except ValueError as error:
        # MuJoCo counts the lines of our copy, so the line is quoted in place of its number.
        lines = text.split("\n")
        cause = re.sub(r"line (\d+)$", lambda at: lines[int(at[1]) - 1].strip(), one_line(error))
        raise ModelError(f"MuJoCo cannot read the URDF: {cause[:300]}") from error
    files = {alias: str(file) for file, alias in aliases.items()}
    for asset in spec.meshes:
        asset.file = files[asset.file]
    return spec


def _find_mesh(uri: str, folder: Path, of: str) -> Path:
    if not (path := resolve_uri(uri, folder)).is_file():
        raise ModelError(f"the {of} mesh {uri} is not installed")
    if path.suffix.lower() not in (*MESH_SUFFIXES, ".msh"):
        raise ModelError(f"the {of} mesh {uri} must be one of {FORMATS}")
    return path.absolute()
