"""Read the kinematic tree of a URDF. Shapes, inertia and tags of other tools are passed over."""

import math
import os
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from trac_ik_py.errors import UrdfError
from trac_ik_py.tree import Joint, Mimic, Tree, Vector

MAX_SIZE = 16 * 2**20  # bytes

UrdfSource = str | bytes | os.PathLike[str]


def read_urdf(source: UrdfSource) -> Tree:
    """Read a URDF, given as a path or as the XML itself.

    A joint's limits are narrowed to the soft limits of its `<safety_controller>`, as in MoveIt.

    Raises:
        UrdfError: with the cause, if the file is unreadable, over 16 MB or not a kinematic tree.
    """
    robot = _parse(source)
    return Tree(
        links=tuple(_text(link, "name") for link in robot.findall("{*}link")),
        joints=tuple(_joint(joint) for joint in robot.findall("{*}joint")),
    )


def _parse(source: UrdfSource) -> Element:
    is_xml = isinstance(source, bytes) or (isinstance(source, str) and "<" in source)
    label = "the URDF" if is_xml else f"'{source!s}'"
    xml = source if is_xml and isinstance(source, str | bytes) else _read(source)
    if len(xml) > MAX_SIZE:
        raise UrdfError(f"{label} is larger than the limit of {MAX_SIZE >> 20} MB")
    try:
        robot = ElementTree.fromstring(xml.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UrdfError(f"{label} is not valid XML: {error}") from None
    if robot.tag.rpartition("}")[2] != "robot":
        raise UrdfError(f"{label} starts with <{robot.tag}>, but a URDF starts with <robot>")
    if any("xacro" in element.tag for element in robot):
        raise UrdfError(f"{label} holds xacro macros; expand them first, with `xacro FILE`")
    return robot


def _read(path: UrdfSource) -> bytes:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            return file.read(MAX_SIZE + 1)
    except (OSError, TypeError) as error:
        raise UrdfError(f"cannot read the URDF: {error}") from None


def _joint(element: Element) -> Joint:
    name = _text(element, "name")
    try:
        kind = _text(element, "type").lower()
        parent, child = (_text(_child(element, tag), "link") for tag in ("parent", "child"))
        origin = _child(element, "origin")
        xyz, rpy = _vector(origin, "xyz"), _vector(origin, "rpy")
        axis = _vector(_child(element, "axis"), "xyz", default="1 0 0")
        lower, upper = _limits(element, kind)
        mimic = _mimic(element.find("{*}mimic"))
    except UrdfError as error:
        raise UrdfError(f"joint '{name}': {error}") from None
    return Joint(name, kind, parent, child, xyz, rpy, axis, lower, upper, mimic)


def _limits(joint: Element, kind: str) -> tuple[float, float]:
    if kind not in ("revolute", "prismatic"):
        return -math.inf, math.inf
    limit = joint.find("{*}limit")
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
    if math.isinf(multiplier) or math.isinf(offset):
        raise UrdfError("<mimic> needs a finite multiplier and offset")
    return Mimic(_text(element, "joint"), multiplier, offset)


def _child(parent: Element, tag: str) -> Element:
    """Find a child element. An omitted one reads as one with every attribute omitted."""
    child = parent.find("{*}" + tag)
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
        raise UrdfError(f'<{element.tag} {attribute}="{text[:80]}"> must be {wanted}')
    return numbers


def _number(element: Element, attribute: str, default: float) -> float:
    return _numbers(element, attribute, 1, repr(default))[0]


def _vector(element: Element, attribute: str, default: str = "0 0 0") -> Vector:
    x, y, z = _numbers(element, attribute, 3, default)
    return x, y, z
