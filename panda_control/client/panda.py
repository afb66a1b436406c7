"""`Panda`: the simulated or the real arm, whichever is on the graph."""

import atexit
import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Time
from control_msgs.action import FollowJointTrajectory, GripperCommand
from geometry_msgs.msg import PoseStamped
from numpy.typing import ArrayLike
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from panda_control.client.arm import DEFAULT_SPEED, Arm, Plan, checked
from panda_control.client.ros.connection import Connection
from panda_control.client.ros.goals import Goals
from panda_control.client.ros.interrupts import deferred_signals
from panda_control.errors import ExecutionError, NotConnectedError
from panda_control.execution import SETTLING_TIME, Tolerances
from panda_control.motion.planner import Planner
from panda_control.ros.trajectories import (
    GRIPPER_ACTION,
    TARGET_TOPIC,
    TRAJECTORY_ACTION,
    WITHDRAWAL_TOPIC,
    to_goal,
)
from panda_control.settings import ControllerSettings
from panda_control.trajectory import Trajectory
from panda_core.errors import ModelError, PandaError, ParameterError
from panda_core.robot import BASE_LINK
from panda_core.ros.messages import latched, to_pose, to_stamp
from panda_core.ros.torques import ENABLE_SERVICE, ENABLED_TOPIC
from panda_core.spatial import quaternion_of

_AT_REST = 0.02  # Rad/s.
_GRIP_TIME = 10.0
_WITHDRAWAL_PATIENCE = Duration(seconds=1.5)
_SERVERS = "bridge_node", "sim_com_node"


