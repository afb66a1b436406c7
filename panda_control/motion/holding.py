"""What a gripper holds, and what rests on that, judged from where the shapes touch."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from panda_core.arms import Arm, subtree

SIGHT = 0.02  # Metres. `Contacts` has no shapes that are farther apart.
_GRIP_GAP, _RESTING_GAP, _STANDING_GAP = 0.001, 0.002, 0.0003  # Metres.
_DEEPEST_REST = -0.005  # Metres. Objects that overlap by more were told of at different times.
_OPPOSED = -0.3  # The cosine between two fingers' pushes, below which they squeeze.
# The upward share of a push that may bear a load, as a cup's steep wall does, and that surely does.
_MAY_BEAR, _BEARS = 0.05, 0.3


class Contacts(NamedTuple):
    """Each pair of near shapes, once from either side. `push` is from `body` into `other`.

    `other` is the first body of its tree, which stands for a whole object, and 0 for what is
    fixed. `owner` is the same for `body`.
    """

    body: np.ndarray
    owner: np.ndarray
    other: np.ndarray
    distance: np.ndarray
    push: np.ndarray

    @classmethod
    def of(cls, model: mujoco.MjModel, data: mujoco.MjData) -> "Contacts":
        """After `mj_collision`."""
        contact = data.contact
        rigid = (contact.geom >= 0).all(axis=1)
        bodies, normals = model.geom_bodyid[contact.geom[rigid]], contact.frame[rigid, :3]
        trees, firsts = np.unique(model.body_treeid, return_index=True)
        owners = firsts[trees.searchsorted(model.body_treeid[bodies])]
        return cls(
            bodies.T.ravel(),
            owners.T.ravel(),
            owners.T[::-1].ravel(),
            np.tile(contact.dist[rigid], 2),
            np.concatenate([normals, -normals]),
        )


class Grasp:
    """What one arm's gripper has hold of. `arms` has the bodies of all the scene's arms."""

    def __init__(self, model: mujoco.MjModel, arm: Arm, arms: np.ndarray) -> None:
        self._model, self._gripper, self._arms = model, arm.gripper, set(arms.tolist())
        self.pads = (
            [subtree(model, side.tolist()) for side in arm.gripper.pads] if arm.gripper else []
        )
        bodies, radii = model.geom_bodyid, model.geom_rbound
        self._pad = np.flatnonzero(np.isin(bodies, self.pads[0] if self.pads else []))
        self._movable = np.flatnonzero((model.body_treeid[bodies] >= 0) & ~np.isin(bodies, arms))
        self._reach = (radii[self._movable, None] + radii[self._pad] + _GRIP_GAP) ** 2

    def objects(self, data: mujoco.MjData, contacts: Callable[[], Contacts]) -> list[int]:
        """The first body of each tree. It asks for the contacts only if something is near."""
        model, bodies = self._model, []
        if self._gripper and (sealed := self._gripper.sealed(model, data)):
            bodies = [int(np.argmax(model.body_treeid == model.body_treeid[sealed]))]
        elif len(self.pads) == 2 and self._reach.size:
            offsets = data.geom_xpos[self._movable, None] - data.geom_xpos[self._pad]
            if ((offsets * offsets).sum(axis=2) < self._reach).any():
                bodies = _squeezed(contacts(), self.pads)
        return [body for body in bodies if body and body not in self._arms]


def _squeezed(contacts: Contacts, pads: Sequence[np.ndarray]) -> list[int]:
    """The objects that the two sides' `pads` push from opposite directions."""
    sides = [np.isin(contacts.body, side) & (contacts.distance < _GRIP_GAP) for side in pads]

    def is_squeezed(body: int) -> bool:
        left, right = (contacts.push[side & (contacts.other == body)] for side in sides)
        return bool((left @ right.T < _OPPOSED).any())

    return list(filter(is_squeezed, np.unique(contacts.other[sides[0]]).tolist()))


def nearest_to_pads(
    contacts: Contacts, pads: Sequence[np.ndarray], among: Collection[int], tolerance: float
) -> int:
    """The object that is nearest to its farther side of `pads`, if within `tolerance`, or 0."""
    sides = [np.isin(contacts.body, side) for side in pads]

    def gap(body: int) -> float:
        gaps = (contacts.distance[side & (contacts.other == body)] for side in sides)
        return max((each.min(initial=np.inf) for each in gaps), default=np.inf)

    return min((body for body in among if gap(body) < tolerance), key=gap, default=0)


def with_load(
    contacts: Contacts,
    held: Collection[int],
    loose: Collection[int],
    up: np.ndarray,
    arm: np.ndarray,
) -> list[int]:
    """`held`, and each `loose` object that rests on these or on another such, and on nothing else.

    The bodies `arm` may help to bear a load.
    """
    lift = contacts.push @ up
    rests = (lift > _MAY_BEAR) & (contacts.distance < _RESTING_GAP)
    rests &= contacts.distance > _DEEPEST_REST
    stands = (lift > _BEARS) & (contacts.distance < _STANDING_GAP) & ~np.isin(contacts.body, arm)
    resting, standing = (
        set(zip(contacts.owner[each].tolist(), contacts.other[each].tolist(), strict=True))
        for each in (rests, stands)
    )
    candidates = set(loose) - set(held)
    while True:
        group = set(held)
        while more := {upper for lower, upper in resting if lower in group} & candidates - group:
            group |= more
        grounded = {upper for lower, upper in standing if lower not in group} & group & candidates
        if not grounded:
            return sorted(group)
        candidates -= grounded
