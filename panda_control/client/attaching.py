"""Tells a world what an arm takes hold of and lets go, so that every planner in it knows."""

import numpy as np

from panda_control.client.backends.backend import WorldPort
from panda_control.motion.planner import Planner
from panda_core.scene.attachments import UNKNOWN, Attachment

_NEAR_PADS = 0.015  # Metres. A real hand centres an object that is not quite where it was told.


class Attaching:
    """Each method takes the arm's joint positions at the moment of which it tells."""

    def __init__(self, world: WorldPort) -> None:
        self.world = world
        self._planner: Planner | None = None

    def attach(self, q: np.ndarray, name: str) -> None:
        self.world.scene.require_loose(name)
        pose = self._situated().pose_in_tcp(q, name)
        self.world.attach(Attachment.at(name, self.world.arm_name, pose))

    def detach(self, q: np.ndarray, name: str) -> None:
        self.world.scene.require_object(name)
        if not self.world.scene.attachment(name):
            return
        if (planner := self._situated()).situation:
            self.world.detach(name)
        else:
            for each, pose in planner.carried_poses(q, name).items():
                self.world.place(each, pose)

    def grasp(self, q: np.ndarray) -> None:
        """For a world that cannot see: the gripper has closed on something."""
        if not any(self._names()) and (name := self._situated().held(q, _NEAR_PADS)):
            self.attach(q, name)
        if UNKNOWN not in self._names():
            self.world.attach(Attachment(UNKNOWN, self.world.arm_name))

    def miss(self, q: np.ndarray) -> None:
        """The gripper has closed on nothing, so what it had grasped before is gone."""
        if UNKNOWN in self._names():
            self.let_go(q)

    def let_go(self, q: np.ndarray) -> None:
        for name in self._names():
            if name == UNKNOWN:
                self.world.detach(name)
            else:
                self.detach(q, name)

    def _names(self) -> list[str]:
        world = self.world
        return [each.name for each in world.scene.attachments if each.arm == world.arm_name]

    def _situated(self) -> Planner:
        scene, state = self.world.snapshot()
        if not self._planner or self._planner.scene is not scene:
            self._planner = Planner(scene, arm=self.world.arm_name)
        self._planner.situation = state
        return self._planner
