"""`Panda`: commands that are planned here, and carried out by a `Backend`."""

import math
import weakref
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from panda_control.client import arguments
from panda_control.client.activity import ARM, HAND, Activity, require_accepted
from panda_control.client.arguments import MOVE_OPTIONS, MoveOptions, checked, number
from panda_control.client.backends.backend import Backend, Joints
from panda_control.client.backends.direct.settings import DirectSettings
from panda_control.client.control_law import ControlLaw, Law, calling
from panda_control.client.log import Log
from panda_control.client.motion import ControlMotion, Motion
from panda_control.client.moves import Moves
from panda_control.client.plan import Plan
from panda_control.client.planning import Planning
from panda_control.client.requests import Arc, Line, Planned, Probe, Request, Through, Timed
from panda_control.client.session import LAST_WORDS, NOT_IN_A_LAW, Call, Session
from panda_control.client.state import ArmModel, ArmState
from panda_control.client.together import Member
from panda_control.client.traffic import Traffic
from panda_control.client.world import World
from panda_control.commands import (
    SETTLING_TIME,
    Grip,
    HybridTarget,
    JointTarget,
    Reset,
    Stop,
    Target,
    Torques,
    Velocity,
)
from panda_control.controller.grip_control import NO_GRIPPER
from panda_control.errors import (
    ExecutionError,
    GraspError,
    NotConnectedError,
    require_success,
)
from panda_control.outcomes import Code, Outcome
from panda_control.safety.limits import SafetyLimits
from panda_control.samples import Sample
from panda_control.settings import ContactSettings
from panda_core.errors import PandaError, ParameterError
from panda_core.gripper import GRASP_FORCE, Gripper
from panda_core.robot import Robot
from panda_core.scene import Scene
from panda_core.spatial import brief
from sim_com_node.settings import NodeSettings, SimulatorSettings

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from sim_com_node import Simulator

DEFAULT_SPEED = 0.3
_GRIP_TIME = 10.0  # Seconds of the arm's clock that the hand may take.
_WIDTH_TOLERANCE, _PLAY = 0.005, 0.002  # Metres of gap.
_FARTHEST_TARGET = 20.0  # Metres.
_SETTINGS = SimulatorSettings.rules() | SafetyLimits.rules()


