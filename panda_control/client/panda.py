"""`Panda`: moves and grasps that are planned here, and carried out by a `Backend`."""

import atexit
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from panda_control.client.backend import Backend, CutShort, Joints
from panda_control.client.world import World
from panda_control.errors import ExecutionError, GraspError, NotConnectedError, PandaTimeoutError
from panda_control.execution import SETTLING_TIME
from panda_control.laws.gripper import NO_HAND
from panda_control.motion.planner import Planner
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory
from panda_core.dynamics import Dynamics
from panda_core.errors import ModelError, ParameterError
from panda_core.parameters import Rule
from panda_core.robot import FINGER_FORCE, FINGER_TRAVEL, Robot
from panda_core.scene import Scene

if TYPE_CHECKING:
    from sim_com_node import Simulator

DEFAULT_SPEED = 0.3
_SLOWEST = 0.01
_AT_REST = 0.02  # Rad/s.
_EMPTY_HAND = 0.001  # Metres of gap.
_WIDTH_TOLERANCE = 0.005


class Panda:
    """Connects to the simulated or the real arm on the ROS graph. See also `simulated`.

    Poses are the TCP's, 4x4, in the base's frame; a point x, y, z keeps the hand's orientation.
    A move or a grasp returns when the motion is over. Its `timeout` is in seconds of the wall
    clock; without one, it may take as long as its motion does, and a little more. Ctrl-C during a
    call stops the motion, and then acts as usual.

    Args:
        namespace: The arm's. By default the program's own, from `--ros-args`.
        speed: The share of the fastest possible move, for moves that name none.
        scene: An MJCF to plan in. By default, the scene that the simulator or the bridge publishes.
        payload_mass: What the hand will carry, in kg, so that moves keep to the torque limits.
        timeout: Seconds for which a node may fail to appear or to answer.
        arm: The arm's name, if the scene has several.
    """

    def __init__(
        self,
        namespace: str = "",
        speed: float = DEFAULT_SPEED,
        scene: str | Path | None = None,
        payload_mass: float = 0.0,
        timeout: float = 20.0,
        arm: str = "",
    ) -> None:
        try:
            from panda_control.client.ros.backend import RosBackend
        except ModuleNotFoundError as error:
            raise NotConnectedError(
                f"{error}. Panda() needs ROS 2: source it, or start Python through `./run ros`. "
                'Without ROS, use Panda.simulated("pick_and_place.xml")'
            ) from None
        own_scene = None if scene is None else Scene(scene)
        backend = RosBackend(namespace, _checked("timeout", timeout, 0, math.inf), arm)
        self._attach(backend, speed, payload_mass, own_scene)

    @classmethod
    def simulated(
        cls,
        model: str | Path = "",
        *,
        arm: str = "",
        speed: float = DEFAULT_SPEED,
        payload_mass: float = 0.0,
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
        from panda_control.client.local import LocalBackend

        _checked("speed", speed, _SLOWEST, 1)
        backend = LocalBackend.create(model, arm, settings, viewer, video, record, force)
        return cls.with_backend(backend, speed, payload_mass)

    @classmethod
    def with_backend(
        cls, backend: Backend, speed: float = DEFAULT_SPEED, payload_mass: float = 0.0
    ) -> "Panda":
        arm = cls.__new__(cls)
        arm._attach(backend, speed, payload_mass, None)
        return arm

    def _attach(
        self, backend: Backend, speed: float, payload_mass: float, own_scene: Scene | None
    ) -> None:
        with ExitStack() as unless_ready:
            unless_ready.enter_context(closing(backend))
            self.speed = _checked("speed", speed, _SLOWEST, 1)
            self._backend, self._payload_mass, self._own_scene = backend, payload_mass, own_scene
            self._plan_in(backend.scene)
            unless_ready.pop_all()
        self._busy, self._closed = threading.RLock(), False
        self._clients = {backend.arm.name: self}
        self._opened: list[Panda] = []
        self.world = World(self._turn, self._client_of, own_scene is not None)
        if backend.must_be_closed:
            atexit.register(self.close)

    def _plan_in(self, scene: Scene) -> None:
        name = self._backend.arm.name
        if own := self._own_scene:
            own_name = name if own.namespaces else ""
            _require_same_arm(Dynamics(own, arm=own_name), Dynamics(scene, arm=name))
            name = own_name
        self._planner, self._scene = Planner(own or scene, self._payload_mass, name), scene

    def _client_of(self, name: str) -> "Panda":
        with self._turn() as backend:
            name = backend.scene.arm(name).name
            if name not in self._clients or self._clients[name]._closed:
                other = Panda.with_backend(backend.of_arm(name), self.speed)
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
    def pose(self) -> np.ndarray:
        """The TCP's pose in the base's frame, (4, 4)."""
        with self._turn() as backend:
            return self._planner.tcp_pose(backend.joints().position)

    @property
    def width(self) -> float:
        """The gap between the fingers, in metres."""
        with self._turn() as backend:
            self._require_hand()
            return float(backend.joints().position[7:].sum())

    def move_to_joints(
        self, q: ArrayLike, *, speed: float | None = None, timeout: float | None = None
    ) -> None:
        self._move(lambda start: self._planner.to_joints(start, q), speed, timeout)

    def move_to_pose(
        self, pose: ArrayLike, *, speed: float | None = None, timeout: float | None = None
    ) -> None:
        """Along a straight line in joint space."""
        self._move(lambda start: self._planner.to_pose(start, pose), speed, timeout)

    def move_linear(
        self, pose: ArrayLike, *, speed: float | None = None, timeout: float | None = None
    ) -> None:
        """With the TCP on a straight line."""
        self._move(lambda start: self._planner.line(start, pose), speed, timeout)

    def move_arc(
        self,
        via: ArrayLike,
        pose: ArrayLike,
        *,
        speed: float | None = None,
        timeout: float | None = None,
    ) -> None:
        """With the TCP on a circle through the point `via`."""
        self._move(lambda start: self._planner.arc(start, via, pose), speed, timeout)

    def grasp(
        self, force: float = 40.0, width: float | None = None, *, timeout: float | None = None
    ) -> float:
        """Close with `force` newtons on each finger, keep holding, and return the gap.

        Raises GraspError if nothing is held, or if the gap is not within 5 mm of `width`.
        """
        if width is not None:
            _checked("width", width, 0, 2 * FINGER_TRAVEL)
        gap = self._grip(0.0, _checked("force", force, 1, FINGER_FORCE), timeout)
        if gap < _EMPTY_HAND:
            raise GraspError("the fingers closed on nothing; open them, and check the pose")
        if width is not None and abs(gap - width) > _WIDTH_TOLERANCE:
            raise GraspError(
                f"the fingers hold something {gap:.3f} m wide, not {width:g} m; "
                "open them, and check the pose"
            )
        return gap

    def open(self, width: float = 2 * FINGER_TRAVEL, *, timeout: float | None = None) -> None:
        """Widen the gap to `width`. The real hand can narrow it only by grasping."""
        width, gap = _checked("width", width, 0, 2 * FINGER_TRAVEL), self.width
        if width < gap - _EMPTY_HAND:
            raise ParameterError(f"the gap is {gap:.3f} m already; to close the hand, use grasp")
        self._grip(max(width, min(gap, 2 * FINGER_TRAVEL)) / 2, 0.0, timeout)

    def set_target(self, pose: ArrayLike) -> None:
        """Pull the TCP towards a pose by Cartesian impedance, and return at once.

        The way there is not checked for collisions.
        """
        with self._turn() as backend:
            backend.set_target(self._planner.pose(backend.joints().position, pose))

    def set_mode(self, mode: str) -> None:
        """`tracking`, `joint_impedance`, `floating` or `released`."""
        self.set_gains(mode=mode)

    def set_gains(self, **gains: float | str | Sequence[float]) -> None:
        """Change live parameters of the controller, all or none."""
        rules = {name: rule for name, rule in ControllerSettings.rules().items() if rule.live}
        if unknown := gains.keys() - rules.keys():
            raise ParameterError(f"there is no {min(unknown)}; choose from {', '.join(rules)}")
        values = {name: rules[name].checked(name, value) for name, value in gains.items()}
        with self._turn() as backend:
            backend.set_gains(values)
            if "mode" in gains:
                backend.withdraw_target()

    def enable_torque(self, enabled: bool = True) -> None:
        """On a real arm, let `controller_node` or your own node drive it. Closing disables again.

        A simulator always takes torques, so there this does nothing.
        """
        with self._turn() as backend:
            backend.enable_torque(enabled)

    def wait(self, seconds: float) -> None:
        """Let time pass on the arm's clock."""
        seconds = _checked("seconds", seconds, 0, math.inf)
        with self._turn() as backend, backend.interruptible():
            if backend.wait_until(backend.interrupted.is_set, seconds):
                raise ExecutionError("the wait was stopped")

    def stop(self) -> None:
        """Stop the call that another thread is in, or the way to a target. From any thread."""
        self._backend.interrupted.set()
        with self._busy:
            if not self._closed:
                self._backend.withdraw_target()

    def close(self) -> None:
        """Stop this client's motion, and write its video and bag. What is held stays held."""
        self.stop()
        for other in self._opened:
            other.close()
        with self._busy:
            if not self._closed:
                self._closed = True
                atexit.unregister(self.close)
                self._backend.close()

    @contextmanager
    def _turn(self) -> Iterator[Backend]:
        """One call at a time."""
        with self._busy:
            if self._closed:
                raise NotConnectedError("this Panda is closed; make a new one")
            self._backend.interrupted.clear()
            self._backend.catch_up()
            if self._backend.scene is not self._scene:
                self._plan_in(self._backend.scene)
            yield self._backend

    def _move(
        self, plan: Callable[[np.ndarray], Trajectory], speed: float | None, timeout: float | None
    ) -> None:
        speed = _checked("speed", self.speed if speed is None else speed, _SLOWEST, 1)
        with self._turn() as backend:
            trajectory = plan(self._resting_positions()).stretched(1 / speed)
            with backend.interruptible():
                backend.follow(trajectory, self._cut_short(timeout))

    def _grip(self, position: float, force: float, timeout: float | None) -> float:
        with self._turn() as backend, backend.interruptible():
            self._require_hand()
            return backend.grip(position, force, self._cut_short(timeout))

    def _require_hand(self) -> None:
        if not self._backend.arm.has_hand:
            raise ExecutionError(f"{NO_HAND}; choose the tool `hand`")

    def _resting_positions(self) -> np.ndarray:
        """Two states, since in one an arm may only be turning round."""
        recent: deque[Joints] = deque(maxlen=2)

        def at_rest() -> bool:
            recent.append(self._backend.joints())
            return len(recent) > 1 and all(abs(j.velocity[:7]).max() < _AT_REST for j in recent)

        if not self._backend.wait_until(at_rest, SETTLING_TIME):
            raise ExecutionError("the arm is still moving; wait for it, or stop what moves it")
        return recent[-1].position

    def _cut_short(self, timeout: float | None) -> CutShort:
        seconds = math.inf if timeout is None else _checked("timeout", timeout, 0, math.inf)
        deadline, is_interrupted = time.monotonic() + seconds, self._backend.interrupted.is_set

        def cut_short() -> None:
            if is_interrupted():
                raise ExecutionError("the motion was stopped")
            if time.monotonic() > deadline:
                raise PandaTimeoutError(f"the motion was stopped after {seconds:g} s; allow longer")

        return cut_short


def _require_same_arm(planned: Dynamics, running: Dynamics) -> None:
    ours, theirs = ((each.robot.name, each.arm.has_hand) for each in (planned, running))
    if ours != theirs or not np.allclose(planned.tcp_in_flange, running.tcp_in_flange, atol=1e-5):
        raise ModelError(
            "`scene` has another robot, tool or TCP than the arm that runs; leave it out, and "
            "add obstacles through world.add"
        )


def _checked(name: str, value: object, low: float, high: float) -> float:
    """`value` as a number, or a ParameterError."""
    return Rule(0.0, "", (low, high), (), live=False).checked(name, value)
