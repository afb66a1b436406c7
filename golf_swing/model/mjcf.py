"""Writes a subject as MJCF."""

import math
from collections.abc import Iterable
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from golf_swing.model import anatomy
from golf_swing.model.anatomy import KEYPOINTS, SEGMENTS, SIDES, Segment
from golf_swing.model.subject import Club, Subject

BALL_RADIUS, BALL_MASS, TEE_HEIGHT = 0.02134, 0.0459, 0.02
HEAD_SIZE = np.array([0.058, 0.035, 0.03])  # Half of it: to the toe, to the face, and up.
_ACROSS_PALM = math.radians(48)  # Between the hand's length and the shaft.
_IN_PALM = 0, -0.018, -0.078
_HANDS_BELOW_BUTT = 0.06, 0.145
_SHIRT, _TROUSERS, _SKIN, _DARK = (
    "0.15 0.4 0.7 1",
    "0.8 0.8 0.75 1",
    "0.85 0.65 0.5 1",
    "0.15 0.15 0.15 1",
)
_COLOURS = {"pelvis": _TROUSERS, "thigh": _TROUSERS, "shank": _TROUSERS, "foot": _DARK}
_COLOURS |= dict.fromkeys(("head", "forearm", "hand"), _SKIN)


def numbers(values: Iterable[float], digits: int = 6) -> str:
    return " ".join(f"{round(float(value), digits) + 0.0:.10g}" for value in values)


def add(parent: Element, tag: str, /, **attributes: Any) -> Element:
    """Numbers and lists of them become text; a trailing underscore is dropped."""
    texts = {
        name.rstrip("_"): value
        if isinstance(value, str)
        else numbers(np.ravel(value), 8 if "inertia" in name else 6)
        for name, value in attributes.items()
    }
    return SubElement(parent, tag, texts)


def golfer(subject: Subject, free: bool) -> Element:
    """With no ball or posture yet. Unless `free`, the pelvis has three slides and three hinges."""
    root = Element("mujoco", model="golfer")
    add(root, "compiler", angle="degree", autolimits="true")
    add(root, "option", timestep=0.001, integrator="implicitfast", cone="elliptic", impratio=10)
    defaults = add(root, "default")
    joint = add(defaults, "joint", armature=0.004, damping=0.05)
    if free:
        # Full torques would spin the joints through their limits until the simulation diverged.
        # The cubic drag is 0.5 N·m at a swing's 25 rad/s, and 100 N·m at 150.
        joint.attrib.update(damping="0.05 0 3e-05", solreflimit="0.005 1")
    add(defaults, "geom", contype="1", conaffinity="0")  # Bodies touch the ground, not each other.
    add(defaults, "site", group="4", size=0.01)
    world = _scenery(root)

    bodies = {"": world}
    for segment in SEGMENTS.values():
        bodies[segment.name] = _segment(bodies[segment.parent], segment, subject, free)
    for name, body, place in KEYPOINTS:
        add(bodies[body], "site", name=name, pos=place * anatomy.scale_of(subject, body))
        marker = add(world, "body", name=f"keypoint_{name}", mocap="true")
        add(marker, "geom", size=0.018, rgba="1 0.3 0.1 1", contype="0")
    if subject.club:
        _club(root, bodies, subject, subject.club)
    motors = add(root, "actuator")
    limits = {joint.name: joint.torque for each in SEGMENTS.values() for joint in each.joints}
    for element in world.iter("joint"):
        if limit := limits.get(name := element.attrib["name"]):
            add(motors, "motor", name=name, joint=name, ctrlrange=(-limit, limit))
    return root


def _scenery(root: Element) -> Element:
    add(root, "statistic", center=(0.3, 0, 0.9), extent=2.5)
    visual = add(root, "visual")
    add(visual, "global", azimuth=180, elevation=-10, offwidth="1280", offheight="960")
    add(visual, "headlight", ambient=[0.4] * 3, diffuse=[0.4] * 3, specular=[0] * 3)
    asset = add(root, "asset")
    sizes = {"width": "64", "height": "384"}
    add(
        asset,
        "texture",
        type="skybox",
        builtin="gradient",
        rgb1="0.45 0.6 0.8",
        rgb2="0.85 0.9 0.95",
        **sizes,
    )
    world = add(root, "worldbody")
    add(world, "light", type="directional", pos=(2, -1, 4), dir=(-2, 1, -4), diffuse=[0.45] * 3)
    grass = {"rgba": "0.3 0.5 0.25 1", "friction": (1.0, 0.005, 0.0001), "conaffinity": "1"}
    add(world, "geom", name="ground", type="plane", size=(0, 0, 0.1), **grass)
    add(world, "camera", name="face_on", pos=(4.4, 0, 1.45), xyaxes=(0, 1, 0, -0.08, 0, 1), fovy=38)
    return world