class Panda(Arm):
    """Connects to the arm. Ctrl-C during a call stops the motion, and then acts as usual.

    Args:
        namespace: The arm's. By default the program's own, from `--ros-args`.
        speed: The share of full speed for moves that name none.
        scene: The MJCF whose fixed bodies are obstacles. By default the simulator's or bridge's.
        payload_mass: What the hand will carry, in kg, so that moves keep to the torque limits.
        timeout: Seconds for which a node may fail to appear or to answer.
    """

    def __init__(
        self,
        namespace: str = "",
        speed: float = DEFAULT_SPEED,
        scene: str | Path | None = None,
        payload_mass: float = 0.0,
        timeout: float = 20.0,
    ) -> None:
        self._connection = connection = Connection(
            namespace, checked("timeout", timeout, 0, math.inf)
        )
        self._busy, self._interrupted = threading.RLock(), threading.Event()
        self._closed = False
        atexit.register(self.close)
        self._targets = connection.node.create_publisher(PoseStamped, TARGET_TOPIC, 1)
        self._withdrawals = connection.node.create_publisher(Time, WITHDRAWAL_TOPIC, 1)
        self._target_stamp: Time | None = None  # All targets up to a withdrawal share it.
        self._silent_server = ""
        self._enabled_torque = self._takes_torque = False
        connection.node.create_subscription(Bool, ENABLED_TOPIC, self._on_enabled, latched())
        self._moves = Goals(connection, FollowJointTrajectory, TRAJECTORY_ACTION, self._interrupted)
        self._grips = Goals(connection, GripperCommand, GRIPPER_ACTION, self._interrupted)
        try:
            connection.joints()
            self._server = self._find_server()
            super().__init__(self._planner_for(scene, payload_mass), speed)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Panda":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop any motion of this client's and leave the graph. What is held stays held."""
        self._interrupted.set()
        with self._busy:
            if not self._closed:
                if self._connection.context.ok():
                    self.stop()
                    if self._enabled_torque:
                        with suppress(PandaError):  # The bridge's own stops remain.
                            self.enable_torque(False)
                self._closed = True
                atexit.unregister(self.close)
                self._connection.close()

    def stop(self) -> None:
        """Stop the call that another thread is in, or the way to a target. From any thread."""
        self._interrupted.set()
        with self._busy:
            if not self._closed:
                self._withdraw_target()

    def wait(self, seconds: float) -> None:
        """Let time pass on the arm's clock."""
        with self._turn(), self._interruptible():
            if self._connection.follow_clock(
                self._interrupted.is_set, checked("seconds", seconds, 0, math.inf)
            ):
                raise ExecutionError("the wait was stopped")

    def enable_torque(self, enabled: bool = True) -> None:
        """On a real arm, let `controller_node` or your own node drive it. Closing disables again.

        A simulator always takes torques, so there this does nothing.
        """
        with self._turn():
            if self._server != "bridge_node":
                return
            if enabled:
                self._require_one_server()
            self._connection.catch_up()
            is_another_clients = self._takes_torque and not self._enabled_torque
            reply = self._connection.call(SetBool, ENABLE_SERVICE, data=enabled)
            if not reply.success:
                raise ExecutionError(reply.message)
            self._enabled_torque, self._target_stamp = enabled and not is_another_clients, None
            self._connection.require(lambda: self._takes_torque == enabled, ENABLED_TOPIC)

    def set_mode(self, mode: str) -> None:
        """`tracking`, `joint_impedance`, `floating` or `released`."""
        self.set_gains(mode=mode)

    def set_gains(self, **gains: float | str | Sequence[float]) -> None:
        """Change live parameters of `controller_node`, all or none."""
        rules = {name: rule for name, rule in ControllerSettings.rules().items() if rule.live}
        if unknown := gains.keys() - rules.keys():
            raise ParameterError(f"there is no {min(unknown)}; choose from {', '.join(rules)}")
        parameters = [
            Parameter(name, value=rules[name].checked(name, value)).to_parameter_msg()
            for name, value in gains.items()
        ]
        with self._turn():
            service = "controller_node/set_parameters_atomically"
            result = self._connection.call(
                SetParametersAtomically, service, parameters=parameters
            ).result
            if not result.successful:
                raise ParameterError(result.reason)
            if "mode" in gains:
                self._withdraw_target()

    def set_target(self, pose: ArrayLike) -> None:
        """Pull the TCP towards a pose by Cartesian impedance, and return at once.

        The way there is not checked for collisions.
        """
        with self._turn():
            pose = self._planner.pose(self._positions(), pose)
            self._require_one_server()
            self._connection.catch_up()
            if self._server == "bridge_node" and not self._takes_torque:
                raise ExecutionError("torque is disabled or was stopped; call enable_torque")
            if self._target_stamp is None:
                if (mode := self._parameter("controller_node", "mode")) in ("floating", "released"):
                    raise ExecutionError(f"the mode is {mode}; set it to tracking first")
                for topic in self._targets, self._withdrawals:
                    self._connection.require(topic.get_subscription_count, "controller_node")
                self._target_stamp = to_stamp(time.time_ns())
            message = PoseStamped(pose=to_pose(pose[:3, 3], quaternion_of(pose[:3, :3])))
            message.header.frame_id, message.header.stamp = BASE_LINK, self._target_stamp
            self._targets.publish(message)

    def _withdraw_target(self) -> None:
        """Only the controller knows whether the arm still follows it, or by now someone else."""
        stamp, self._target_stamp = self._target_stamp, None
        if stamp is not None and self._connection.context.ok():
            self._withdrawals.publish(stamp)
            self._withdrawals.wait_for_all_acked(_WITHDRAWAL_PATIENCE)

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """A signal may end the program without `close`, so the target goes first."""
        with deferred_signals(self._interrupted):
            try:
                yield
            finally:
                if self._interrupted.is_set():
                    self._withdraw_target()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One call at a time."""
        with self._busy:
            if self._closed:
                raise NotConnectedError("this Panda is closed; make a new one")
            self._interrupted.clear()
            yield

    def _parameter(self, node: str, name: str) -> str:
        reply = self._connection.call(GetParameters, f"{node}/get_parameters", names=[name])
        return reply.values[0].string_value

    def _planner_for(self, scene: str | Path | None, payload_mass: float) -> Planner:
        if scene is not None:
            return Planner(scene, payload_mass)
        try:
            return Planner(self._parameter(self._server, "model"), payload_mass)
        except ModelError as error:
            raise ModelError(f"{error}. Give this machine's copy: Panda(scene=...)") from None

    def _on_enabled(self, message: Bool) -> None:
        self._takes_torque = message.data

    def _servers_on_the_graph(self) -> list[str]:
        def is_there(node: str) -> bool:
            return self._connection.client(
                GetParameters, f"{node}/get_parameters"
            ).service_is_ready()

        return list(filter(is_there, _SERVERS))

    def _find_server(self) -> str:
        """The one that answers. A node that was killed stays on the graph for a while."""
        connection = self._connection
        connection.require(self._servers_on_the_graph, " or ".join(_SERVERS))
        if len(servers := self._servers_on_the_graph()) == 1:
            return servers[0]
        replies = {
            node: connection.client(GetParameters, f"{node}/get_parameters").call_async(
                GetParameters.Request()
            )
            for node in servers
        }

        def answering() -> list[str]:
            return [node for node, reply in replies.items() if reply.done()]

        connection.require(answering, " or ".join(_SERVERS))
        if connection.spin_until(lambda: len(answering()) > 1, connection.patience / 4):
            raise NotConnectedError(
                f"both a simulator and a real arm answer in the namespace "
                f"{connection.node.get_namespace()}, and a command would reach both. End one of "
                "them, or give it another namespace or ROS_DOMAIN_ID"
            )
        (self._silent_server,) = replies.keys() - answering()
        return answering()[0]

    def _require_one_server(self) -> None:
        """Before each command, since the other kind of arm may have joined meanwhile."""
        present = self._servers_on_the_graph()
        if self._silent_server not in present:
            self._silent_server = ""
        is_news = set(present) - {self._server, self._silent_server}
        if is_news and (server := self._find_server()) != self._server:
            raise NotConnectedError(
                f"this Panda was made for {self._server}, but now {server} answers; make a new one"
            )

    def _move(self, plan: Plan, speed: float | None, timeout: float | None) -> None:
        with self._turn():
            super()._move(plan, speed, timeout)

    def _positions(self) -> np.ndarray:
        with self._turn():
            return self._connection.joints().position

    def _resting_positions(self) -> np.ndarray:
        connection, recent = self._connection, []

        def at_rest() -> bool:
            recent.append(connection.joints())
            return len(recent) > 1 and all(
                abs(j.velocity[:7]).max() < _AT_REST for j in recent[-2:]
            )

        if not connection.follow_clock(at_rest, SETTLING_TIME):
            raise ExecutionError("the arm is still moving; wait for it, or stop what moves it")
        return recent[-1].position

    def _follow(self, trajectory: Trajectory, timeout: float | None) -> None:
        goal = to_goal(trajectory, Tolerances())
        self._require_one_server()
        with self._interruptible():
            status, result = self._moves.run(goal, trajectory.end + 2 * SETTLING_TIME, timeout)
        self._target_stamp = None  # The move took its place.
        if status != GoalStatus.STATUS_SUCCEEDED:
            raise ExecutionError(
                f"the move ended early: {result.error_string}. Check what is in the way, "
                "and plan it again"
            )

    def _grip(self, position: float, force: float, timeout: float | None) -> float:
        goal = GripperCommand.Goal()
        goal.command.position, goal.command.max_effort = position, force
        with self._turn(), self._interruptible():
            self._require_one_server()
            status, result = self._grips.run(goal, _GRIP_TIME, timeout)
        if status != GoalStatus.STATUS_SUCCEEDED:
            with self._turn():
                if self._server == "bridge_node":
                    cause = self._connection.last_refusal()
                elif self._parameter("controller_node", "mode") == "released":
                    cause = "the mode is released; set it to tracking first"
                else:
                    cause = "check what is in the way, and the log of the controller"
            raise ExecutionError(
                f"the gripper gave up at a gap of {result.position:.3f} m: {cause}"
            )
        return result.position
