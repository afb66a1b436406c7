"""What planners are told that an arm holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from panda_core.spatial import pose_from, position_and_quaternion

UNKNOWN = ""  # The name of something that an arm has grasped, whether or not the scene has it.


class Attachment(NamedTuple):
    """The object `name` moves with the TCP of `arm`, in whose frame it has this pose."""

    name: str
    arm: str
    position: Sequence[float] = (0.0, 0.0, 0.0)
    quaternion: Sequence[float] = (1.0, 0.0, 0.0, 0.0)

    @classmethod
    def at(cls, name: str, arm: str, pose: np.ndarray) -> "Attachment":
        position, quaternion = position_and_quaternion(pose)
        return cls(name, arm, tuple(position.tolist()), tuple(quaternion.tolist()))

    @property
    def pose(self) -> np.ndarray:
        return pose_from(self.position, self.quaternion)

    def is_of(self, name: str, arm: str = "") -> bool:
        """An object has one attachment at most, and each arm one of something unknown."""
        return self.name == name and (name != UNKNOWN or self.arm == arm)