class Panda:
    """A client of the simulated or real arm on the ROS graph. See also `simulated` and `connect`.

    Poses are the TCP's, 4x4, in the base's frame; a point x, y, z keeps the hand's orientation.
    A move or a grasp returns when the motion is over; with `wait=False`, at once, with a `Motion`.
    Its `timeout` is in seconds of the wall clock, planning included; without one, it may take as
    long as its motion does, and a little more. A move's `options` are those two, a `speed` and a
    `collision_force` of its own, in `touch` the names of bodies that are no obstacles, and in
    `max_tilt` the radians by which the hand may tilt against gravity. With `replace=True`, a move
    takes over from this client's running one without stopping, and that one's call raises
    ReplacedError. Ctrl-C during a call stops the arm, and then acts as usual.

    In a takeover, a goal that is a point gets the orientation in which the old move would have
    ended, and `max_tilt` keeps counting from the start of the first move. A control law and
    `world.move_together` cannot be replaced, so the move waits for them.

    The speed is from 0.01 to 1. A `scene` of your own must have the same robot and TCP, and `world`
    then refuses changes. Only this client knows of its `payload_mass`, which also raises its
    collision threshold by that weight while the hand holds something.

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

    @checked(speed=arguments.SPEED, timeout=number(0, math.inf))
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
            from panda_control.client.backends.ros.backend import connect
        except ModuleNotFoundError as error:
            raise NotConnectedError(
                f"{error}. Panda() needs ROS 2: source it, or start Python through `./run ros`. "
                'Without ROS, use Panda.simulated("pick_and_place.xml") or Panda.connect(address)'
            ) from None
        own_scene = None if scene is None else Scene(scene)
        backend = connect(namespace, timeout, arm, stepped)
        self._attach(backend, speed, payload_mass, collision_force, own_scene)

    @classmethod
    @checked(
        {name: rule.checked for name, rule in _SETTINGS.items() if name != "model"},
        speed=arguments.SPEED,
        viewer=NodeSettings.rules()["viewer"].checked,
        force=arguments.SWITCH,
    )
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
        """Simulate an arm in this process, without ROS.

        Time passes only inside the arm's calls. A video has 640 by 480 pixels and 25 frames a
        second, and on Linux with no display it needs `libosmesa6`.

        Args:
            model: An MJCF file, or the name of a bundled one.
            arm: The arm's name, if the scene has several. `world.arm` gives the others.
            viewer: `window` or `web` shows the arm, and holds it to the wall clock.
            video: A `.mp4` or `.gif` file that is drawn when the arm is closed.
            record: A new folder for a bag, which is written as the run goes.
            force: Whether `video` may replace a file that this class did not write.
            settings: Any of `SimulatorSettings`, such as `robot` and `tool`; and for `control`,
                the bridge's `torque_limit`, `torque_rate_limit`, `velocity_share`, `box_lower`
                and `box_upper`.
        """
        from panda_control.client.backends.local import LocalBackend

        backend = LocalBackend.create(model, arm, settings, viewer, video, record, force)
        return cls.with_backend(backend, speed, payload_mass, collision_force)

    @classmethod
    @checked(
        {name: rule.checked for name, rule in DirectSettings.rules().items()},
        address=arguments.address,
        tool=_SETTINGS["tool"].checked,
        speed=arguments.SPEED,
        timeout=number(0.1, 3600),
        realtime=arguments.SWITCH,
    )
    def connect(
        cls,
        address: str,
        model: str | Path = "",
        *,
        tool: str | Path = "",
        arm: str = "",
        speed: float = DEFAULT_SPEED,
        payload_mass: float = 0.0,
        collision_force: float | None = None,
        timeout: float = 20.0,
        realtime: bool = True,
        **settings: Any,
    ) -> "Panda":
        """Connect to a real FR3 without ROS. Connecting moves nothing.

        Args:
            address: The robot's, such as `172.16.0.2`.
            model: An MJCF file of your cell, or the name of a bundled one. Its arm becomes an FR3.
            tool: What is on the flange, if the model does not have it.
            arm: The arm's name, if the scene has several.
            timeout: Seconds for which the robot may fail to answer.
            realtime: If false, it also runs without a real-time kernel, at the risk of reflexes.
            settings: The bridge's `torque_limit`, `torque_rate_limit`, `velocity_share`,
                `box_lower`, `box_upper`, `command_timeout`, `reflex_torques`, `reflex_wrench`
                and `joints`.
        """
        from panda_control.client.backends.direct.backend import DirectBackend

        backend = DirectBackend.create(address, model, tool, arm, settings, timeout, realtime)
        return cls.with_backend(backend, speed, payload_mass, collision_force)

    @classmethod
    def with_backend(
        cls,
        backend: Backend,
        speed: float = DEFAULT_SPEED,
        payload_mass: float = 0.0,
        collision_force: float | None = None,
        parent: Session | None = None,
    ) -> "Panda":
        arm = cls.__new__(cls)
        arm._attach(backend, speed, payload_mass, collision_force, None, parent)
        return arm

    def __enter__(self) -> "Panda":
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self.close()
        if not kind and (law := self._activity.last_law):
            law.raise_the_laws_error()

    def __repr__(self) -> str:
        """It asks nothing of the arm, so it never waits."""
        backend = self._backend
        name = f" {backend.world.arm_name!r}" if backend.world.scene.namespaces else ""
        where = "closed" if self._session.is_closed else backend.place
        if not self._session.is_closed and (sample := backend.last_sample()):
            tcp = self._arm_model().fk(sample.position[:7])[:3, 3]
            where += f"; at {sample.time:.3f} s the TCP is at {brief(tcp)} m"
        return f"<Panda{name}: {self.robot.name}, {where}>"

    @property
    def world(self) -> "World[Panda]":
        """The objects, the cameras and the other arms around this arm."""
        return World(
            self._session, self._client_of, self._after_reset, self._planning, self._member
        )

    @property
    def simulator(self) -> "Simulator":
        """The `Simulator` behind an arm from `simulated`."""
        return self._backend.simulator

    @property
    def robot(self) -> Robot:
        """This arm's names on ROS, its limits and its ready pose."""
        return self._backend.world.arm.robot

    @property
    def gripper(self) -> Gripper | None:
        """This arm's `Gripper`, with its `widest` gap and its largest `force`, or None."""
        return self._backend.world.arm.gripper

    @property
    def is_real(self) -> bool:
        """Whether this is a real arm or its mock."""
        return self._backend.is_real

    @property
    def q(self) -> np.ndarray:
        """The seven joint angles."""
        return self._joints().position[:7]

    @property
    def dq(self) -> np.ndarray:
        """The seven joint velocities."""
        return self._joints().velocity[:7]

    @property
    def time(self) -> float:
        """The seconds on the arm's clock."""
        return self._joints().time

    @property
    def pose(self) -> np.ndarray:
        """The TCP's pose in the base's frame, (4, 4)."""
        q = self.q
        return self._arm_model().fk(q)

    @property
    def width(self) -> float:
        """The gap between the fingertips, in metres."""
        return max(float(self._require_gripper().gap(self._joints().position[7:])), 0.0)

    @property
    def wrench(self) -> np.ndarray:
        """The estimated external force and moment at the TCP, (6,), in the base's axes.

        The estimate is averaged over 5 ms, and then low-passed with a time constant of 10 ms.
        """
        with self._session.turn(suits_a_law=True):
            return self.state.wrench if calling.law else self._backend.wrench()

    @property
    def state(self) -> ArmState:
        """The present `ArmState`, as a control law gets it."""
        with self._session.turn(suits_a_law=True) as call:
            return ArmState(self._sample(call), self._arm_model())

    def log(self) -> Log:
        """Start a `Log` of each state.

        Use it as `with arm.log() as log:`. After `arm.move_to_joints(log.q[0])`,
        `arm.follow(log.time, log.q)` plays the log back.
        """
        with self._session.turn() as call:
            self._sample(call)
            return Log(self._backend, self._arm_model())

    @checked(q=arguments.postures)
    def fk(self, q: ArrayLike) -> np.ndarray:
        """The TCP's pose for seven angles, (4, 4), or for rows of them, (n, 4, 4)."""
        return self._arm_model().fk(np.asarray(q))

    @checked(near=arguments.optional(arguments.CHECKS["q"]))
    def ik(self, pose: ArrayLike, near: ArrayLike | None = None) -> np.ndarray:
        """Return seven angles for a pose, close to `near` or to the present angles.

        They are within the joints' limits, but are not checked for collisions. A pose that is out
        of reach raises PlanningError.
        """
        start = self.q if near is None else np.asarray(near)
        return self._arm_model().ik(np.asarray(pose), start)

    @checked()
    def control(
        self,
        law: Law,
        duration: float | None = None,
        *,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """Call `law(state)` for each state, and send its seven torques on top of gravity.

        It starts from rest, and ends when the law returns None, or after `duration` seconds on the
        arm's clock. The torques pass the safety filter, whose stop raises ExecutionError with the
        cause. However it ends, the arm is then at rest and held.

        With `wait=False`, the motion's `wait()` raises the law's exception. If you do not wait, the
        next `arm.wait`, move or target raises it, or the end of `with`.

        Over ROS, while the law runs, Python switches threads every 0.2 ms and puts off its full
        garbage collections. If the program is killed, a simulator in lock-step goes on after about
        6 s.
        """
        with self._session.turn(True, timeout) as call:
            self._activity.at_rest(call, lambda start: None)
            key, after = (self._session.owner, call.number), self._sample(call).time
            seconds = math.inf if duration is None else duration
            running = ControlLaw(law, seconds, self._arm_model(), key, after)
            self._session.law = weakref.ref(running)
            require_accepted(ticket := self._session.send(call, Torques))
            motion = ControlMotion(self._session, ticket, running)
            self._activity.note_motion(ARM, motion)
            try:
                self._backend.run(running, ticket)
            except PandaError:
                motion.cancel()
                raise
            return motion.wait_in_turn(call) if wait else motion

    @checked(MOVE_OPTIONS)
    def move_to_joints(self, q: ArrayLike, **options: "Unpack[MoveOptions]") -> Motion | None:
        """Move to seven angles, around any obstacles."""
        return self._move(Through, [q], **options)

    @checked(MOVE_OPTIONS)
    def move_to_pose(self, pose: ArrayLike, **options: "Unpack[MoveOptions]") -> Motion | None:
        """Move the TCP to a pose, around any obstacles.

        The planner prefers the solution that is nearest to the present angles and 0.15 rad from
        each limit. It also prefers to keep an empty hand upright.
        """
        return self._move(Through, [pose], **options)

    @checked(MOVE_OPTIONS)
    def move_linear(self, pose: ArrayLike, **options: "Unpack[MoveOptions]") -> Motion | None:
        """Move the TCP on a straight line."""
        return self._move(Line, pose, **options)

    @checked(MOVE_OPTIONS)
    def move_arc(
        self, via: ArrayLike, pose: ArrayLike, **options: "Unpack[MoveOptions]"
    ) -> Motion | None:
        """Move the TCP on a circle through the point `via`.

        The three points must be distinct, and must not lie on one line.
        """
        return self._move(Arc, via, pose, **options)

    @checked(MOVE_OPTIONS)
    def move_through(
        self,
        waypoints: Sequence[ArrayLike],
        *,
        linear: bool = False,
        **options: "Unpack[MoveOptions]",
    ) -> Motion | None:
        """Pass poses, points or joint angles without stopping.

        The TCP passes each waypoint within 1 cm, and each joint within 0.05 rad. With `linear`, the
        TCP goes on straight lines, and the tolerances are 1 mm and 0.01 rad. A point keeps the
        orientation of the waypoint before it.
        """
        return self._move(Through, waypoints, linear, **options)

    @checked(start=arguments.optional(arguments.CHECKS["q"]))
    def plan(
        self,
        goal: ArrayLike | Sequence[ArrayLike],
        *,
        start: ArrayLike | None = None,
        linear: bool = False,
        speed: float | None = None,
        touch: Collection[str] = (),
        max_tilt: float | None = None,
    ) -> Plan:
        """Return a `Plan` to a pose, a point or joint angles, or through a list of those.

        Nothing moves. RViz shows the way of the TCP, and `execute` carries it out. With `start`,
        it leaves from those seven angles, with what the hand holds now, and waits for no motion.
        """
        request = Through(goal, linear, speed=self._speed(speed), touch=touch, max_tilt=max_tilt)
        return self._moves.plan(request, None if start is None else np.asarray(start))

    @checked(plan=arguments.instance(Plan, meaning="what `plan` has returned"))
    def execute(
        self,
        plan: Plan,
        *,
        collision_force: float | None = None,
        replace: bool = False,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """Carry out a `Plan`.

        The call raises PlanningError if something is now in the way, or if the arm is more than
        0.005 rad from the plan's start. A plan with a `start` of its own allows 0.02 rad, or 0.05
        rad on a real arm, and the arm first moves to that start.
        """
        request = Planned(plan, speed=plan.speed, touch=plan.touch, max_tilt=plan.max_tilt)
        return self._moves.start(request, self._threshold(collision_force), replace, wait, timeout)

    @checked(**dict.fromkeys(("times", "q", "dq"), arguments.as_given))  # The planner reads them.
    def follow(
        self,
        times: ArrayLike,
        q: ArrayLike,
        dq: ArrayLike | None = None,
        *,
        touch: Collection[str] = (),
        collision_force: float | None = None,
        replace: bool = False,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        """Run a timed trajectory of your own: seconds (n,), angles (n, 7) and any velocities.

        It keeps its timing, which counts from its first row, and must start where the arm is.
        If it breaks a limit or would collide, a PlanningError says where, and nothing moves.

        The first row may be 0.02 rad from the arm, or 0.05 rad on a real arm, and the arm makes up
        that difference in 0.5 s. There may be up to 10 million rows, over at most 24 hours. The
        limits are 99% of velocity, all of acceleration, and 91% of torque and torque rate. A real
        arm's bridge also refuses joints that turn by more than 2,000 rad in all.

        If there are 26 or more rows less than 45 ms apart, their noise is removed and `dq` is not
        used. Gaps are bridged, and rows with the same time are averaged. Two equal rows that are
        0.25 s or more apart make a pause. A few waypoints without `dq` start and end at rest. An
        end that is slower than 0.15 rad/s is smoothed to rest if the limits allow that, and any
        other end gets a run-up or a run-out, which adds time.
        """
        request = Timed(times, q, dq, speed=self._speed(), touch=touch)
        return self._moves.start(request, self._threshold(collision_force), replace, wait, timeout)

    @checked(force=number(1, 40))
    def move_until_contact(
        self,
        displacement: ArrayLike,
        force: float = 5.0,
        *,
        velocity: float = 0.02,
        replace: bool = False,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Any:
        """Feel along a line, at `velocity` in m/s, and return whether it met `force` newtons.

        The arm then rests where the touch began. The line may lead into the scene's obstacles.
        """
        request = Probe(displacement, velocity, speed=self._speed())
        return self._moves.start(request, lambda: force, replace, wait, timeout, _has_touched)

    @checked(force=arguments.optional(number(1, math.inf)))
    def grasp(
        self,
        force: float | None = None,
        width: float | None = None,
        *,
        allow_empty: bool = False,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Any:
        """Close with `force` newtons on each finger, keep holding, and return the gap.

        The default is 40 N, or all that a weaker gripper has. It raises GraspError if the gap is
        not within 5 mm of `width`, or if nothing is held and `allow_empty` is not set.
        """
        gripper = self._require_gripper()
        force, width = (None, None) if gripper.cup else (force, _within(gripper, width))
        force = number(1, gripper.force)("force", force or min(GRASP_FORCE, gripper.force))
        with self._session.turn(True, timeout, suits_a_law=not wait) as call:
            self._activity.finish(HAND, call)
            ticket = self._session.send(call, Grip, 0.0, force)
            judge = partial(_judge_grasp, self._planning, gripper, width, allow_empty)
            return self._activity.begin(HAND, call, ticket, _GRIP_TIME, judge, wait)

    @checked()
    def open(
        self, width: float | None = None, *, wait: bool = True, timeout: float | None = None
    ) -> Motion | None:
        """Go to the gap `width` from either side, or open all the way.

        This is no grasp: fingers that meet something on their way in stop, and it raises.
        """
        gripper = self._require_gripper()
        gap = gripper.widest if width is None or gripper.cup else _within(gripper, width)
        with self._session.turn(True, timeout, suits_a_law=not wait) as call:
            self._activity.finish(HAND, call)
            ticket = self._session.send(call, Grip, gap / 2, holds=False)
            judge = partial(_judge_opening, self._planning)
            return self._activity.begin(HAND, call, ticket, _GRIP_TIME, judge, wait)

    @checked()
    def set_target(
        self,
        pose: ArrayLike,
        stiffness: ArrayLike | None = None,
        wrench: ArrayLike | None = None,
        *,
        moving: bool = True,
    ) -> None:
        """Pull the TCP towards a pose by Cartesian impedance, and return at once.

        `stiffness` has a value for each axis of the base, and the arm exerts `wrench` besides.
        Both are (6,), and last until the next call. The arm keeps clear of its own body, but the
        way is not checked for obstacles. Targets in quick succession are tracked as one motion,
        unless `moving` is false.

        The stiffness is at most 3,000 N/m and 100 N·m/rad, and an axis with none ignores the
        target. The wrench is at most the controller's `max_force` and `max_moment`.

        A sudden step of more than 25 mm or 0.08 rad is approached like a single target. A stream of
        targets slows down where a joint would pass 63% of its velocity limit.
        """
        with self._session.turn(is_stoppable=True) as call:
            # Only a point needs the arm's orientation, and so a wait for the next state.
            q = self._backend.joints().position if np.size(pose) == 3 else self.robot.ready
            pose = self._planning.planner().pose(q, pose)
            if (distance := math.hypot(*pose[:3, 3])) > _FARTHEST_TARGET:
                raise ParameterError(f"the target is {distance:.3g} m away; poses are in metres")
            self._activity.steer(call, Target, pose, stiffness, wrench, moving)

    @checked(**dict.fromkeys(("stiffness", "damping"), arguments.FOR_EACH_JOINT))
    def set_joint_target(
        self,
        q: ArrayLike,
        stiffness: ArrayLike | None = None,
        damping: ArrayLike | None = None,
        *,
        moving: bool = True,
        cartesian_stiffness: ArrayLike | None = None,
        cartesian_damping: ArrayLike | None = None,
    ) -> None:
        """Pull the joints towards seven angles by joint impedance, and return at once.

        `stiffness`, in N·m/rad, and `damping`, in N·m·s/rad, are (7,), and last until the next
        call. The arm keeps clear of its limits and its own body, but not of obstacles. Targets in
        quick succession are tracked as one motion, unless `moving` is false.

        With a `cartesian_stiffness` or a `cartesian_damping`, both (6,) and at the flange, the law
        is polymetis's hybrid joint impedance. It takes no velocity from its targets, and the gains
        that are left out are DROID's.

        The stiffness is at most 600 N·m/rad, and is by default the controller's `joint_stiffness`.
        The arm stops 0.05 rad short of a joint limit. The spring's torques amount to at most
        `max_force` and `max_moment` at the TCP, and to 40% of each motor's limit. An obstacle that
        resists no moment can feel somewhat more force.

        In simulation, the hybrid law has DROID's limits instead. A target over 0.3 rad away pulls
        like one at that distance, and none pulls a joint nearer than 0.1 rad to its limit. A joint
        is braked above 1.575 rad/s, or above 2.01 rad/s at the wrist.
        """
        values, cartesian = (
            (q, stiffness, damping, moving),
            (cartesian_stiffness, cartesian_damping),
        )
        with self._session.turn(is_stoppable=True) as call:
            if all(each is None for each in cartesian):
                self._activity.steer(call, JointTarget, *values)
            else:
                self._activity.steer(call, HybridTarget, *values, *cartesian)

    @checked()
    def set_twist(self, twist: ArrayLike) -> None:
        """Move the TCP with a linear and an angular velocity, (6,), which lapses unless repeated.

        The twist is cut to the controller's `max_linear_speed` and `max_angular_speed`, and the arm
        stops short of a singularity. After a collision, each call that heads the same way raises
        CollisionError, until you have sent none for half a second.
        """
        with self._session.turn(is_stoppable=True) as call:
            self._activity.steer(call, Velocity, twist)

    @checked()
    def set_joint_velocity(self, dq: ArrayLike) -> None:
        """Move the joints at velocities in rad/s, (7,), which lapse unless repeated.

        Each joint is held to half of its velocity limit.
        """
        with self._session.turn(is_stoppable=True) as call:
            self._activity.steer(call, Velocity, dq)

    @checked()
    def set_mode(self, mode: str) -> None:
        """Choose `tracking`, `joint_impedance`, `floating` or `released`."""
        self.set_gains(mode=mode)

    @checked(arguments.GAINS)
    def set_gains(self, **gains: float | str | Sequence[float] | ArrayLike) -> None:
        """Change live parameters of the controller.

        If one value is wrong, none changes.
        """
        with self._session.turn(is_stoppable="mode" in gains) as call:
            if gains.keys() & ContactSettings.rules().keys():
                self._activity.require_no_endless_law(
                    "the payload and the threshold change only at rest"
                )
                self._activity.finish(ARM, call)
            self._backend.configure(gains)
            if "payload_mass" in gains:
                self._planning.expected_mass = 0.0
            if "mode" in gains:
                self._activity.end_steering()
            if gains.get("mode") == "floating" and self._session.is_stopped(call.number):
                self.stop()  # One that came meanwhile may have overtaken the new mode.

    @checked()
    def set_payload(self, mass: float, center: ArrayLike | None = None) -> None:
        """Declare the mass that the tool carries, in kg.

        `center` is in metres in the flange's frame, and is by default the TCP. The mass is at most
        3 kg. The call waits for a running move, and on a real arm torque pauses during the change.
        `world.reset()` brings back the payload with which the controller started.
        """
        with self._session.turn():
            tcp = self._planning.planner().tcp_in_flange[:3, 3]
            self.set_gains(payload_mass=mass, payload_center=tcp if center is None else center)

    def tare(self) -> None:
        """Zero the wrench, until the next tare or payload."""
        with self._session.turn():
            self._backend.tare()

    @checked()
    def enable_torque(self, enabled: bool = True) -> None:
        """On a real arm, allow targets, velocities, control laws and your own node's torques.

        Closing disables them again. A simulator always takes torques, so there this does nothing.
        """
        with self._session.turn():
            self._backend.enable_torque(bool(enabled))

    def recover(self) -> None:
        """End a real arm's fault, such as a collision reflex. Torque is then off."""
        with self._session.turn():
            self._backend.recover()

    def home_hand(self) -> None:
        """Calibrate a real Franka hand, which closes and opens all the way."""
        with self._session.turn(is_stoppable=True) as call:
            self._activity.finish(HAND, call)
            self._backend.home_hand()

    @checked()
    def wait(self, seconds: float) -> None:
        """Let time pass on the arm's clock."""
        with self._session.turn(is_stoppable=True) as call:
            self._session.wait_until(call, lambda: False, seconds)
            self._activity.report_steering(lambda outcome: outcome.code is Code.LOST)
            if law := self._activity.last_law:
                law.raise_if_failed()

    def stop(self) -> None:
        """End this client's motions, target or velocity, and cancel its calls in other threads.

        A floating arm comes to rest, and the mode is then `tracking`.
        """
        if not self._session.is_closed:
            require_success(self._session.withdraw(Stop).outcome or Outcome(), has_begun=False)

    def close(self) -> None:
        """End this client's commands, and finish its video and bag.

        The gripper keeps its hold.
        """
        if calling.law:
            raise PandaError(NOT_IN_A_LAW)
        with ExitStack() as each_in_any_case:
            each_in_any_case.callback(self._session.release)
            self._session.end()
            for other in self._opened:
                other._session.end()
                each_in_any_case.callback(other.close)

    def _attach(
        self,
        backend: Backend,
        speed: float,
        payload_mass: float,
        collision_force: float | None,
        own_scene: Scene | None,
        parent: Session | None = None,
    ) -> None:
        """Nothing that it keeps refers back to it, so an arm that is dropped is freed at once."""
        with ExitStack() as unless_ready:
            unless_ready.enter_context(closing(backend))
            self._planning = Planning(backend, own_scene, payload_mass)
            unless_ready.pop_all()
        self.speed, self.collision_force = speed, collision_force
        self._backend, self._session = backend, Session(backend, parent)
        self._traffic = Traffic(self._session, self._planning)
        self._activity = Activity(self._session, self._planning)
        self._moves = Moves(self._session, self._planning, self._activity, self._traffic)
        self._clients = weakref.WeakValueDictionary({backend.world.arm_name: self})
        self._opened: list[Panda] = []
        self._model: ArmModel | None = None

    def _client_of(self, name: str) -> "Panda":
        if (other := self._clients.get(name)) is None or other._session.is_closed:
            other = Panda.with_backend(
                self._backend.of_arm(name), self.speed, 0, self.collision_force, self._session
            )
            other._clients, self._clients[name] = self._clients, other
            self._opened.append(other)
        return other

    def _member(self, name: str, collision_force: float | None) -> Member:
        """The client of an arm, as `world.move_together` uses it."""
        arm = self._client_of(name)
        parts = arm._session, arm._planning, arm._activity, arm._traffic
        return Member(*parts, arm._speed(), arm._threshold(collision_force))

    def _after_reset(self) -> None:
        for client in list(self._clients.values()):
            if not client._session.is_closed:
                client._session.withdraw(Reset, LAST_WORDS if client is not self else math.inf)
                client._planning.note_reset()

    def _joints(self) -> Joints | Sample:
        with self._session.turn(suits_a_law=True) as call:
            return self._sample(call) if calling.law else self._backend.joints()

    def _sample(self, call: Call) -> Sample:
        """After a reset or a new payload, the first estimate of the wrench takes a moment."""
        if law := calling.law:
            return law.sample if law is self._session.law() else self._backend.sample(False)
        if (sample := self._backend.sample()).external is not None:
            return sample
        self._session.wait_until(
            call, lambda: self._backend.sample().external is not None, SETTLING_TIME
        )
        return self._backend.sample()

    def _arm_model(self) -> ArmModel:
        world, model = self._backend.world, self._model
        if not model or model.scene is not world.scene:
            self._model = model = ArmModel(world.scene, world.arm_name)
        return model

    def _move(
        self,
        kind: Callable[..., Request],
        *goal: Any,
        speed: float | None = None,
        touch: Collection[str] = (),
        max_tilt: float | None = None,
        collision_force: float | None = None,
        replace: bool = False,
        wait: bool = True,
        timeout: float | None = None,
    ) -> Motion | None:
        request = kind(*goal, speed=self._speed(speed), touch=touch, max_tilt=max_tilt)
        return self._moves.start(request, self._threshold(collision_force), replace, wait, timeout)

    def _speed(self, own: float | None = None) -> float:
        return own or arguments.SPEED("speed", self.speed)

    def _threshold(self, force: float | None) -> Callable[[], float | None]:
        """The move's own, else the client's. Its allowance is known once the move is planned."""
        force = force or arguments.CHECKS["collision_force"](
            "collision_force", self.collision_force
        )
        return partial(self._planning.with_allowance, force)

    def _require_gripper(self) -> Gripper:
        if not (gripper := self.gripper):
            raise ExecutionError(f"{NO_GRIPPER}; choose one as its `tool`, such as `hand`")
        return gripper


def _within(gripper: Gripper, width: float | None) -> Any:
    """A model's stroke is seldom just the one in the data sheet, so it may be a little off."""
    narrowest = round(max(gripper.narrowest - _PLAY, 0), 3)
    return arguments.optional(number(narrowest, round(gripper.widest, 3)))("width", width)


def _judge_grasp(
    planning: Planning, gripper: Gripper, width: float | None, allow_empty: bool, outcome: Outcome
) -> float:
    _require_grip(outcome)
    planning.note_grip(holds := gripper.holds(gap := max(outcome.gap, 0.0)))
    if not (holds or allow_empty):
        failure = "the cup did not seal" if gripper.cup else "the fingers closed on nothing"
        raise GraspError(f"{failure}; check the pose, or give allow_empty=True")
    if holds and width is not None and abs(gap - width) > _WIDTH_TOLERANCE:
        raise GraspError(
            f"the fingers hold something {gap:.3f} m wide, not {width:g} m; "
            "open them, and check the pose"
        )
    return gap


def _judge_opening(planning: Planning, outcome: Outcome) -> None:
    _require_grip(outcome)
    planning.note_opening()


def _require_grip(outcome: Outcome) -> None:
    if outcome.code:
        raise ExecutionError(
            f"the gripper gave up at a gap of {outcome.gap:.3f} m: {outcome.reason}"
        )


def _has_touched(outcome: Outcome) -> bool:
    if outcome.collision and not outcome.needs_recovery:
        return True
    require_success(outcome)
    return False
