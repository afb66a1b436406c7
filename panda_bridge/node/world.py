"""The objects around a real arm, as its users have told of them."""

import numpy as np

from panda_core.errors import CommandError
from panda_core.scene import Scene
from panda_core.spatial import checked_pose, position_and_quaternion
from sim_com_node.world import BodyState


class ToldWorld:
    """As `SimulatedWorld`, but a change is only for the planners."""

    def __init__(self, scene: Scene) -> None:
        # Copying a scene's visual meshes would hold up the control loop's thread.
        self.scene = Scene.described(scene.description())

    def change(self, scene: Scene, placed: str = "") -> None:
        self.scene = scene

    def state_of(self, name: str) -> BodyState:
        return BodyState(*position_and_quaternion(self.scene.start_pose(name)))

    def set_twist(self, name: str, linear: np.ndarray, angular: np.ndarray) -> None:
        raise CommandError("the bridge keeps only the poses of objects; turn on set_pose")

    def set_state(self, name: str, state: BodyState) -> None:
        self.scene = self.scene.with_pose(name, checked_pose(state.position, state.quaternion))
