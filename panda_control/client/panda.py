"""`Panda`: moves and grasps that are planned here, and carried out by a `Backend`."""

import atexit
import math
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from panda_control.client.arguments import number, numbers, switch
from panda_control.client.backend import Backend, Goal, Target, move_failure
from panda_control.client.motion import Judge, Motion
from panda_control.client.plan import Plan
from panda_control.client.session import ARM, HAND, Session
from panda_control.client.world import World
from panda_control.errors import CollisionError, ExecutionError, GraspError, NotConnectedError
from panda_control.laws.force import require_stiffness
from panda_control.laws.gripper import NO_HAND
from panda_control.motion.planner import Planner, as_waypoints
from panda_control.settings import ContactSettings, ControllerSettings
from panda_control.trajectory import Trajectory
from panda_core.dynamics import Dynamics
from panda_core.errors import ParameterError
from panda_core.robot import FINGER_FORCE, FINGER_TRAVEL, Robot
from panda_core.scene import Scene

if TYPE_CHECKING:
    from sim_com_node import Simulator

DEFAULT_SPEED = 0.3
_SLOWEST = 0.01
_EMPTY_HAND = 0.001  # Metres of gap.
_WIDTH_TOLERANCE = 0.005
_GRAVITY = 9.81
_FARTHEST_TARGET = 20.0
_AFTER_VELOCITY = 0.02  # Seconds, in which a velocity that was only just sent shows.


