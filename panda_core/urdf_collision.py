"""A MuJoCo model of just the collision shapes of any URDF."""

import copy
from pathlib import Path
from xml.etree import ElementTree

import mujoco

from panda_core.errors import ModelError
from panda_core.packages import resolve_uri


def collision_model(robot: ElementTree.Element, folder: Path) -> mujoco.MjModel:
    """`robot` is the URDF's root element, and `folder` is where relative mesh names start."""
    shapes = ElementTree.Element("robot", name="robot")
    options = ElementTree.SubElement(ElementTree.SubElement(shapes, "mujoco"), "compiler")
    # Masses play no part, so none is taken from the file; names and frames must survive.
    options.attrib |= {"fusestatic": "false", "strippath": "false"}
    options.attrib |= {"boundmass": "0.001", "boundinertia": "0.001"}
    for link in robot.findall("link"):
        ElementTree.SubElement(shapes, "link", link.attrib).extend(link.findall("collision"))
    shapes.extend(robot.findall("joint"))
    shapes = copy.deepcopy(shapes)
    for mesh in shapes.iter("mesh"):
        mesh.set("filename", str(_find_mesh(mesh.get("filename", ""), folder)))
    if shapes.find("link/collision") is None:
        raise ModelError("the URDF has no collision shapes")
    try:
        spec = mujoco.MjSpec.from_string(ElementTree.tostring(shapes, encoding="unicode"))
        for mimic in shapes.iterfind("joint[mimic]"):
            # The fingers of a closed gripper touch each other, which is no collision.
            follower, leader = spec.joint(mimic.get("name")), mimic.find("mimic")
            if follower and leader is not None and (driver := spec.joint(leader.get("joint", ""))):
                spec.add_exclude(bodyname1=follower.parent.name, bodyname2=driver.parent.name)
        return spec.compile()
    except ValueError as error:
        raise ModelError(f"MuJoCo cannot read the URDF: {' '.join(str(error).split())}") from error


def _find_mesh(uri: str, folder: Path) -> Path:
    if not (path := resolve_uri(uri, folder)).is_file():
        raise ModelError(f"the collision mesh {uri} is not installed")
    return path.resolve()
