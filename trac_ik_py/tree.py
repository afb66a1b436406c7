"""A robot's kinematic tree, as plain data. Lengths are in metres and angles in radians."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from panda_core.spelling import nearest
from trac_ik_py.errors import UnknownLinkError, UrdfError

Vector = tuple[float, float, float]

MOVING_TYPES = ("revolute", "continuous", "prismatic")
JOINT_TYPES = (*MOVING_TYPES, "fixed", "floating", "planar")


@dataclass(frozen=True)
class Mimic:
    """A joint's position as `multiplier * position of joint + offset`."""

    joint: str
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Joint:
    """A joint, with URDF's meanings.

    `xyz` and `rpy` place the child link in the parent link when the joint is at zero. `axis` is
    in the child's frame and may have any length but zero. `fault` says why a joint's description
    could not be read: the joint still connects its links, but no chain may cross it.
    """

    name: str
    type: str
    parent: str
    child: str
    xyz: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)
    axis: Vector = (1.0, 0.0, 0.0)
    lower: float = -math.inf
    upper: float = math.inf
    mimic: Mimic | None = None
    fault: str | None = None

    def __post_init__(self) -> None:
        if self.type not in JOINT_TYPES and not self.fault:
            raise UrdfError(
                f"joint '{self.name}' has type '{self.type}'; allowed: {', '.join(JOINT_TYPES)}"
            )
        if not all(map(math.isfinite, (*self.xyz, *self.rpy, *self.axis))):
            raise UrdfError(f"joint '{self.name}' has NaN or infinity in its origin or axis")
        if self.moves and not any(self.axis):
            raise UrdfError(f"joint '{self.name}' has an axis of zero length")
        if not self.lower <= self.upper:
            raise UrdfError(
                f"joint '{self.name}' has lower limit {self.lower} above upper limit {self.upper}"
            )
        if self.lower == math.inf or self.upper == -math.inf:
            raise UrdfError(f"joint '{self.name}' has no finite position inside its limits")
        if self.mimic and not math.isfinite(self.mimic.multiplier + self.mimic.offset):
            raise UrdfError(f"joint '{self.name}' needs a finite mimic multiplier and offset")

    @property
    def moves(self) -> bool:
        """Whether one number gives the joint's position."""
        return self.type in MOVING_TYPES


@dataclass(frozen=True)
class Tree:
    """Links joined by joints, with one root and no loop."""

    links: tuple[str, ...]
    joints: tuple[Joint, ...]

    def __post_init__(self) -> None:
        self._check_names()
        self._check_shape()

    @cached_property
    def root(self) -> str:
        """The link that has no parent."""
        return next(link for link in self.links if link not in self._joint_above)

    @cached_property
    def joint_by_name(self) -> dict[str, Joint]:
        """Every joint, in the order of `joints`."""
        return {joint.name: joint for joint in self.joints}

    def joints_to(self, link: str) -> list[Joint]:
        """Return the joints on the way from the root to `link`."""
        if link != self.root and link not in self._joint_above:
            raise UnknownLinkError(
                f"there is no link '{link}'; the nearest are {nearest(link, self.links, 3)}"
            )
        path = []
        while link != self.root:
            path.append(self._joint_above[link])
            link = path[-1].parent
        return path[::-1]

    def driver(self, joint: Joint) -> Mimic:
        """Express a moving joint by the independent joint that drives it, which may be itself."""
        multiplier, offset = 1.0, 0.0
        seen = {joint.name}
        while (mimic := joint.mimic) is not None:
            leader = self.joint_by_name.get(mimic.joint)
            if leader is not None and leader.fault:
                raise UrdfError(leader.fault)
            if leader is None or not leader.moves:
                moving = (other.name for other in self.joints if other.moves and other is not joint)
                raise UrdfError(
                    f"joint '{joint.name}' mimics '{mimic.joint}', which is not a moving joint; "
                    f"the nearest are {nearest(mimic.joint, moving, 3)}"
                )
            if leader.name in seen:
                raise UrdfError(f"joint '{leader.name}' mimics itself, through a loop")
            seen.add(leader.name)
            multiplier, offset = multiplier * mimic.multiplier, offset + multiplier * mimic.offset
            joint = leader
        return Mimic(joint.name, multiplier, offset)

    @cached_property
    def _joint_above(self) -> dict[str, Joint]:
        return {joint.child: joint for joint in self.joints}

    def _check_names(self) -> None:
        if not self.links:
            raise UrdfError("the robot has no links")
        for kind, names in ("link", self.links), ("joint", [j.name for j in self.joints]):
            if repeated := [name for name, count in Counter(names).items() if count > 1]:
                raise UrdfError(f"{kind} '{repeated[0]}' is defined more than once")
        links = set(self.links)
        for joint in self.joints:
            for link in joint.parent, joint.child:
                if link not in links:
                    raise UrdfError(f"joint '{joint.name}' names link '{link}', which is missing")

    def _check_shape(self) -> None:
        children: dict[str, list[str]] = {link: [] for link in self.links}
        for joint in self.joints:
            if (other := self._joint_above[joint.child]) is not joint:
                raise UrdfError(
                    f"joints '{joint.name}' and '{other.name}' close a loop at '{joint.child}'"
                )
            children[joint.parent].append(joint.child)
        reached = [link for link in self.links if link not in self._joint_above]
        if len(reached) > 1:
            raise UrdfError(f"no joints connect the links '{reached[0]}' and '{reached[1]}'")
        for link in reached:
            reached.extend(children.pop(link))
        if children:
            raise UrdfError(f"link '{next(iter(children))}' is in a loop, or hangs from one")
