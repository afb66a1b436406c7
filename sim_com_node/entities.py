"""The simulation_interfaces services for a scene's objects. The bridge serves them too."""

import itertools
import re
from collections.abc import Callable
from typing import Any, Protocol
from urllib.parse import unquote

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose
from rclpy.node import Node
from sensor_msgs.msg import JointState
from simulation_interfaces import srv
from simulation_interfaces.msg import Result

from panda_core.errors import CommandError, ModelError, PandaError, UnknownNameError
from panda_core.model import WORLD
from panda_core.packages import resolve_uri
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.entities import STATE_FLAGS, invalid_pose_code, resource_of
from panda_core.ros.messages import from_pose, from_vector, to_pose, to_vector
from panda_core.scene import Scene
from panda_core.scene.attachments import UNKNOWN, Attachment
from panda_core.scene.objects import checked_mjcf, object_mjcf
from panda_core.scene.scene import require_object_name
from panda_core.spatial import checked_pose
from panda_core.topics import ATTACH, SET_JOINTS
from sim_com_node.world import BodyState, SimulatedWorld

_LONGEST_FILTER = 200


class Refusal(PandaError):
    """A refusal with a result code of its own."""

    def __init__(self, code: int, message: object) -> None:
        super().__init__(str(message))
        self.code = code


class Objects(Protocol):
    """See `SimulatedWorld`."""

    @property
    def scene(self) -> Scene: ...

    def change(self, scene: Scene, placed: str = "") -> None: ...

    def state_of(self, name: str) -> BodyState: ...

    def set_state(self, name: str, state: BodyState) -> None: ...

    def set_twist(self, name: str, linear: np.ndarray, angular: np.ndarray) -> None: ...


class EntityServices:
    """Their names start with `owner`. `announce` is called after each that was carried out."""

    def __init__(
        self,
        node: Node,
        owner: str,
        world: Objects,
        announce: Callable[[], None],
        diagnostics: Diagnostics,
    ) -> None:
        self._node, self._owner, self._objects = node, owner, world
        self._announce, self._diagnostics = announce, diagnostics
        self.serve(srv.GetEntities, "get_entities", self._list)
        self.serve(srv.SpawnEntity, "spawn_entity", self._spawn)
        self.serve(srv.DeleteEntity, "delete_entity", self._delete)
        self.serve(srv.SetEntityState, "set_entity_state", self._place)
        self.serve(srv.SetEntityState, ATTACH, self._attach)

    def serve(self, kind: type, name: str, handle: Callable[[Any, Any], None]) -> None:
        def respond(request: Any, response: Any) -> Any:
            try:
                handle(request, response)
                self._announce()
                response.result.result = Result.RESULT_OK
            except PandaError as error:
                response.result = Result(result=_code_of(error), error_message=str(error))
                self._diagnostics.complain("refused_requests", f"{name} refused: {error}")
            return response

        self._node.create_service(kind, f"{self._owner}/{name}", respond)

    def _list(self, request: Any, response: Any) -> None:
        filters = request.filters
        if filters.categories or filters.tags.tags or filters.bounds.type:
            raise Refusal(
                Result.RESULT_FEATURE_UNSUPPORTED, "entities can be filtered only by name"
            )
        # A repeated group can keep a search busy for ever.
        if len(filters.filter) > _LONGEST_FILTER or re.search(
            r"\)[*+{]|([*+{].*){4}", filters.filter
        ):
            raise CommandError(
                f"a filter has at most {_LONGEST_FILTER} characters and 3 repeats, none of a group"
            )
        try:
            pattern = re.compile(filters.filter)
        except re.error as error:
            raise CommandError(f"the filter is no regular expression: {error}") from None
        response.entities = list(filter(pattern.search, self._objects.scene.objects))

    def _spawn(self, request: Any, response: Any) -> None:
        scene, stamped = self._objects.scene, request.initial_pose
        name = _free_name(scene, request, response)
        try:
            pose = self._in_world(stamped.header.frame_id, stamped.pose)
        except CommandError as error:
            raise Refusal(response.INVALID_POSE, error) from None
        scene = scene.with_object(name, _resource(request, response), pose)
        try:
            self._objects.change(scene, name)
        except CommandError as error:
            raise Refusal(response.INVALID_POSE, error) from None
        response.entity_name = name

    def _delete(self, request: Any, response: Any) -> None:
        self._objects.change(self._objects.scene.without(request.entity))

    def _place(self, request: Any, response: Any) -> None:
        state = request.state
        if state.header.frame_id not in ("", WORLD):
            raise CommandError(f"frame_id must be empty or {WORLD}, not '{state.header.frame_id}'")
        # Before version 2.1 of the interfaces, a request always sets both.
        sets_pose, sets_twist = (getattr(request, flag, True) for flag in STATE_FLAGS)
        twist = from_vector(state.twist.linear), from_vector(state.twist.angular)
        if sets_pose:
            if not sets_twist:
                twist = self._objects.state_of(request.entity)[2:]
            try:
                self._objects.set_state(request.entity, BodyState(*from_pose(state.pose), *twist))
            except CommandError as error:
                raise Refusal(invalid_pose_code(response), error) from error
        elif sets_twist:
            self._objects.set_twist(request.entity, *twist)
        else:
            raise CommandError("turn on set_pose, set_twist or both; acceleration is not used")

    def _attach(self, request: Any, response: Any) -> None:
        """A pose in a TCP's frame attaches, and that arm's base frame detaches."""
        scene, name, frame = self._objects.scene, request.entity, request.state.header.frame_id
        tools = {arm.robot.tcp_link: arm.name for arm in scene.arms}
        bases = {arm.robot.base_link: arm.name for arm in scene.arms}
        if name != UNKNOWN:
            scene.require_object(name)
        if frame in tools:
            pose = checked_pose(*from_pose(request.state.pose))
            self._objects.change(scene.attached(Attachment.at(name, tools[frame], pose)))
        elif frame in bases:
            self._objects.change(scene.detached(name, bases[frame]))
        else:
            raise CommandError(
                f"frame_id must be {' or '.join(tools)} to attach, and {' or '.join(bases)} to "
                f"detach, not '{frame[:80]}'"
            )

    def _in_world(self, frame: str, pose: Pose) -> np.ndarray:
        bases = {arm.robot.base_link: arm.base_pose for arm in self._objects.scene.arms}
        frames = {WORLD: np.eye(4), **bases}
        if (frame or WORLD) not in frames:
            raise CommandError(f"frame_id must be one of {', '.join(frames)}, not '{frame[:80]}'")
        return frames[frame or WORLD] @ checked_pose(*from_pose(pose))


