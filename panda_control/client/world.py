"""`arm.world`: the objects and the other arms around an arm."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from panda_control.client.arguments import number, switch
from panda_control.client.backends.backend import Backend
from panda_core.cameras import SIZES, WRIST, Frame, find_camera
from panda_core.errors import ParameterError
from panda_core.parameters import Rule
from panda_core.scene.objects import Source, object_mjcf
from panda_core.scene.scene import require_object_name
from panda_core.spatial import as_pose

if TYPE_CHECKING:
    from panda_control.client.panda import Panda

_SIDE = Rule(0, "", SIZES, (), False)


class World:
    """Poses are 4x4, in this arm's base frame, and give an object's own origin: a shape's centre.

    On a real arm, `add`, `place` and `remove` only tell the planners.
    """

    def __init__(
        self,
        turn: Callable[[], AbstractContextManager[Backend]],
        other_arm: Callable[[str], "Panda"],
        after_reset: Callable[[], None],
        has_own_scene: bool,
    ) -> None:
        self._after_reset = after_reset
        self._turn, self._other_arm, self._has_own_scene = turn, other_arm, has_own_scene

    @property
    def objects(self) -> list[str]:
        """The names of the bodies that stand in the world, the arms aside."""
        with self._turn() as backend:
            return backend.scene.objects

    @property
    def arms(self) -> list[str]:
        """The names of the scene's arms."""
        with self._turn() as backend:
            return [arm.name for arm in backend.scene.arms]

    def arm(self, name: str) -> "Panda":
        """The client of an arm in this world. It is closed with this one."""
        return self._other_arm(name)

    def pose(self, name: str) -> np.ndarray:
        """Where an object is now, or the base of an arm."""
        with self._turn() as backend:
            return np.linalg.solve(backend.arm.base_pose, _in_world(backend, name))

    def add(self, name: str, source: Source, pose: ArrayLike, *, fixed: bool = False) -> None:
        """Add a `Box`, `Cylinder` or `Sphere`, or a mesh or MJCF file. A point gives it our axes.

        One that is `fixed` stays where it is. Any other falls, and lines may push it.
        """
        require_object_name(name)
        mjcf, pose = object_mjcf(source, switch("fixed", fixed)), as_pose(pose)
        with self._changing() as backend:
            backend.add_object(name, mjcf, backend.arm.base_pose @ pose)

    def place(self, name: str, pose: ArrayLike) -> None:
        """Put an object at a pose, at rest."""
        pose = as_pose(pose)
        with self._changing() as backend:
            backend.scene.require_object(name)
            backend.place_object(name, backend.arm.base_pose @ pose)

    def remove(self, name: str) -> None:
        """Take an object out of the scene."""
        with self._changing() as backend:
            backend.scene.require_object(name)
            backend.remove_object(name)

    def joint(self, name: str) -> float:
        """The position of a hinge or slide of the scene's own, such as a drawer's."""
        with self._turn() as backend:
            return backend.joint_position(name)

    def set_joint(self, name: str, position: float) -> None:
        """Put such a joint at a position, at rest."""
        position = number("position", position, -math.inf, math.inf)
        with self._turn() as backend:
            backend.scene.own_joint(name, position)
            backend.set_joint(name, position)

    def camera(self, name: str = WRIST, width: int = 320, height: int = 240) -> Frame:
        """What a camera of the scene sees now. The frame's pose is in this arm's base frame."""
        size = _SIDE.checked("width", width), _SIDE.checked("height", height)
        with self._turn() as backend:
            frame = backend.camera(find_camera(backend.scene.model, backend.arm, name), *size)
            return frame._replace(pose=np.linalg.solve(backend.arm.base_pose, frame.pose))

    def reset(self) -> None:
        """Go back to the scene's file: all is at its start, and the time is zero."""
        with self._turn() as backend:
            backend.reset()
            self._after_reset()

    def _changing(self) -> AbstractContextManager[Backend]:
        if self._has_own_scene:
            raise ParameterError("this client would plan on in its own `scene`; leave that out")
        return self._turn()


def _in_world(backend: Backend, name: str) -> np.ndarray:
    scene = backend.scene
    if name not in scene.objects and name in (arm.name for arm in scene.arms):
        return scene.arm(name).base_pose
    return scene.start_pose(name) if scene.is_fixed(name) else backend.object_pose(name)
