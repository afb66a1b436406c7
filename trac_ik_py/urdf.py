"""Read the kinematic tree of a URDF. Shapes, inertia and tags of other tools are passed over."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from panda_core.urdf_xml import parse_urdf
from trac_ik_py.errors import UrdfError
from trac_ik_py.tree import MOVING_TYPES, Joint, Mimic, Tree, Vector
from trac_ik_py.xacro_files import expand_xacro

MAX_SIZE = 16 * 2**20  # bytes

_XACRO_ADVICE = (
    "holds xacro macros, which run code; if you trust them, put them in a file named *.xacro, "
    "or pass xacro_args={}"
)

UrdfSource = str | bytes | os.PathLike[str]


def read_urdf(source: UrdfSource, xacro_args: Mapping[str, object] | None = None) -> Tree:
    """Read a URDF or xacro, given as a path or as the XML itself.

    A joint's limits are narrowed to the soft limits of its `<safety_controller>`, as in MoveIt.
    A fault in one joint's description is raised only by a chain that depends on that joint.

    Args:
        source: The path, or the XML.
        xacro_args: Values for `$(arg name)`. Since xacro runs a file's expressions, it is used
            only if `.xacro` is in the file's name or if this is given, even empty.

    Raises:
        UrdfError: with the cause, if the file is unreadable, over 16 MB or not a kinematic tree.
    """
    robot = read_robot_element(source, xacro_args)
    try:
        return Tree(
            links=tuple(_text(link, "name") for link in robot.findall("link")),
            joints=tuple(_joint(joint) for joint in robot.findall("joint")),
        )
    except UrdfError as error:
        if _has_xacro(robot):
            raise UrdfError(f"{error}; the file {_XACRO_ADVICE}") from None
        raise


def read_robot_element(
    source: UrdfSource, xacro_args: Mapping[str, object] | None = None
) -> Element:
    """The whole `<robot>`, with xacro expanded. The arguments are those of `read_urdf`."""
    path = None
    if isinstance(source, bytes) or (isinstance(source, str) and "<" in source):
        xml, label = source, "the URDF"
    else:
        path, xml = _read(source)
        label = f"'{source!s}'"
    robot = _parse(xml, label)
    if xacro_args is not None or (path and ".xacro" in path.name.lower()):
        robot = _parse(expand_xacro(xml, path, xacro_args or {}), label)
        if robot.find("link") is None:
            raise UrdfError(f"{label} makes no links; if it only defines macros, use its caller")
    return robot


def _has_xacro(element: Element) -> bool:
    return any(child.tag.startswith("xacro:") for child in element)


def _read(source: str | os.PathLike[str]) -> tuple[Path, bytes]:
    try:
        path = Path(os.path.expanduser(source))
        with path.open("rb") as file:
            return path, file.read(MAX_SIZE + 1)
    except (OSError, TypeError, ValueError) as error:
        raise UrdfError(f"cannot read the URDF: {error}") from None


def _parse(xml: str | bytes, label: str) -> Element:
    if len(xml) > MAX_SIZE:
        raise UrdfError(f"{label} is larger than the limit of {MAX_SIZE >> 20} MB")
    try:
        robot = parse_urdf(xml)
    except ValueError as error:
        raise UrdfError(f"{label} is not valid XML: {error}") from None
    if robot.tag != "robot":
        raise UrdfError(f"{label} starts with <{robot.tag}>, but a URDF starts with <robot>")
    return robot


def _joint(element: Element) -> Joint:
    name = _text(element, "name")
    try:
        parent, child = (_text(_child(element, tag), "link") for tag in ("parent", "child"))
    except UrdfError as error:
        raise UrdfError(f"joint '{name}': {error}") from None
    try:
        return _described_joint(element, name, parent, child)
    except UrdfError as error:
        return Joint(name, "unknown", parent, child, fault=str(error))


def _described_joint(element: Element, name: str, parent: str, child: str) -> Joint:
    try:
        if _has_xacro(element):  # It may stand for the origin or the limits.
            raise UrdfError(f"it {_XACRO_ADVICE}")
        kind = _text(element, "type").lower()
        origin = _child(element, "origin")
        xyz, rpy = _vector(origin, "xyz"), _vector(origin, "rpy")
        # Exporters leave junk in the axis and mimic of a fixed joint.
        motion = element if kind in MOVING_TYPES else Element("joint")
        axis = _vector(_child(motion, "axis"), "xyz", default="1 0 0")
        lower, upper = _limits(element, kind)
        mimic = _mimic(motion.find("mimic"))
    except UrdfError as error:
        raise UrdfError(f"joint '{name}': {error}") from None
    return Joint(name, kind, parent, child, xyz, rpy, axis, lower, upper, mimic)


def _limits(joint: Element, kind: str) -> tuple[float, float]:
    if kind not in ("revolute", "prismatic"):
        return -math.inf, math.inf
    limit = joint.find("limit")
    if limit is None:
        raise UrdfError(f"a {kind} joint needs a <limit>")
    lower, upper = _number(limit, "lower", 0.0), _number(limit, "upper", 0.0)
    safety = _child(joint, "safety_controller")
    soft_lower = _number(safety, "soft_lower_limit", lower)
    soft_upper = _number(safety, "soft_upper_limit", upper)
    if soft_lower == soft_upper == 0.0:  # How exporters write "not set".
        return lower, upper
    return max(lower, soft_lower), min(upper, soft_upper)


def _mimic(element: Element | None) -> Mimic | None:
    if element is None:
        return None
    multiplier, offset = _number(element, "multiplier", 1.0), _number(element, "offset", 0.0)
    return Mimic(_text(element, "joint"), multiplier, offset)


def _child(parent: Element, tag: str) -> Element:
    """Find a child element. An omitted one reads as one with every attribute omitted."""
    child = parent.find(tag)
    return Element(tag) if child is None else child


def _text(element: Element, attribute: str) -> str:
    if text := element.get(attribute, "").strip():
        return text
    raise UrdfError(f'<{element.tag} {attribute}="..."> is missing')


def _numbers(element: Element, attribute: str, count: int, default: str) -> list[float]:
    text = element.get(attribute, default)
    try:
        numbers = [float(word) for word in text.split()]
    except ValueError:
        numbers = []
    if len(numbers) != count or any(map(math.isnan, numbers)):
        wanted = "a number" if count == 1 else f"{count} numbers with spaces between them"
        advice = f"; it {_XACRO_ADVICE}" if "$" in text else ""
        raise UrdfError(f'<{element.tag} {attribute}="{text[:80]}"> must be {wanted}{advice}')
    return numbers


def _number(element: Element, attribute: str, default: float) -> float:
    return _numbers(element, attribute, 1, repr(default))[0]


def _vector(element: Element, attribute: str, default: str = "0 0 0") -> Vector:
    x, y, z = _numbers(element, attribute, 3, default)
    return x, y, z
