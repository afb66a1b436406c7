"""Build a chain in code, one joint after another."""

import copy
import math
from collections.abc import Sequence

from trac_ik_py.chain import Chain
from trac_ik_py.errors import InputError
from trac_ik_py.inputs import as_array
from trac_ik_py.tree import Joint, Mimic, Tree, Vector

Numbers = Sequence[float]

_ZERO = (0.0, 0.0, 0.0)
_UNLIMITED = (-math.inf, math.inf)
_AXES = {
    "x": (1, 0, 0),
    "y": (0, 1, 0),
    "z": (0, 0, 1),
    "-x": (-1, 0, 0),
    "-y": (0, -1, 0),
    "-z": (0, 0, -1),
}


class ChainBuilder:
    """A serial chain, from its base outwards. Each method returns a longer copy.

    A step adds a joint and a link, both called `name`. As in URDF, `xyz` (m) and `rpy` (rad) place
    the joint in the previous link, and `axis` ("z", "-y" or a vector) is in the new link's frame.

        ChainBuilder().revolute("shoulder", "z").fixed("tool", xyz=(0.3, 0, 0)).build()
    """

    def __init__(self, base_link: str = "base", joints: Sequence[Joint] = ()) -> None:
        self._base_link, self._joints = base_link, list(joints)
        self._count = len(self._joints)  # A longer copy may have added to the same list.

    def revolute(
        self,
        name: str,
        axis: str | Numbers,
        *,
        xyz: Numbers = _ZERO,
        rpy: Numbers = _ZERO,
        limits: Numbers | None = None,
        mimic: Mimic | None = None,
    ) -> "ChainBuilder":
        """Add a hinge. Without `limits` (lower, upper; rad) it is continuous."""
        if limits is None:
            return self._add(name, "continuous", axis, xyz, rpy, _UNLIMITED, mimic)
        return self._add(name, "revolute", axis, xyz, rpy, limits, mimic)

    def prismatic(
        self,
        name: str,
        axis: str | Numbers,
        *,
        limits: Numbers,
        xyz: Numbers = _ZERO,
        rpy: Numbers = _ZERO,
        mimic: Mimic | None = None,
    ) -> "ChainBuilder":
        """Add a slide, with `limits` (lower, upper; m)."""
        return self._add(name, "prismatic", axis, xyz, rpy, limits, mimic)

    def fixed(self, name: str, *, xyz: Numbers = _ZERO, rpy: Numbers = _ZERO) -> "ChainBuilder":
        """Add a rigid offset, such as a tool."""
        return self._add(name, "fixed", "x", xyz, rpy, _UNLIMITED, None)

    def build(self) -> Chain:
        """Return the chain from the base to the last link."""
        joints = tuple(self._joints[: self._count])
        links = self._base_link, *(joint.child for joint in joints)
        return Chain(Tree(links, joints), links[0], links[-1])

    def _add(
        self,
        name: str,
        kind: str,
        axis: str | Numbers,
        xyz: Numbers,
        rpy: Numbers,
        limits: Numbers,
        mimic: Mimic | None,
    ) -> "ChainBuilder":
        if isinstance(axis, str):
            if axis.lower() not in _AXES:
                raise InputError(f"axis of '{name}' is {axis!r}; use a vector, {', '.join(_AXES)}")
            axis = _AXES[axis.lower()]
        lower, upper = as_array(limits, (2,), f"limits of '{name}'").tolist()
        origin = _vector(xyz, f"xyz of '{name}'"), _vector(rpy, f"rpy of '{name}'")
        direction = _vector(axis, f"axis of '{name}'")
        parent = self._joints[self._count - 1].child if self._count else self._base_link
        longer = copy.copy(self)
        if len(self._joints) > self._count:
            longer._joints = self._joints[: self._count]
        longer._joints.append(
            Joint(name, kind, parent, name, *origin, direction, lower, upper, mimic)
        )
        longer._count += 1
        return longer


def _vector(values: Numbers, name: str) -> Vector:
    x, y, z = as_array(values, (3,), name).tolist()
    return x, y, z