class Panda:
    """Connects to the simulated or the real arm on the ROS graph. See also `simulated`.

    Poses are the TCP's, 4x4, in the base's frame; a point x, y, z keeps the hand's orientation.
    A move or a grasp returns when the motion is over; with `wait=False`, at once, with a `Motion`.
    Its `timeout` is in seconds of the wall clock; without one, it may take as long as its motion
    does, and a little more. Moves also take a `speed` and a `collision_force` of their own, and
    in `touch` the names of bodies that are no obstacles. Ctrl-C during a call stops the motion,
    and then acts as usual.

    Args:
        namespace: The arm's. By default the program's own, from `--ros-args`.
        speed: The share of the fastest possible move, for moves that name none.
        scene: An MJCF to plan in. By default, the scene that the simulator or the bridge publishes.
        payload_mass: What the hand will carry, in kg, so that moves keep to the torque limits.
        timeout: Seconds for which a node may fail to appear or to answer.
        arm: The arm's name, if the scene has several.
        collision_force: The unexpected force in N that ends a move. By default the arm's own
            parameter, which is 20. Zero is none.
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
    ) -> None:
        try:
            from panda_control.client.ros.backend import RosBackend
        except ModuleNotFoundError as error:
            raise NotConnectedError(
                f"{error}. Panda() needs ROS 2: source it, or start Python through `./run ros`. "
                'Without ROS, use Panda.simulated("pick_and_place.xml")'
            ) from None
        own_scene = None if scene is None else Scene(scene)
        backend = RosBackend(namespace, number("timeout", timeout, 0, math.inf), arm)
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
        from panda_control.client.local import LocalBackend

        number("speed", speed, _SLOWEST, 1)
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
            self.speed = number("speed", speed, _SLOWEST, 1)
            self.collision_force = _threshold(collision_force)
            self._session = Session(backend, payload_mass, own_scene)
            unless_ready.pop_all()
        self._backend, self._turn = backend, self._session.turn
        self._declared_mass = 0.0
        self._holds = self._is_jogging = self._has_tared = False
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
    def pose(self) -> np.ndarray:
        """The TCP's pose in the base's frame, (4, 4)."""
        with self._turn() as backend:
            return self._session.planner.tcp_pose(backend.joints().position)

    @property
    def width(self) -> float:
        """The gap between the fingers, in metres."""
        with self._turn() as backend:
            self._require_hand()
            return max(float(backend.joints().position[7:].sum()), 0.0)

    @property
    def wrench(self) -> np.ndarray:
        """What the world does to the arm, (6,): force and moment at the TCP, in the base's axes."""
        with self._turn() as backend:
            return backend.wrench()

    def tare(self) -> None:
        """Take the present wrench for zero, until the next tare or payload."""
        with self._turn() as backend:
            backend.tare()
            self._has_tared = True

    def set_payload(self, mass: float, center: ArrayLike | None = None) -> None:
        """Declare what the tool carries, in kg. `center` is in the flange's frame, or the TCP."""
        with self._turn() as backend:
            if center is None:
                center = Dynamics(backend.scene, arm=backend.arm.name).tcp_in_flange[:3, 3]
            self.set_gains(payload_mass=mass, payload_center=center)

    def move_to_joints(
        self,
        q: ArrayLike,
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        return self._move(
            lambda planner, start: planner.to_joints(start, q, touch),
            speed,
            collision_force,
            wait,
            timeout,
        )

    def move_to_pose(
        self,
        pose: ArrayLike,
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """On a straight line in joint space if that is clear, and otherwise around."""
        return self._move(
            lambda planner, start: planner.to_pose(start, pose, touch),
            speed,
            collision_force,
            wait,
            timeout,
        )

    def move_linear(
        self,
        pose: ArrayLike,
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """With the TCP on a straight line."""
        return self._move(
            lambda planner, start: planner.line(start, pose, touch),
            speed,
            collision_force,
            wait,
            timeout,
        )

    def move_arc(
        self,
        via: ArrayLike,
        pose: ArrayLike,
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """With the TCP on a circle through the point `via`."""
        return self._move(
            lambda planner, start: planner.arc(start, via, pose, touch),
            speed,
            collision_force,
            wait,
            timeout,
        )

    def move_through(
        self,
        waypoints: Sequence[ArrayLike],
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """Past poses, points or joint angles, each within 1 cm and without stopping."""
        goals = as_waypoints(waypoints)
        return self._move(
            lambda planner, start: planner.through(start, goals, touch),
            speed,
            collision_force,
            wait,
            timeout,
        )

    def plan(
        self,
        goal: ArrayLike | Sequence[ArrayLike],
        *,
        speed: float | None = None,
        touch: Collection[str] = (),
    ) -> Plan:
        """Work out the move to a pose, a point or joint angles, or through a list of those.

        Nothing moves. RViz shows the way of the TCP, and `execute` carries it out.
        """
        speed, session = self._speed(speed), self._session
        with self._turn() as backend:
            session.finish(ARM)
            fastest = session.planner.through(session.departure(), as_waypoints(goal), touch)
            backend.show((plan := Plan(session.planner, fastest, speed, touch)).poses[:, :3, 3])
            return plan

    def execute(
        self,
        plan: Plan,
        *,
        collision_force: float | None = None,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """It raises PlanningError if the arm has moved since, or if something is in the way now."""
        if not isinstance(plan, Plan):
            raise ParameterError(f"execute takes what `plan` has returned, not {plan!r:.80}")
        return self._move(plan.trajectory, 1, collision_force, wait, timeout)

    def move_until_contact(
        self,
        displacement: ArrayLike,
        force: float = 5.0,
        *,
        velocity: float = 0.02,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Any:
        """Feel along a line, at `velocity` in m/s, and return whether it met `force` newtons.

        The arm then rests where the touch began. The line may lead into the scene's obstacles.
        """
        force, velocity = number("force", force, 1, 40), number("velocity", velocity, 1e-3, 0.1)

        def touched(result: Callable[[], None]) -> bool:
            try:
                result()
            except CollisionError as collision:
                if collision.needs_recovery:
                    raise
                return True
            return False

        def plan(planner: Planner, start: np.ndarray) -> Trajectory:
            return planner.probe(start, displacement, velocity)

        return self._follow(plan, lambda: force, touched, wait, timeout)

    def grasp(
        self,
        force: float = 40.0,
        width: float | None = None,
        *,
        allow_empty: bool = False,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Any:
        """Close with `force` newtons on each finger, keep holding, and return the gap.

        Raises GraspError if the gap is not within 5 mm of `width`, or if nothing is held and
        `allow_empty` is not set.
        """
        force, allow_empty = (
            number("force", force, 1, FINGER_FORCE),
            switch("allow_empty", allow_empty),
        )
        if width is not None:
            number("width", width, 0, 2 * FINGER_TRAVEL)

        def checked_gap(result: Callable[[], float]) -> float:
            self._holds = (gap := max(result(), 0.0)) >= _EMPTY_HAND
            self._session.note_grip(self._holds)
            if not (self._holds or allow_empty):
                raise GraspError(
                    "the fingers closed on nothing; check the pose, or give allow_empty=True"
                )
            if self._holds and width is not None and abs(gap - width) > _WIDTH_TOLERANCE:
                raise GraspError(
                    f"the fingers hold something {gap:.3f} m wide, not {width:g} m; "
                    "open them, and check the pose"
                )
            return gap

        def prepare() -> Callable[[], Goal]:
            self._require_hand()
            return partial(self._backend.grip, 0.0, force)

        return self._session.run(HAND, prepare, checked_gap, wait, timeout)

    def open(
        self, width: float = 2 * FINGER_TRAVEL, *, wait: bool = True, timeout: float | None = None
    ) -> Motion | None:
        """Widen the gap to `width`. The real hand can narrow it only by grasping."""
        width = number("width", width, 0, 2 * FINGER_TRAVEL)

        def prepare() -> Callable[[], Goal]:
            if width < (gap := self.width) - _EMPTY_HAND:
                raise ParameterError(
                    f"the gap is {gap:.3f} m already; to close the hand, use grasp"
                )
            return partial(self._backend.grip, max(width, min(gap, 2 * FINGER_TRAVEL)) / 2, 0.0)

        def let_go(result: Callable[[], float]) -> None:
            result()
            self._holds = False
            self._session.note_grip(False)

        return self._session.run(HAND, prepare, let_go, wait, timeout)

    def set_target(
        self, pose: ArrayLike, stiffness: ArrayLike | None = None, wrench: ArrayLike | None = None
    ) -> None:
        """Pull the TCP towards a pose by Cartesian impedance, and return at once.

        `stiffness` has a value for each axis of the base, and the arm exerts `wrench` besides.
        Both are (6,), and last until the next call. The way is not checked for collisions.
        """
        if stiffness is not None:
            require_stiffness(stiffness := numbers("stiffness", stiffness, 6))
        if wrench is not None:
            wrench = numbers("wrench", wrench, 6)
        with self._turn() as backend:
            pose = self._session.planner.pose(backend.joints().position, pose)
            if (distance := math.hypot(*pose[:3, 3])) > _FARTHEST_TARGET:
                raise ParameterError(f"the target is {distance:.3g} m away; poses are in metres")
            self._session.cancel(ARM)
            backend.set_target(Target(pose, stiffness, wrench))
            self._is_jogging = False

    def set_twist(self, twist: ArrayLike) -> None:
        """Move the TCP with a linear and an angular velocity, (6,). It lapses unless repeated."""
        self._jog(numbers("twist", twist, 6, 100))

    def set_joint_velocity(self, dq: ArrayLike) -> None:
        """In rad/s, (7,). It lapses unless repeated."""
        self._jog(numbers("dq", dq, 7, 100))

    def set_mode(self, mode: str) -> None:
        """`tracking`, `joint_impedance`, `floating` or `released`."""
        self.set_gains(mode=mode)

    def set_gains(self, **gains: float | str | Sequence[float] | ArrayLike) -> None:
        """Change live parameters of the controller. If one is wrong, none changes."""
        rules = {name: rule for name, rule in ControllerSettings.rules().items() if rule.live}
        if unknown := gains.keys() - rules.keys():
            raise ParameterError(f"there is no {min(unknown)}; choose from {', '.join(rules)}")
        values = {name: rules[name].checked(name, value) for name, value in gains.items()}
        shared = {name: values.pop(name) for name in ContactSettings.rules() if name in values}
        with self._turn() as backend:
            if shared:
                self._session.finish(ARM)
                backend.set_contact_settings(shared)
            if "payload_mass" in shared:
                self._declared_mass = shared["payload_mass"]
                self._session.plan_for(self._declared_mass)
            if values:
                backend.set_gains(values)
            if "mode" in values:
                backend.withdraw_target()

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

    def _move(
        self,
        plan: Callable[[Planner, np.ndarray], Trajectory],
        speed: float | None,
        collision_force: float | None,
        wait: bool,
        timeout: float | None,
    ) -> Motion | None:
        speed = self._speed(speed)
        force = _threshold(self.collision_force if collision_force is None else collision_force)
        return self._follow(
            lambda planner, start: plan(planner, start).stretched(1 / speed),
            partial(self._with_allowance, force),
            lambda result: result(),
            wait,
            timeout,
        )

    def _speed(self, speed: float | None) -> float:
        return number("speed", self.speed if speed is None else speed, _SLOWEST, 1)

    def _after_reset(self) -> None:
        """The hand is empty again, and what this client has declared or measured is void."""
        self._session.cancel(ARM, HAND)
        self._backend.withdraw_target()
        self._holds = False
        if self._declared_mass:
            self.set_payload(0)
        elif self._has_tared:
            self.tare()

    def _with_allowance(self, force: float | None) -> float | None:
        """`payload_mass` tells only this client of a load, whose weight must not count."""
        unknown = self._session.payload_mass - self._declared_mass
        if not (self._holds and unknown > 0):
            return force
        return (force or ContactSettings().collision_force) + _GRAVITY * unknown

    def _follow(
        self,
        plan: Callable[[Planner, np.ndarray], Trajectory],
        threshold: Callable[[], float | None],
        judge: Judge,
        wait: bool,
        timeout: float | None,
    ) -> Any:
        session, backend = self._session, self._backend

        def prepare() -> Callable[[], Goal]:
            if self._is_jogging:
                self._is_jogging = False
                backend.withdraw_target()
                backend.wait_until(lambda: False, _AFTER_VELOCITY)
            trajectory = plan(session.planner, session.departure())
            return partial(backend.follow, trajectory, threshold())

        return session.run(ARM, prepare, judge, wait, timeout)

    def _jog(self, values: np.ndarray) -> None:
        with self._turn() as backend:
            self._session.cancel(ARM)
            collision, self._is_jogging = backend.jog(values), True
        if collision:
            raise move_failure(str(collision))

    def _require_hand(self) -> None:
        if not self._backend.arm.has_hand:
            raise ExecutionError(f"{NO_HAND}; choose the tool `hand`")


def _threshold(force: float | None) -> float | None:
    """Zero, as for the parameter of that name, and infinity both stand for none."""
    if force is None or force == math.inf:
        return force
    return number("collision_force", force, 0, 1000) or math.inf
