"""How `Panda` reaches an arm."""

import abc
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from panda_control.controller.collision_monitor import Collision
from panda_control.errors import CollisionError, ExecutionError
from panda_control.motion.surroundings import SceneState
from panda_control.trajectory import Trajectory
from panda_core.arms import Arm
from panda_core.cameras import Frame
from panda_core.errors import PandaError
from panda_core.scene import Scene

if TYPE_CHECKING:
    from sim_com_node import Simulator

GRIP_TIME = 10.0  # Seconds of the arm's clock that the hand may take.


class Joints(NamedTuple):
    """Of the seven joints and any fingers."""

    position: np.ndarray
    velocity: np.ndarray


class Goal(NamedTuple):
    """A move or a grasp in the hands of the arm. It may take `duration` seconds of its clock.

    `result` is for when it `is_done`, and raises an ExecutionError if it has failed.
    """

    duration: float
    is_done: Callable[[], object]
    result: Callable[[], Any]
    cancel: Callable[[], None]


class Target(NamedTuple):
    """Of Cartesian impedance. Without a `stiffness` (6,), that of the gains holds."""

    pose: np.ndarray
    stiffness: np.ndarray | None
    wrench: np.ndarray | None

    @property
    def is_plain(self) -> bool:
        return self.stiffness is None and self.wrench is None


class Backend(abc.ABC):
    """It gets one call at a time. Another thread or a signal sets `interrupted` to end one."""

    is_real = False
    must_be_closed = True  # Whether the end of the program must close it, if nothing else has.

    def __init__(self) -> None:
        self.interrupted = threading.Event()

    @property
    def simulator(self) -> "Simulator":
        raise PandaError("only an arm from Panda.simulated has a simulator in this process")

    @property
    @abc.abstractmethod
    def scene(self) -> Scene:
        """As it was at the last `catch_up`, or later."""

    @property
    @abc.abstractmethod
    def arm(self) -> Arm:
        """Its own, in `scene`."""

    def catch_up(self) -> None:  # noqa: B027  (Only a remote scene can be out of date.)
        """Learn of the changes that others have made to the scene."""

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Around a call during which a signal must stop the arm before it acts."""
        yield

    @abc.abstractmethod
    def joints(self) -> Joints: ...

    @abc.abstractmethod
    def time(self) -> float: ...

    @abc.abstractmethod
    def situation(self) -> SceneState:
        """Where the bodies of `scene` are now. It is not asked of a real arm."""

    @abc.abstractmethod
    def show(self, points: np.ndarray) -> None:
        """Draw the way of the TCP, (n, 3)."""

    @abc.abstractmethod
    def wait_until(self, condition: Callable[[], object], seconds: float) -> bool:
        """Let up to `seconds` pass on the arm's clock, and tell whether the condition came true."""

    @abc.abstractmethod
    def glance(self) -> None:
        """Take in what has happened to the goals, with as little wait as there can be."""

    @abc.abstractmethod
    def follow(self, trajectory: Trajectory, collision_force: float | None) -> Goal:
        """Without a `collision_force`, the arm's own parameter holds."""

    @abc.abstractmethod
    def grip(self, position: float, force: float) -> Goal:
        """Send one finger to `position`. The result is the gap."""

    @abc.abstractmethod
    def set_target(self, target: Target) -> None: ...

    @abc.abstractmethod
    def jog(self, values: np.ndarray) -> Collision | None:
        """Send a twist (6,) or joint velocities (7,). It gives any collision since the last."""

    @abc.abstractmethod
    def withdraw_target(self) -> None:
        """End this client's target or velocity, unless something else has taken its place."""

    @abc.abstractmethod
    def wrench(self) -> np.ndarray: ...

    @abc.abstractmethod
    def tare(self) -> None: ...

    @abc.abstractmethod
    def set_contact_settings(self, values: Mapping[str, Any]) -> None:
        """Of `ContactSettings`, which a real arm's bridge must learn as well as the controller."""

    @abc.abstractmethod
    def recover(self) -> None: ...

    @abc.abstractmethod
    def set_gains(self, gains: Mapping[str, Any]) -> None:
        """Live parameters of the controller, whose values are already checked."""

    @abc.abstractmethod
    def enable_torque(self, enabled: bool) -> None: ...

    @abc.abstractmethod
    def of_arm(self, name: str) -> "Backend":
        """The backend of another arm of the scene."""

    # For `World`, but with poses in the world's frame.

    @abc.abstractmethod
    def add_object(self, name: str, mjcf: str, pose: np.ndarray) -> None: ...

    @abc.abstractmethod
    def place_object(self, name: str, pose: np.ndarray) -> None: ...

    @abc.abstractmethod
    def remove_object(self, name: str) -> None: ...

    @abc.abstractmethod
    def object_pose(self, name: str) -> np.ndarray: ...

    def joint_position(self, name: str) -> float:
        """Of a joint of the scene's own."""
        self._require_simulator(f"the position of {name}")
        model = self.scene.model
        return float(self.situation().qpos[model.jnt_qposadr[self.scene.own_joint(name)]])

    def set_joint(self, name: str, position: float) -> None:
        raise needs_simulator(f"setting {name}")

    def camera(self, name: str, width: int, height: int) -> Frame:
        """`name` is that on ROS."""
        raise needs_simulator("a picture")

    def _require_simulator(self, wish: str) -> None:
        if self.is_real:
            raise needs_simulator(wish)

    @abc.abstractmethod
    def reset(self) -> None: ...

    @abc.abstractmethod
    def close(self) -> None: ...


def needs_simulator(wish: str) -> PandaError:
    return PandaError(f"{wish} needs a simulator, and this is a real arm or its mock")


def move_failure(reason: str) -> ExecutionError:
    if collision := Collision.read(reason):
        message = f"the arm stopped at {reason}. Check what is in the way, or raise collision_force"
        return CollisionError(message, collision.force, collision.position)
    return ExecutionError(
        f"the move ended early: {reason}. Check what is in the way, and plan it again"
    )


def grip_failure(gap: float, reason: str) -> ExecutionError:
    return ExecutionError(f"the gripper gave up at a gap of {gap:.3f} m: {reason}")
