"""What a client plans with: the present scene, where its bodies are, and what the arm carries."""

import threading
from collections import deque
from collections.abc import Callable, Collection
from functools import cache, partial

import numpy as np

from panda_control.client.attaching import Attaching
from panda_control.client.backends.backend import Backend, Survey
from panda_control.client.backends.private_world import PrivateWorld
from panda_control.client.control_law import calling
from panda_control.client.state import ArmModel
from panda_control.motion.crossings import Crossings
from panda_control.motion.planner import Planner
from panda_control.motion.surroundings import SceneState
from panda_control.settings import ContactSettings
from panda_core.dynamics import Dynamics
from panda_core.errors import ModelError
from panda_core.scene import Scene

_GRAVITY = 9.81

_GripChange = Callable[[Attaching, np.ndarray], None]


class Planning:
    """It plans in `own_scene` if there is one, and else in the backend's.

    `expected_mass` is what the hand will carry, of which the arm has not been told. `holds` tells
    whether this client has grasped something. `model` gives the planner's arm, for any thread.
    `survey` is the world as the last planner saw it.
    """

    def __init__(self, backend: Backend, own_scene: Scene | None, expected_mass: float) -> None:
        self._backend, self.own_scene = backend, own_scene
        self.expected_mass, self.holds = expected_mass, False
        self._declared, self._world = ContactSettings(), backend.world
        self.attaching = Attaching(backend.world)
        self._private: Attaching | None = None
        if own_scene:
            name = backend.world.arm_name if own_scene.namespaces else ""
            self._world = PrivateWorld(own_scene, name)
            self._private = Attaching(self._world)
        self._untold: deque[tuple[_GripChange, np.ndarray]] = deque()
        self._telling = threading.RLock()
        self._outside_cloud: set[str] = set()  # The objects whose points it has been cleared of.
        self._checked: Scene | None = None
        self.crossings, self.survey = Crossings(), Survey(self._world.scene)
        self._use(self._world.scene)
        self.planner()

    def planner(self, scene: Scene | None = None) -> Planner:
        world, running = self._world, self._backend.world
        if self.own_scene and self._checked is not running.scene:
            _require_same_arm(
                Dynamics(world.scene, arm=world.arm_name),
                Dynamics(running.scene, arm=running.arm_name),
            )
            self._checked = running.scene
        if (scene := scene or world.scene) is not self._planner.scene:
            cloud = self._planner.cloud
            self._use(scene)
            self._planner.cloud = cloud
        return self._planner

    def situated(self, q: np.ndarray, checkpoint: Callable[[], None]) -> Planner:
        """A planner that knows where everything is while the arm is at `q`, and the payload."""
        planner, self._declared = self._in_present_scene(), self._backend.contact_settings()
        planner.checkpoint, planner.has_bridge = checkpoint, self._backend.is_real
        planner.has_payload = self._declared.payload_mass > 0
        if self.expected_mass > self._declared.payload_mass:
            planner.set_payload(self.expected_mass)
        else:
            planner.set_payload(self._declared.payload_mass, self._declared.payload_center)
        if planner.cloud:
            if new := set(planner.scene.objects) - self._outside_cloud:
                planner.remove_from_cloud(q, new)
            self._outside_cloud = set(planner.scene.objects)
        planner.situation = self.foreseen(self.survey, [self._world.arm_name])
        return planner

    def foreseen(self, survey: Survey, ours: Collection[str]) -> SceneState | None:
        """Each arm that is on its way, but for `ours`, is where its move will end."""
        goals = {
            arm: goal
            for claim in survey.claims
            for arm, goal in zip(claim.arms, claim.points[-1, 0].reshape(-1, 7), strict=True)
            if not (claim.is_over or arm in ours)
        }
        state = survey.state
        return self.crossings.moved(survey.scene, state, goals) if state and goals else state

    def set_cloud(self, points: np.ndarray | None) -> None:
        if points is None:
            self._planner.cloud = None
        else:
            planner = self._in_present_scene()
            planner.set_cloud(self._backend.joints().position, points)
            self._outside_cloud = set(planner.scene.objects)

    def note_placed(self, name: str) -> None:
        """The cloud's points where this object now is are its own."""
        self._outside_cloud.discard(name)

    def with_allowance(self, force: float | None) -> float | None:
        """The collision threshold, raised by the weight of a load that only this client expects."""
        unknown = self.expected_mass - self._declared.payload_mass
        if not (self.holds and unknown > 0):
            return force
        return (force or self._declared.collision_force or np.inf) + _GRAVITY * unknown

    def note_grip(self, holds: bool) -> None:
        """After a grasp."""
        self._note(Attaching.grasp if holds else Attaching.miss, holds)

    def note_opening(self) -> None:
        self._note(Attaching.let_go, holds=False)

    def note_reset(self) -> None:
        self.holds, self._planner.cloud = False, None
        self._untold.clear()
        if self.own_scene:
            self._world.reset()

    def tell_of_grips(self) -> None:
        """Pass each grasp and opening on to the scene, unless a control law would have to wait."""
        if calling.law:
            return
        with self._telling:  # Another thread may be changing the world.
            while self._untold:
                change, q = self._untold.popleft()
                if self._private:
                    change(self._private, q)
                if self._backend.is_real or change is not Attaching.grasp:
                    change(self.attaching, q)

    def _use(self, scene: Scene) -> None:
        self._planner = Planner(scene, arm=self._world.arm_name)
        self.model = cache(partial(ArmModel, scene, self._world.arm_name))

    def _note(self, change: _GripChange, holds: bool) -> None:
        self.holds, backend = holds, self._backend
        if self.own_scene or backend.is_real or backend.world.scene.attachments:
            now = backend.sample(is_fresh=False) if calling.law else backend.joints()
            self._untold.append((change, now.position))
            self.tell_of_grips()

    def _in_present_scene(self) -> Planner:
        self.tell_of_grips()
        self.survey = survey = self._world.survey()
        planner = self.planner(survey.scene)
        planner.situation, planner.present, planner.upright = survey.state, None, None
        return planner


def _require_same_arm(planned: Dynamics, running: Dynamics) -> None:
    ours, theirs = (each.arm.joint_names for each in (planned, running))
    if ours != theirs or not np.allclose(planned.tcp_in_flange, running.tcp_in_flange, atol=1e-5):
        raise ModelError(
            "`scene` has another robot, tool or TCP than the arm that runs; leave it out, and "
            "add obstacles through world.add"
        )
