"""The joints between two links of a tree, packed for the kernels."""

import math
from dataclasses import replace
from itertools import takewhile

import numpy as np
from numpy.typing import ArrayLike

from trac_ik_py.errors import ChainError, UrdfError
from trac_ik_py.inputs import as_array, configuration_error
from trac_ik_py.kernels import layout
from trac_ik_py.kernels.kinematics import evaluate
from trac_ik_py.kernels.layout import Array, Records
from trac_ik_py.transforms import inverse, pose_from_rpy, pose_with_z_along
from trac_ik_py.tree import Joint, Mimic, Tree

# A joint on the way from base to tip, and whether it is crossed from parent to child.
Crossing = tuple[Joint, bool]
_PINNED_SHARE = 0.1


class Chain:
    """The kinematics from any link of a tree to any other.

    Attributes:
        base_link: The link in whose frame poses are given.
        tip_link: The link whose pose is meant.
        joint_names: The independent joints, from base to tip: the order of every `q`. A mimic
            joint is represented by the joint that drives it, even if that is off the chain.
        link_names: The links after the base, up to and including the tip.
        segments: The geometry, as an array of `layout.SEGMENT`.
        limits: The limits, as an array of `layout.LIMIT`, narrowed to keep the chain's mimic
            joints inside their own.
    """

    def __init__(self, tree: Tree, base_link: str, tip_link: str) -> None:
        path = _path(tree, base_link, tip_link)
        driven: dict[str, list[Joint]] = {}
        for joint in (joint for joint, _ in path if joint.moves):
            driven.setdefault(tree.driver(joint).joint, []).append(joint)
        self.base_link = base_link
        self.tip_link = tip_link
        self.joint_names = tuple(driven)
        self.link_names = tuple(joint.child if down else joint.parent for joint, down in path)
        self.segments = _segments(tree, path, self.joint_names)
        self.limits: Records = np.array(
            [_limit(tree, *each) for each in driven.items()], layout.LIMIT
        )
        self._tree = tree
        self._segments_by_link: dict[str, Records] = {}

    @property
    def lower(self) -> Array:
        """The lower limits, read-only; minus infinity for a continuous joint."""
        return _read_only(self.limits["lower"])

    @property
    def upper(self) -> Array:
        """The upper limits, read-only; infinity for a continuous joint."""
        return _read_only(self.limits["upper"])

    def mid_range(self) -> Array:
        """Return the middle of each joint's range, or the value nearest zero if it has none."""
        return np.array(list(map(middle_of, self.lower.tolist(), self.upper.tolist())))

    def fk(self, q: ArrayLike, link: str | None = None) -> Array:
        """Return a link's 4x4 pose in the base's frame. `q` may be outside the limits.

        `link` is the tip by default, and may be any link whose pose `q` determines: one on the
        chain, or one that hangs from it by fixed joints and mimics of the chain's joints.
        """
        return self._evaluate(q, self.segments if link is None else self._segments_to(link))[0]

    def jacobian(self, q: ArrayLike) -> Array:
        """Return the 6xN Jacobian: the tip's linear, then angular velocity, in the base's axes."""
        return np.ascontiguousarray(self._evaluate(q, self.segments)[1]["column"].T)

    def reach(self) -> tuple[Array, float]:
        """Return the centre and radius of a sphere, in the base's frame, that holds the tip."""
        is_turned = len(self.segments) > 1 and self.segments[0]["motion"] == layout.FIXED
        first, *others = self.segments[int(is_turned) :]
        radius = sum(math.hypot(*segment["position"]) for segment in others)
        for slide in self.segments[self.segments["motion"] == layout.SLIDE]:
            lower, upper, _ = self.limits[slide["variable"]]
            rate = slide["multiplier"]
            radius += abs(slide["offset"]) + (abs(rate) * max(-lower, upper) if rate else 0.0)
        sin, cos = self.segments[0]["turn"] if is_turned else (0.0, 1.0)
        return _about_z(sin, cos) @ first["position"], float(radius)

    def _segments_to(self, link: str) -> Records:
        if link not in self._segments_by_link:
            path, own = _path(self._tree, self.base_link, link), set(self.joint_names)
            for joint, _ in path:
                if joint.moves and self._tree.driver(joint).joint not in own:
                    raise ChainError(
                        f"the pose of '{link}' depends on joint '{joint.name}', which is not in "
                        f"the chain from '{self.base_link}' to '{self.tip_link}'"
                    )
            self._segments_by_link[link] = _segments(self._tree, path, self.joint_names)
        return self._segments_by_link[link]

    def _evaluate(self, q: ArrayLike, segments: Records) -> tuple[Array, Records]:
        q = as_array(q, self.limits.shape, "q")
        if not all(abs(value) <= layout.MAX_MAGNITUDE for value in q.tolist()):
            raise configuration_error(q, "q")
        # A fixed segment reads the first variable too, even in a chain that has none.
        pose, variables = np.empty((4, 4)), np.empty(len(q) + 1, layout.VARIABLE)[:-1]
        variables["q"] = q
        evaluate(segments, variables, pose)
        return pose, variables


