"""The URDF for robot_state_publisher and RViz."""

from xml.etree import ElementTree

from panda_core.meshes.packages import find_mesh_package, mesh_name
from panda_core.paths import PANDA_URDF
from panda_core.robot import PREFIX


def robot_description() -> str:
    """Our URDF's text, drawn with the real meshes if a mesh package is installed.

    Only the visuals differ from the file, so kinematics and collisions are the same everywhere.
    """
    text = PANDA_URDF.read_text(encoding="utf-8")
    package = find_mesh_package()
    if package is None:
        return text
    robot = ElementTree.fromstring(text)
    for link in robot.findall("link[visual]"):
        for visual in link.findall("visual"):
            link.remove(visual)
        uri = package.visual_uri(mesh_name(link.attrib["name"].removeprefix(PREFIX)))
        geometry = ElementTree.SubElement(ElementTree.SubElement(link, "visual"), "geometry")
        ElementTree.SubElement(geometry, "mesh", filename=uri)
    ElementTree.indent(robot)
    return ElementTree.tostring(robot, encoding="unicode")
