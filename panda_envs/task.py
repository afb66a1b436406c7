"""What a task is, apart from what runs it. Subclass `ArmTask` for one of your own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import ParameterError
from panda_core.gripper import Gripper
from panda_core.spatial import numbers_in

_FARTHEST_OBJECT = 20.0  # Metres.


class Thing(NamedTuple):
    """The state of one object.

    `size` is the factor on its modelled size.
    """

    position: np.ndarray
    quaternion: np.ndarray
    velocity: np.ndarray
    size: np.ndarray

    @property
    def yaw(self) -> np.ndarray:
        """The object's turn about the vertical."""
        w, x, y, z = self.quaternion.T
        return np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


class State(NamedTuple):
    """The state that a task sees, with a row for each environment.

    Positions are in the frame of the arm's base.
    """

    q: np.ndarray
    dq: np.ndarray
    tcp: np.ndarray
    yaw: np.ndarray
    """Of the tool, about the vertical, from that of the ready pose."""
    width: np.ndarray
    """Between the fingers, or a cup's vacuum gauge. It is zero without a gripper."""
    objects: Mapping[str, Thing]
    goal: np.ndarray
    gripper: Gripper | None = None
    """The arm's, which is the same in every environment."""
    turn: np.ndarray = np.zeros((1, 3))
    """The rotation vector from the tool's orientation at the ready pose to its present one."""
    object_joints: Mapping[str, np.ndarray] = {}


class Start(NamedTuple):
    """The goal and the objects' places at the start of an episode.

    `objects` has x, y, z and yaw for those that do not start where the scene has them.

    It may also have a position for each of the task's `object_joints`.
    """

    goal: ArrayLike = (0, 0, 0)
    objects: Mapping[str, ArrayLike] = {}


class Aim(NamedTuple):
    """An expert's target for the TCP and the gripper.

    `grip` is from -1, which closes hard, to 1.

    From pointing down, the tool turns by the rotation vector `tilt`, and then by `yaw`.
    """

    position: np.ndarray
    yaw: ArrayLike = 0.0
    grip: ArrayLike = 1.0
    tilt: ArrayLike = (0.0, 0.0, 0.0)


def distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.subtract(first, second), axis=-1)


def is_within(tolerance: float, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In the observations' precision, so that they give the same answer at the very edge."""
    return distance(np.asarray(first, np.float32), np.asarray(second, np.float32)) < tolerance


class ArmTask:
    """A task: bring the point `achieved` to the point `desired`.

    A task's methods keep no state.
    """

    scene: str | Path = "scene.xml"
    tool: str | Path = ""
    objects: Sequence[str] = ()
    """The loose or mocap bodies that are observed."""
    object_joints: Sequence[str] = ()
    """The hinges and slides of the scene that are observed."""
    hidden: Sequence[str] = ()
    """Geoms of the scene that are not drawn."""
    uses_hand = False
    action = "cartesian_target"
    steps = 200
    tolerance = 0.02
    lowest_reward = 0.0
    """No reward may be lower. If it is negative, no episode ends early."""
    has_goal = True
    """False if `desired` follows from the objects, and so no goal can be given."""

    def start(self, random: np.random.Generator) -> Start:
        """Draw an episode's `Start`, using only `random`."""
        raise NotImplementedError

    def achieved(self, state: State) -> np.ndarray:
        """The point to move: by default the first object, or else the TCP."""
        return state.objects[self.objects[0]].position if self.objects else state.tcp

    def desired(self, state: State) -> np.ndarray:
        """The point to reach: by default the goal."""
        return state.goal

    def reward(self, state: State) -> np.ndarray:
        """The reward of each environment.

        By default, it is up to ⅓ as the TCP nears `achieved`, and 1 as `achieved` nears `desired`.
        """
        point = self.achieved(state)
        nearness = 1 - np.tanh(5 * distance(point, state.tcp))
        return nearness / 3 + (1 - np.tanh(5 * distance(point, self.desired(state))))

    def succeeded(self, state: State) -> np.ndarray:
        """Which episodes have succeeded.

        By default, those whose two points are within `tolerance` have.
        """
        return is_within(self.tolerance, self.achieved(state), self.desired(state))

    def failed(self, state: State) -> np.ndarray:
        """Which episodes are lost for good."""
        return np.zeros(len(state.q), bool)

    def expert(self, state: State) -> Aim:
        """The `Aim` of a scripted policy.

        A task need not have one.
        """
        raise ParameterError(f"{type(self).__name__} has no method `expert`")


def checked_start(task: ArmTask, random: np.random.Generator) -> tuple[Any, dict[str, np.ndarray]]:
    """The task's `start`, checked: a goal, and by name each object's place or joint's position."""
    goal, given = task.start(random)
    places = {name: numbers_in(place) for name, place in given.items()}
    for name, place in places.items():
        is_joint = name in task.object_joints
        fits = place.shape == (() if is_joint else (4,)) and np.isfinite(place).all()
        if not (fits and (is_joint or np.abs(place[:3]).max() < _FARTHEST_OBJECT)):
            wanted = "one number" if is_joint else "x, y and z in metres, and a yaw"
            raise ParameterError(
                f"{type(task).__name__}.start must give {name} {wanted}, not {given[name]!r:.80}"
            )
    return goal, places


def require_points(task: ArmTask, state: State) -> None:
    if np.ndim(points := task.achieved(state)) != 2:
        raise ParameterError(
            f"{type(task).__name__}.achieved must give a point for each environment, such as a "
            f"handle's, not an array of the shape {np.shape(points)}"
        )


def facts_of(task: ArmTask, state: State) -> dict[str, np.ndarray]:
    """For `info`."""
    away = distance(task.achieved(state), task.desired(state))
    return {"is_success": np.asarray(task.succeeded(state), bool), "distance": away}