def middle_of(lower: float, upper: float) -> float:
    """Return the middle of a joint's range, or the value nearest zero if it has none."""
    is_bounded = upper - lower <= layout.WIDEST_RANGE
    return (lower + upper) / 2 if is_bounded else min(max(0.0, lower), upper)


def _read_only(array: Array) -> Array:
    copy = array.copy()
    copy.flags.writeable = False
    return copy


def _path(tree: Tree, base_link: str, tip_link: str) -> list[Crossing]:
    """Go up from the base to the last link that it shares with the tip, then down to the tip."""
    up, down = tree.joints_to(base_link), tree.joints_to(tip_link)
    shared = len(list(takewhile(lambda pair: pair[0] is pair[1], zip(up, down, strict=False))))
    path = [(joint, False) for joint in reversed(up[shared:])]
    path += [(joint, True) for joint in down[shared:]]
    for joint, _ in path:
        if joint.fault:
            raise UrdfError(joint.fault)
        if not joint.moves and joint.type != "fixed":
            raise ChainError(
                f"joint '{joint.name}', between '{base_link}' and '{tip_link}', is {joint.type}; "
                "a chain takes revolute, continuous, prismatic and fixed joints"
            )
    return path


def _segments(tree: Tree, path: list[Crossing], joint_names: tuple[str, ...]) -> Records:
    """Fold everything that is constant between two motions into one pose."""
    variable_of = {name: index for index, name in enumerate(joint_names)}
    segments = []
    constant = np.eye(4)
    for joint, forwards in path:
        origin = pose_from_rpy(joint.xyz, joint.rpy)
        if forwards:
            constant = constant @ origin
        if joint.moves:
            driver = tree.driver(joint)
            sign = 1.0 if forwards else -1.0
            motion = layout.SLIDE if joint.type == "prismatic" else layout.TURN
            aligned = pose_with_z_along(joint.axis)
            law = variable_of[driver.joint], sign * driver.multiplier, sign * driver.offset
            segments.append((constant @ aligned, motion, *law))
            constant = aligned.T
        if not forwards:
            constant = constant @ inverse(origin)
    segments.append((constant, layout.FIXED, 0, 0.0, 0.0))
    return _as_tilts(segments)


def _as_tilts(segments: list[tuple[Array, int, int, float, float]]) -> Records:
    """Split each rotation into turns about z, x and z. Those about z go with the joints."""
    rows: list[tuple[object, ...]] = []
    later = np.eye(3)
    for origin, motion, variable, multiplier, offset in reversed(segments):
        rotation = origin[:3, :3] @ later
        x, y, z = rotation[:, 2]
        lean = math.copysign(math.hypot(x, y), -y)
        later = _about_z(x / lean, -y / lean) if lean else np.eye(3)
        cos, sin, _ = later[:, 0] @ rotation
        offset += math.atan2(-sin, cos) if motion == layout.TURN else 0.0
        shape = later.T @ origin[:3, 3], (lean, z), (-sin, cos)
        rows.append((*shape, motion, variable, multiplier, offset))
    if later[1, 0]:
        rows.append(((0, 0, 0), (0, 1), (later[1, 0], later[0, 0]), layout.FIXED, 0, 0.0, 0.0))
    return np.array(rows[::-1], layout.SEGMENT)


def _about_z(sin: float, cos: float) -> Array:
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def _limit(tree: Tree, name: str, driven: list[Joint]) -> tuple[float, float, bool]:
    """Combine the limits of an independent joint with those of the joints that it drives."""
    leader = tree.joint_by_name[name]
    lower, upper, periodic = leader.lower, leader.upper, leader.type != "prismatic"
    for joint in (joint for joint in driven if joint is not leader):
        driver = tree.driver(joint)
        low, high = _driver_range(joint, driver)
        if driver.multiplier < 0:
            # Grippers often give a mirrored joint its twin's limits, with the signs unchanged.
            mirrored = _driver_range(replace(joint, lower=-joint.upper, upper=-joint.lower), driver)
            left, meant = (min(upper, b) - max(lower, a) for a, b in ((low, high), mirrored))
            if meant > 0 and left < _PINNED_SHARE * meant:
                low, high = mirrored
        was_free = lower < upper and joint.lower < joint.upper
        lower, upper = max(lower, low), min(upper, high)
        periodic &= joint.type != "prismatic" and driver.multiplier % 1 == 0
        if lower > upper or (was_free and upper - lower < 1e-9):
            raise ChainError(
                f"no motion of '{name}' keeps its mimic '{joint.name}' in limits; check the "
                "limits of both, the multiplier and the offset"
            )
    return lower, upper, periodic


def _driver_range(joint: Joint, driver: Mimic) -> tuple[float, float]:
    """Return the positions of the driver that keep a mimic joint inside its limits."""

    def allows(q: float) -> bool:
        return joint.lower <= driver.multiplier * q + driver.offset <= joint.upper

    if driver.multiplier == 0.0:
        return (-math.inf, math.inf) if allows(0.0) else (math.inf, -math.inf)
    low, high = sorted(
        (end - driver.offset) / driver.multiplier for end in (joint.lower, joint.upper)
    )
    # Rounding can leave an end just outside.
    margin = 1e-12 / abs(driver.multiplier)
    return low if allows(low) else low + margin, high if allows(high) else high - margin
