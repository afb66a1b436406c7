"""`LoadedArm`."""

from panda_core.dynamics import Dynamics
from panda_core.payload import PayloadSettings
from panda_core.scene import Scene


class LoadedArm:
    """Hands out an arm's dynamics, one for each user or thread, and keeps their payload alike."""

    def __init__(self, scene: Scene, arm: str, settings: PayloadSettings) -> None:
        self._scene, self._arm, self._copies = scene, arm, list[Dynamics]()
        self.mass, self.center = settings.payload_mass, settings.payload_center

    def new_dynamics(self) -> Dynamics:
        self._copies.append(Dynamics(self._scene, self.mass, self.center, self._arm))
        return self._copies[-1]

    def has_payload_of(self, settings: PayloadSettings) -> bool:
        return (self.mass, self.center) == (settings.payload_mass, settings.payload_center)

    def take_payload_of(self, settings: PayloadSettings) -> None:
        self.mass, self.center = settings.payload_mass, settings.payload_center
        for arm in self._copies:
            arm.set_payload(self.mass, self.center)
