"""`Panda`: moves and grasps that are planned here, and carried out by a `Backend`."""

import atexit
import math
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from panda_control.client.arguments import number, switch
from panda_control.client.backends.backend import Backend
from panda_control.client.hand import Hand
from panda_control.client.moves import SLOWEST, Moves, threshold_of
from panda_control.client.session import ARM, HAND, Session
from panda_control.client.steering import Steering
from panda_control.client.world import World
from panda_control.errors import ExecutionError, NotConnectedError
from panda_core.robot import Robot
from panda_core.scene import Scene

if TYPE_CHECKING:
    from sim_com_node import Simulator

DEFAULT_SPEED = 0.3


class Panda(Moves, Hand, Steering):
    """Connects to the simulated or the real arm on the ROS graph. See also `simulated`.

    Poses are the TCP's, 4x4, in the base's frame; a point x, y, z keeps the hand's orientation.
    A move or a grasp returns when the motion is over; with `wait=False`, at once, with a `Motion`.
    Its `timeout` is in seconds of the wall clock; without one, it may take as long as its motion
    does, and a little more. Moves also take a `speed` and a `collision_force` of their own, and
    in `touch` the names of bodies that are no obstacles. Ctrl-C during a call stops the motion,
    and then acts as usual.

    Args:
        namespace: The ROS namespace of the arm. By default, that of your program.
        speed: The share of the fastest possible move, for moves that name none.
        scene: An MJCF to plan in. By default, the scene that the simulator or the bridge publishes.
        payload_mass: What the hand will carry, in kg, so that moves keep to the torque limits.
        timeout: Seconds for which a node may fail to appear or to answer.
        arm: The arm's name, if the scene has several.
        collision_force: The unexpected force in N that ends a move. By default the arm's own
            parameter, which is 20. Zero is none.
        stepped: If true, a simulator in lock-step stands still except inside this client's calls.
    """

    def __init__(
        self,
        namespace: str = "",
        speed: float = DEFAULT_SPEED,
        scene: str | Path | None = None,
        payload_mass: float = 0.0,
        timeout: float = 20.0,
        arm: str = "",
        collision_force: float | None = None,
        stepped: bool = False,
    ) -> None:
        try:
            from panda_control.client.backends.ros.backend import RosBackend
        except ModuleNotFoundError as error:
            raise NotConnectedError(
                f"{error}. Panda() needs ROS 2: source it, or start Python through `./run ros`. "
                'Without ROS, use Panda.simulated("pick_and_place.xml")'
            ) from None
        own_scene = None if scene is None else Scene(scene)
        patience = number("timeout", timeout, 0, math.inf)
        backend = RosBackend(namespace, patience, arm, switch("stepped", stepped))
        self._attach(backend, speed, payload_mass, collision_force, own_scene)

    @classmethod
    def simulated(
        cls,
        model: str | Path = "",
        *,
        arm: str = "",
        speed: float = DEFAULT_SPEED,
        payload_mass: float = 0.0,
        collision_force: float | None = None,
        viewer: str = "none",
        video: str | Path | None = None,
        record: str | Path | None = None,
        force: bool = False,
        **settings: Any,
    ) -> "Panda":
        """An arm in this process, with no ROS. Time passes only inside its calls.

        Args:
            model: An MJCF file, or the name of a bundled one.
            arm: The arm's name, if the scene has several. `world.arm` gives the others.
            viewer: `window` or `web` shows the arm, and holds it to the wall clock.
            video: A `.mp4` or `.gif` file that is drawn when the arm is closed.
            record: A new folder for a bag, which is written when the arm is closed.
            force: Whether `video` may replace a file that this class did not write.
            settings: Any of `SimulatorSettings`, such as `robot` and `tool`.
        """
        from panda_control.client.backends.local import LocalBackend

        number("speed", speed, SLOWEST, 1)
        backend = LocalBackend.create(model, arm, settings, viewer, video, record, force)
        return cls.with_backend(backend, speed, payload_mass, collision_force)

    @classmethod
    def with_backend(
        cls,
        backend: Backend,
        speed: float = DEFAULT_SPEED,
        payload_mass: float = 0.0,
        collision_force: float | None = None,
    ) -> "Panda":
        arm = cls.__new__(cls)
        arm._attach(backend, speed, payload_mass, collision_force, None)
        return arm

    def _attach(
        self,
        backend: Backend,
        speed: float,
        payload_mass: float,
        collision_force: float | None,
        own_scene: Scene | None,
    ) -> None:
        with ExitStack() as unless_ready:
            unless_ready.enter_context(closing(backend))
            self.speed = number("speed", speed, SLOWEST, 1)
            self.collision_force = threshold_of(collision_force)
            self._begin(Session(backend, payload_mass, own_scene))
            unless_ready.pop_all()
        self._clients = {backend.arm.name: self}
        self._opened: list[Panda] = []
        self.world = World(self._turn, self._client_of, self._after_reset, own_scene is not None)
        if backend.must_be_closed:
            atexit.register(self.close)

    def _client_of(self, name: str) -> "Panda":
        with self._turn() as backend:
            name = backend.scene.arm(name).name
            if name not in self._clients or self._clients[name]._session.is_closed:
                other = Panda.with_backend(
                    backend.of_arm(name), self.speed, 0, self.collision_force
                )
                other._clients, self._clients[name] = self._clients, other
                self._opened.append(other)
            return self._clients[name]

    def __enter__(self) -> "Panda":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def simulator(self) -> "Simulator":
        """That of an arm from `simulated`, with MuJoCo's `model` and `data`."""
        return self._backend.simulator

    @property
    def robot(self) -> Robot:
        """This arm's names on ROS, its limits and its ready pose."""
        return self._backend.arm.robot

    @property
    def q(self) -> np.ndarray:
        """The seven joint angles."""
        with self._turn() as backend:
            return backend.joints().position[:7]

    @property
    def dq(self) -> np.ndarray:
        """The seven joint velocities."""
        with self._turn() as backend:
            return backend.joints().velocity[:7]

    @property
    def time(self) -> float:
        """The seconds on the arm's clock, on which `wait` counts."""
        with self._turn() as backend:
            return backend.time()

    @property
    def is_real(self) -> bool:
        """Whether this is a real arm or its mock."""
        return self._backend.is_real

    @property
    def pose(self) -> np.ndarray:
        """The TCP's pose in the base's frame, (4, 4)."""
        with self._turn() as backend:
            return self._session.planner.tcp_pose(backend.joints().position)

    def enable_torque(self, enabled: bool = True) -> None:
        """On a real arm, let `controller_node` or your own node drive it. Closing disables again.

        A simulator always takes torques, so there this does nothing.
        """
        with self._turn() as backend:
            backend.enable_torque(enabled)

    def recover(self) -> None:
        """On a real arm, end a fault, such as the reflex after a collision. Torque is then off."""
        with self._turn() as backend:
            backend.recover()

    def wait(self, seconds: float) -> None:
        """Let time pass on the arm's clock."""
        seconds = number("seconds", seconds, 0, math.inf)
        with self._turn() as backend, self._session.interruptible():
            if backend.wait_until(backend.interrupted.is_set, seconds):
                raise ExecutionError("the wait was stopped")

    def stop(self) -> None:
        """Stop this client's motions, its target, and the call that another thread is in."""
        self._backend.interrupted.set()
        with self._session.busy:
            if not self._session.is_closed:
                self._session.cancel(ARM, HAND)
                self._backend.withdraw_target()

    def close(self) -> None:
        """Stop this client's motion, and write its video and bag. What is held stays held."""
        self.stop()
        for other in self._opened:
            other.close()
        with self._session.busy:
            if not self._session.is_closed:
                self._session.is_closed = True
                atexit.unregister(self.close)
                self._backend.close()

    def _after_reset(self) -> None:
        """The hand is empty again, and what this client has declared or measured is void."""
        self._session.cancel(ARM, HAND)
        self._backend.withdraw_target()
        self._holds = False
        if self._declared_mass:
            self.set_payload(0)
        elif self._has_tared:
            self.tare()