class WorldServices(EntityServices):
    """Adds those that need a simulation. `stamp` gives its time."""

    def __init__(
        self,
        node: Node,
        owner: str,
        world: SimulatedWorld,
        announce: Callable[[], None],
        diagnostics: Diagnostics,
        stamp: Callable[[], Time],
    ) -> None:
        super().__init__(node, owner, world, announce, diagnostics)
        self._world, self._stamp = world, stamp
        self.serve(srv.GetEntityState, "get_entity_state", self._get_body)
        node.create_subscription(JointState, f"{owner}/{SET_JOINTS}", self._set_joints, 100)

    def _get_body(self, request: Any, response: Any) -> None:
        with self._world.lock:
            body, stamp = self._world.state_of(request.entity), self._stamp()
        state = response.state
        state.header.stamp, state.header.frame_id = stamp, WORLD
        state.pose = to_pose(body.position, body.quaternion)
        state.twist.linear = to_vector(body.linear_velocity)
        state.twist.angular = to_vector(body.angular_velocity)

    def _set_joints(self, message: JointState) -> None:
        try:
            if len(message.name) != len(message.position):
                raise CommandError("give one position for each name")
            self._world.set_joints(dict(zip(message.name, message.position, strict=True)))
            self._announce()
        except PandaError as error:
            self._diagnostics.complain("refused_requests", f"{SET_JOINTS} refused: {error}")


def _free_name(scene: Scene, request: Any, response: Any) -> str:
    name = request.name or ("object" if request.allow_renaming else "")
    try:
        require_object_name(name)
    except ModelError as error:
        raise Refusal(response.NAME_INVALID, error) from None
    if not request.allow_renaming and scene.is_taken(name):
        raise Refusal(response.NAME_NOT_UNIQUE, f"the scene has a body '{name}' already")
    names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    return next(itertools.filterfalse(scene.is_taken, names))


def _resource(request: Any, response: Any) -> str:
    given = resource_of(request)
    if not given.uri and not given.resource_string:
        raise Refusal(response.NO_RESOURCE, "give an MJCF in resource_string, or a file in uri")
    try:
        if given.uri:
            return object_mjcf(resolve_uri(unquote(given.uri)))
        return checked_mjcf(given.resource_string)
    except ModelError as error:
        raise Refusal(response.RESOURCE_PARSE_ERROR, error) from None


def _code_of(error: PandaError) -> int:
    if isinstance(error, Refusal):
        return error.code
    not_found = isinstance(error, UnknownNameError)
    return Result.RESULT_NOT_FOUND if not_found else Result.RESULT_OPERATION_FAILED
