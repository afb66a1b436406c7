"""`arm.world`: the objects and the other arms around an arm."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Generic, TypeVar

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from panda_control.client.arguments import SIDE, SWITCH, as_given, checked
from panda_control.client.backends.backend import WorldPort, needs_simulator
from panda_control.client.motion import Motion
from panda_control.client.planning import Planning
from panda_control.client.session import Session
from panda_control.client.together import Member, TeamMove
from panda_control.motion.planner import finite_array
from panda_core.cameras import WRIST, Frame, View, find_camera
from panda_core.errors import ParameterError
from panda_core.model import base_pose_in, carrying_joints, start_of
from panda_core.scene import Scene
from panda_core.scene.objects import Source, object_mjcf
from panda_core.scene.room import require_room_for_joints
from panda_core.scene.scene import require_object_name
from panda_core.spatial import as_pose

Client = TypeVar("Client")


def _pose(name: str, value: ArrayLike) -> np.ndarray:
    return as_pose(value)


def _goals(name: str, value: object) -> dict[str, np.ndarray | None]:
    if not (isinstance(value, Mapping) and all(isinstance(arm, str) and arm for arm in value)):
        raise ParameterError(f"{name} must be a dict from arms' names to goals, not {value!r:.80}")
    if len(value) < 2 or all(goal is None for goal in value.values()):
        raise ParameterError(f"{name} must name two arms or more, and give one of them a goal")
    meaning = "a 4x4 pose, a point x, y, z, seven joint angles or None"
    return {
        arm: None if goal is None else finite_array(goal, meaning, (4, 4), (3,), (7,))
        for arm, goal in value.items()
    }


class World(Generic[Client]):
    """The objects, cameras and arms of a scene, as `arm.world` gives them.

    Poses are 4x4, in this arm's base frame. They give an object's own origin, which for a shape is
    its centre.

    A running move stops before an object that is added or placed in its way.
    On a real arm, `add`, `place` and `remove` only tell the planners.
    """

    def __init__(
        self,
        session: Session,
        other_arm: Callable[[str], Client],
        after_reset: Callable[[], None],
        planning: Planning,
        member: Callable[[str, float | None], Member],
    ) -> None:
        self._session, self._port, self._after_reset = session, session.backend.world, after_reset
        self._other_arm, self._planning, self._member = other_arm, planning, member

    @property
    def objects(self) -> list[str]:
        """The names of the scene's objects."""
        with self._session.world_turn():
            return self._port.scene.objects

    @property
    def scene(self) -> Scene:
        """The scene as it is now. It does not follow later changes."""
        with self._session.world_turn():
            return self._port.scene

    @property
    def arms(self) -> list[str]:
        """The names of the scene's arms."""
        with self._session.world_turn():
            return [arm.name for arm in self._port.scene.arms]

    @checked()
    def arm(self, name: str) -> Client:
        """Return the client of another arm, which is closed with this one."""
        with self._session.world_turn():
            return self._other_arm(self._port.scene.arm(name).name)

    @checked(goals=_goals, rigid=SWITCH)
    def move_together(
        self,
        goals: Mapping[str, ArrayLike | None],
        *,
        rigid: bool = False,
        speed: float | None = None,
        touch: Collection[str] = (),
        max_tilt: float | None = None,
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """Move the named arms so that they start, arrive and stop together.

        Each goal is a pose or a point in its own arm's base frame, or seven angles. If `rigid`, the
        TCPs keep their relative pose and go straight, and an arm whose goal is None follows.

        A rigid move with several goals needs them to agree within 2 mm and 0.01 rad. In any other
        move, an arm whose goal is None ends where it started. The default speed is that of the
        slowest client. Over ROS, the arms start about 0.3 s after the plan is ready, and when one
        arm fails, the other brakes a message or two later.
        """
        self._require_running_scene()
        with self._session.world_turn():
            if self._session.backend.is_real:
                raise needs_simulator("moving several arms together")
            scene = self._port.scene
            named = {scene.arm(name).name: goal for name, goal in goals.items()}
            ends = {arm.name: named[arm.name] for arm in scene.arms if arm.name in named}
            members = [self._member(name, collision_force) for name in ends]
        speed = speed or min(member.speed for member in members)
        places = [None if goal is None else np.asarray(goal) for goal in ends.values()]
        return TeamMove(members, places, bool(rigid), speed, touch, max_tilt).run(wait, timeout)

    @checked()
    def pose(self, name: str) -> np.ndarray:
        """The present pose of an object, or of an arm's base."""
        with self._session.world_turn():
            scene = self._port.scene
            if name not in scene.objects and name in (arm.name for arm in scene.arms):
                pose = self._base(name)
            else:
                pose = scene.start_pose(name) if scene.is_fixed(name) else self._port.pose(name)
            return np.linalg.solve(self._base(), pose)

    @checked(source=as_given, pose=_pose)  # `object_mjcf` reads the source.
    def add(self, name: str, source: Source, pose: ArrayLike, *, fixed: bool = False) -> None:
        """Add a `Box`, `Cylinder`, `Sphere` or `Mesh`, or a mesh, MJCF or URDF file.

        If `pose` is a point, the object gets the axes of the arm's base. An object that is `fixed`
        stays where it is, and any other falls. If an MJCF has a single top body, `pose` replaces
        that body's own pose. The parts of a URDF that state no mass are as dense as water.

        An object may be 20 m across, and may have 1,000 bodies and geoms. An MJCF may have joints,
        but no actuators, height fields, plugins, `replicate`, `composite` or `flexcomp`.
        """
        require_object_name(name)
        mjcf = object_mjcf(source, bool(fixed))
        with self._changing() as port:
            port.add(name, mjcf, self._base() @ pose)
            self._planning.note_placed(name)

    @checked(pose=_pose)
    def place(self, name: str, pose: ArrayLike) -> None:
        """Put an object at a pose, at rest.

        The object is then no longer attached.
        """
        with self._changing() as port:
            port.scene.require_object(name)
            port.place(name, self._base() @ pose)
            self._planning.note_placed(name)

    @checked()
    def remove(self, name: str) -> None:
        """Take an object out of the scene."""
        with self._changing() as port:
            port.scene.require_object(name)
            port.remove(name)

    @checked()
    def attach(self, name: str) -> None:
        """Tell every client's planner that this arm holds a loose object.

        In plans, the object keeps its present pose relative to the TCP until `detach` or `open`,
        or until another arm attaches it. The physics do not change.
        """
        with self._session.turn(), self._changing():
            self._planning.attaching.attach(self._session.backend.joints().position, name)

    @checked()
    def detach(self, name: str) -> None:
        """Tell every client's planner that an object is no longer held.

        On a real arm, planners take the object to stay where it is now.
        """
        with self._session.turn(), self._changing():
            self._planning.attaching.detach(self._session.backend.joints().position, name)

    @checked()
    def set_cloud(self, points: ArrayLike | None) -> None:
        """Make this client's planned moves avoid points, (n, 3), in place of the last cloud.

        Points on the arms and on the scene's bodies, as these are now, are left out, and so are
        points that are not finite. None clears the cloud.

        A point within 6 mm of a collision shape counts as lying on it, unless that shape is a
        height field. The remaining points are grouped into cells of 5 mm, which grow beyond 2.5 m
        from the base. A cloud has at most 20 million points, and a reset clears it.
        """
        with self._session.turn():
            self._planning.set_cloud(None if points is None else np.asarray(points))

    @checked()
    def joint(self, name: str) -> float:
        """The position of a hinge or slide in the scene, such as a drawer's."""
        with self._session.world_turn():
            scene, state = self._port.snapshot()
            if not state:
                raise needs_simulator(f"the position of {name}")
            return float(state.qpos[scene.model.jnt_qposadr[scene.own_joint(name)]])

    @checked()
    def set_joint(self, name: str, position: float) -> None:
        """Put a hinge or slide of the scene at a position, at rest."""
        with self._session.world_turn():
            # Over ROS the simulator does not answer, so its refusal would not be heard.
            require_room_for_joints(*self._now(), {name: position})
            self._port.set_joint(name, position)
            self._session.backend.look()

    @checked(width=SIDE, height=SIDE)
    def camera(
        self,
        name: str = WRIST,
        width: int = 320,
        height: int = 240,
        quality: str | None = None,
        hidden: Collection[str] = (),
    ) -> Frame:
        """Return the `Frame` that a simulated camera sees now.

        The frame's pose is in this arm's base frame.

        Args:
            quality: `fast`, `meshes` or `fine`. By default, it is the simulator's `camera_quality`.
                The `-v1` environments draw with `meshes`.
            hidden: The names of geoms to leave out, if the scene has them.
        """
        view = View(width, height, quality or "", tuple(hidden))
        with self._session.turn():
            scene, arm = self._port.scene, self._port.arm
            frame = self._port.camera(find_camera(scene.model, arm, name), view)
            return frame._replace(pose=np.linalg.solve(self._base(), frame.pose))

    def reset(self) -> None:
        """Put the scene back to its start, and the time to zero.

        This ends the commands of all clients.
        """
        with self._session.turn(), self._session.world_turn():
            self._port.reset()
            self._after_reset()

    def _base(self, name: str = "") -> np.ndarray:
        """Where an arm's base is in the world now, which differs from its start on a rail."""
        arm = self._port.scene.arm(name) if name else self._port.arm
        if not carrying_joints(self._port.scene.model, arm):
            return arm.base_pose
        scene, data = self._now()
        return base_pose_in(data, scene.arm(arm.name))

    def _now(self) -> tuple[Scene, mujoco.MjData]:
        scene, state = self._port.snapshot()
        data = start_of(scene.model)
        if state:
            data.qpos, data.mocap_pos, data.mocap_quat = state[:3]
            mujoco.mj_kinematics(scene.model, data)
        return scene, data

    def _require_running_scene(self) -> None:
        if self._planning.own_scene:
            raise ParameterError("this client would plan on in its own `scene`; leave that out")

    @contextmanager
    def _changing(self) -> Iterator[WorldPort]:
        self._require_running_scene()
        with self._session.world_turn():
            self._planning.tell_of_grips()
            yield self._port
            self._session.backend.look()
