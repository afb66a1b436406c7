"""The objects around a real arm, as its users have told of them."""

from panda_core.scene import Scene
from panda_core.spatial import checked_pose
from sim_com_node.world import BodyState


class ToldWorld:
    """As `SimulatedWorld`, but a change is only for the planners."""

    def __init__(self, scene: Scene) -> None:
        # Copying a scene's visual meshes would hold up the control loop's thread.
        self.scene = Scene.described(scene.description())

    def change(self, scene: Scene, placed: str = "") -> None:
        self.scene = scene

    def set_state(self, name: str, state: BodyState) -> None:
        self.scene = self.scene.with_pose(name, checked_pose(state.position, state.quaternion))