def _segment(parent: Element, segment: Segment, subject: Subject, free: bool) -> Element:
    body = add(parent, "body", name=segment.name, pos=anatomy.origin_of(subject, segment.name))
    if not segment.parent and free:
        add(body, "freejoint", name="pelvis")
    elif not segment.parent:
        for kind, axes in ("slide", "xyz"), ("hinge", "zyx"):
            for axis in axes:
                direction = np.eye(3)["xyz".index(axis)]
                name = f"pelvis_{'along' if kind == 'slide' else 'about'}_{axis}"
                add(body, "joint", name=name, type=kind, axis=direction, armature=0, damping=0)
    for joint in segment.joints:
        add(body, "joint", name=joint.name, axis=joint.axis, range=joint.degrees)

    scale, kind = anatomy.scale_of(subject, segment.name), segment.name.split("_", 1)[-1]
    mass, center = subject.mass * segment.percent / 100, segment.center * scale
    girth = math.sqrt(subject.mass / 73 * anatomy.REFERENCE_HEIGHT / subject.height)
    is_limb = kind in ("upper_arm", "forearm", "thigh", "shank")
    size = np.array(segment.half_size) * (
        scale if kind in ("foot", "hand", "head") else (girth, girth, scale[2])
    )
    # Limbs weigh as cylinders, feet as boxes, and the rest as ellipsoids.
    spread = size**2 / ((4, 4, 3) if is_limb else 3 if kind == "foot" else 5)
    add(body, "inertial", pos=center, mass=mass, diaginertia=mass * (spread.sum() - spread))
    look = {"name": segment.name, "rgba": _COLOURS.get(kind, _SHIRT)}
    if is_limb:
        add(
            body,
            "geom",
            type="capsule",
            fromto=(0, 0, 0, 0, 0, -2 * size[2] + size[0] / 2),
            size=size[0],
            **look,
        )
    else:
        add(
            body,
            "geom",
            type="box" if kind == "foot" else "ellipsoid",
            pos=center,
            size=size,
            **look,
        )
    if kind == "head":
        add(
            body,
            "geom",
            type="capsule",
            fromto=(0, 0, 0, *center),
            size=0.04 * scale[0],
            rgba=_SKIN,
        )
    return body


def head_place(length: float) -> np.ndarray:
    """The head's centre in the club's frame, which has the butt at 0 and the shaft along -z."""
    return np.array([0.03, 0, -length + 0.01])


def _club(root: Element, bodies: dict[str, Element], subject: Subject, club: Club) -> None:
    """The lead hand holds it rigidly, and the trail hand is welded to it."""
    shaft = np.array([math.sin(_ACROSS_PALM), 0, -math.cos(_ACROSS_PALM)])
    turn = {"axisangle": (0, 1, 0, -math.degrees(_ACROSS_PALM))}
    lead, trail = (
        anatomy.mirrored(_IN_PALM, SIDES[side]) * anatomy.scale_of(subject, f"{side}_hand")
        for side in (subject.lead, subject.trail)
    )
    body = add(
        bodies[f"{subject.lead}_hand"],
        "body",
        name="club",
        pos=lead - _HANDS_BELOW_BUTT[0] * shaft,
        **turn,
    )
    steel = {"contype": "0", "rgba": _DARK}
    add(
        body,
        "geom",
        name="shaft",
        type="cylinder",
        fromto=(0, 0, 0, 0, 0, -club.length),
        size=0.008,
        mass=club.shaft_mass,
        **steel,
    )
    add(body, "site", name="trail_hand_on_club", pos=(0, 0, -_HANDS_BELOW_BUTT[1]))
    add(bodies[f"{subject.trail}_hand"], "site", name="trail_palm", pos=trail, **turn)
    add(
        add(root, "equality"),
        "weld",
        name="trail_hand",
        site1="trail_palm",
        site2="trail_hand_on_club",
        solref=(0.004, 1),
        solimp=(0.99, 0.999, 0.001),
    )

    level = (0, 1, 0, 90 - club.lie)
    head = add(body, "body", name="club_head", pos=head_place(club.length), axisangle=level)
    add(
        head,
        "inertial",
        pos=(0, 0, 0),
        mass=club.head_mass,
        diaginertia=club.head_inertia * np.array([0.55, 0.65, 1]),
    )
    add(head, "geom", name="club_head", type="ellipsoid", size=HEAD_SIZE, **steel)
    loft, forward = math.radians(club.loft), subject.forward
    # The face's z is its normal, and its x points to the toe.
    up_the_face = 0, forward * math.sin(loft), -math.cos(loft)
    add(
        head,
        "site",
        name="face",
        pos=(0, forward * HEAD_SIZE[1], 0),
        xyaxes=(1, 0, 0, *(forward * np.array(up_the_face))),
    )


def add_ball(root: Element, x: float, y: float) -> None:
    (world,) = root.iter("worldbody")
    only_ball = {"contype": "0", "conaffinity": "2"}
    add(
        world,
        "geom",
        name="tee",
        type="box",
        pos=(x, y, TEE_HEIGHT / 2),
        size=(0.005, 0.005, TEE_HEIGHT / 2),
        rgba="1 1 1 1",
        **only_ball,
    )
    ball = add(world, "body", name="ball", pos=(x, y, TEE_HEIGHT + BALL_RADIUS))
    add(ball, "freejoint", name="ball")
    add(ball, "geom", name="ball", size=BALL_RADIUS, mass=BALL_MASS, rgba="1 1 1 1", contype="3")


def add_strike(root: Element, restitution: float) -> None:
    """A contact whose damping turns the ball's approach round within one step.

    The face gets a block behind it, deep enough that the ball cannot pass it in that step.
    """
    (head,), (option,) = root.iterfind(".//body[@name='club_head']"), root.iter("option")
    (face,) = head.iterfind("site[@name='face']")
    frame = add(head, "frame", pos=face.attrib["pos"], xyaxes=face.attrib["xyaxes"])
    block = {"type": "box", "size": (HEAD_SIZE[0], 0.045, 0.05), "pos": (0, 0, -0.05)}
    add(frame, "geom", name="face", contype="0", conaffinity="0", group="3", mass=0, **block)
    damping = (1 + restitution) / float(option.attrib["timestep"])
    contact = root.find("contact")
    pair = {"condim": "1", "solref": (-1000, -damping), "solimp": (0.99, 0.99, 0.001)}
    add(
        add(root, "contact") if contact is None else contact,
        "pair",
        geom1="face",
        geom2="ball",
        **pair,
    )
