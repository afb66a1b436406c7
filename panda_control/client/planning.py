"""What a client plans with: the present scene, where its bodies are, and what the arm carries."""

from collections.abc import Callable

import numpy as np

from panda_control.client.backends.backend import Backend
from panda_control.client.control_law import calling
from panda_control.motion.planner import Planner
from panda_control.motion.surroundings import SceneState
from panda_control.settings import ContactSettings
from panda_core.dynamics import Dynamics
from panda_core.errors import ModelError
from panda_core.model import start_of
from panda_core.scene import Scene
from panda_core.spatial import position_and_quaternion

_GRAVITY = 9.81
_NEAR_FINGERS = 0.015  # Metres. A real hand centres an object that is not quite where it was told.


class Planning:
    """It plans in `own_scene` if there is one, and else in the backend's.

    `expected_mass` is what the hand will carry, of which the arm has not been told. `holds` tells
    whether this client has grasped something.
    """

    def __init__(self, backend: Backend, own_scene: Scene | None, expected_mass: float) -> None:
        self._backend, self.own_scene = backend, own_scene
        self.expected_mass, self.holds = expected_mass, False
        self._assumed, self._declared = AssumedObjects(), ContactSettings()
        self._take(backend.world.scene)

    def planner(self, scene: Scene | None = None) -> Planner:
        if (scene := scene or self._backend.world.scene) is not self._scene:
            self._take(scene)
        return self._planner

    def situated(self, q: np.ndarray, checkpoint: Callable[[], None]) -> Planner:
        """A planner that knows where everything is while the arm is at `q`, and the payload."""
        scene, state = (None, None) if self.own_scene else self._backend.world.snapshot()
        planner, self._declared = self.planner(scene), self._backend.contact_settings()
        planner.checkpoint, planner.has_bridge = checkpoint, self._backend.is_real
        planner.situation = state or self._assumed.state(planner, q)
        planner.holds_unseen = (self.holds and not state) or self._declared.payload_mass > 0
        if self.expected_mass > self._declared.payload_mass:
            planner.set_payload(self.expected_mass)
        else:
            planner.set_payload(self._declared.payload_mass, self._declared.payload_center)
        return planner

    def with_allowance(self, force: float | None) -> float | None:
        """The collision threshold, raised by the weight of a load that only this client expects."""
        unknown = self.expected_mass - self._declared.payload_mass
        if not (self.holds and unknown > 0):
            return force
        return (force or self._declared.collision_force or np.inf) + _GRAVITY * unknown

    def note_grip(self, holds: bool) -> None:
        self.holds = holds
        if self.own_scene or self._backend.is_real:
            change = self._assumed.grasp if holds else self._assumed.let_go
            now = self._backend.sample(is_fresh=False) if calling.law else self._backend.joints()
            change(self.planner(), now.position)

    def _take(self, scene: Scene) -> None:
        name = self._backend.world.arm_name
        if own := self.own_scene:
            own_name = name if own.namespaces else ""
            _require_same_arm(Dynamics(own, arm=own_name), Dynamics(scene, arm=name))
            name = own_name
        self._planner, self._scene = Planner(own or scene, arm=name), scene


class AssumedObjects:
    """Loose objects are where the scene has them, unless this client has taken them elsewhere."""

    def __init__(self) -> None:
        self._moved: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # As told, and as assumed.
        self._held, self._in_tcp = "", np.eye(4)

    def state(self, planner: Planner, q: np.ndarray) -> SceneState:
        scene, data = planner.scene, start_of(planner.scene.model)
        self._carry(planner, q)
        for name, (told, pose) in list(self._moved.items()):
            if name in scene.objects and np.array_equal(told, scene.start_pose(name)):
                joint = data.joint(scene.model.body(name).jntadr[0])
                joint.qpos = np.r_[position_and_quaternion(pose)]
            else:
                del self._moved[name]
        self._held = self._held if self._held in self._moved else ""
        return SceneState.of(data, self._held)

    def grasp(self, planner: Planner, q: np.ndarray) -> None:
        planner.situation = self.state(planner, q)
        if not self._held and (name := planner.held(q, _NEAR_FINGERS)):
            told = planner.scene.start_pose(name)
            _, pose = self._moved.setdefault(name, (told, told))
            self._held, self._in_tcp = name, np.linalg.solve(_tcp(planner, q), pose)

    def let_go(self, planner: Planner, q: np.ndarray) -> None:
        self._carry(planner, q)
        self._held = ""

    def _carry(self, planner: Planner, q: np.ndarray) -> None:
        if self._held:
            self._moved[self._held] = self._moved[self._held][0], _tcp(planner, q) @ self._in_tcp


def _tcp(planner: Planner, q: np.ndarray) -> np.ndarray:
    return planner.arm.base_pose @ planner.tcp_pose(q)


def _require_same_arm(planned: Dynamics, running: Dynamics) -> None:
    ours, theirs = (each.arm.joint_names for each in (planned, running))
    if ours != theirs or not np.allclose(planned.tcp_in_flange, running.tcp_in_flange, atol=1e-5):
        raise ModelError(
            "`scene` has another robot, tool or TCP than the arm that runs; leave it out, and "
            "add obstacles through world.add"
        )
