"""The scene of a client that alone knows it."""

import numpy as np

from panda_control.client.backends.backend import WorldPort
from panda_core.scene import Scene
from panda_core.scene.attachments import Attachment


class ToldWorld(WorldPort):
    """It sees nothing, and knows only what it is told."""

    def __init__(self, scene: Scene, arm_name: str) -> None:
        self._scene, self.arm_name = scene, scene.arm(arm_name).name

    @property
    def scene(self) -> Scene:
        return self._scene

    def add(self, name: str, mjcf: str, pose: np.ndarray) -> None:
        self._scene = self._scene.with_object(name, mjcf, pose)

    def place(self, name: str, pose: np.ndarray) -> None:
        self._scene = self._scene.with_pose(name, pose)

    def remove(self, name: str) -> None:
        self._scene = self._scene.without(name)

    def attach(self, attachment: Attachment) -> None:
        self._scene = self._scene.attached(attachment)

    def detach(self, name: str) -> None:
        self._scene = self._scene.detached(name, self.arm_name)


class PrivateWorld(ToldWorld):
    """For a client that plans in a scene of its own, beside a simulator that can be reset."""

    def reset(self) -> None:
        self._scene = self._scene.original
