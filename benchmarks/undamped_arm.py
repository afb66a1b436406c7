"""The arm with nothing that is not smooth: no damping, limits, contacts or finger joints."""

from pathlib import Path
from xml.etree import ElementTree

from panda_core.paths import PANDA_MJCF
from panda_core.robot import READY


def write_undamped_arm(path: Path) -> str:
    root = ElementTree.parse(PANDA_MJCF).getroot()
    for parent in list(root.iter()):
        for child in list(parent):
            is_fingers = child.get("name", "").startswith("finger_joint") or child.get("tendon")
            if is_fingers or child.tag in ("tendon", "equality"):
                parent.remove(child)
    for joint in root.iterfind(".//joint[@damping]"):
        joint.set("damping", "0")
    ElementTree.SubElement(root.find("option"), "flag", constraint="disable")
    root.find("keyframe/key").set("qpos", " ".join(map(str, READY)))
    path.write_bytes(ElementTree.tostring(root))
    return str(path)
