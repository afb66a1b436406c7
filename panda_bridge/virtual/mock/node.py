"""`mock_driver`: serves a `MockRobot` under a driver's names."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers, SwitchController
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.clock import Clock, ClockType
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from panda_bridge.driver import profiles
from panda_bridge.driver.profiles import EFFORT_CONTROLLER
from panda_bridge.virtual.body import PERIOD
from panda_bridge.virtual.mock.actions import MockActions
from panda_bridge.virtual.mock.robot import CONTROLLERS, DriverAbortedError, MockRobot
from panda_bridge.virtual.mock.settings import MockSettings
from panda_control.hardware.requests import Reply
from panda_core.errors import CommandError
from panda_core.gripper import FINGER_JOINTS
from panda_core.ros.diagnostics import OK, WARN, Status
from panda_core.ros.faults import SturdyNode
from panda_core.ros.loop import (
    WITHOUT_CLOCK_TOPIC,
    WITHOUT_EVENTS,
    DirectExecutor,
    create_loop_node,
    spin_with_loop,
)
from panda_core.ros.messages import to_stamp
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.waits import Waits
from sim_com_node.markers import SceneMarkers
from sim_com_node.measurements import Measurements

_SHUFFLED = [2, 5, 0, 6, 1, 4, 3]
_SLOW_PERIOD = 0.02
_ABORTED = 128 + signal.SIGABRT
_LONGEST_CATCH_UP = 0.02  # Seconds of the wall clock.


class MockDriver(SturdyNode):
    def __init__(self) -> None:
        super().__init__("mock_driver", parameter_overrides=WITHOUT_CLOCK_TOPIC)
        self._lock = threading.Lock()
        self._settings = settings = declare_parameters(self, MockSettings, self._configure)
        self._profile = profile = profiles.load_profile(settings.driver)
        self._robot = robot = MockRobot(settings)
        self._configure(settings)
        self._diagnostics = self.report_status(self._status, ["trajectories", "gripper_goals"])
        self._actions = MockActions(
            self, robot, self._lock, profile, settings.gripper_action, self._diagnostics
        )
        self._waits = Waits(self)
        self._origin: tuple[float, int] | None = None
        self._skipped, self._slow_time = 0, -1.0
        longest = settings.state_period + _LONGEST_CATCH_UP * settings.real_time_factor
        self._most_at_once = round(longest / PERIOD)

        self._names = [profile.joints[joint] for joint in _SHUFFLED]
        self._states = self.create_publisher(JointState, profiles.STATE_TOPIC, 10)
        self._other = robot.action_gripper if settings.gripper_action else None
        topic = self._other.joint.topic if self._other else profiles.FINGER_TOPIC
        self._fingers = self.create_publisher(JointState, topic, 1)
        self._truth = self.create_publisher(JointState, "~/true_joint_states", 10)
        self._stamp = Time()
        self._scene = SceneMarkers(
            self, robot.simulator, Measurements(robot.simulator, robot.arm.name), self._stamp
        )
        self._mode_type = profile.robot_mode.interface()
        if self._mode_type:
            self._modes = self.create_publisher(self._mode_type, profile.robot_mode.name, 1)
        for step, handle in (
            (profile.set_load, self._set_load),
            (profile.set_thresholds, self._set_thresholds),
            *((step, self._recover) for step in profile.recovery[:1]),
            (profile.homing, self._home),
        ):
            if step and step.is_service and step.interface():
                group = MutuallyExclusiveCallbackGroup()
                self.create_service(step.interface(), step.name, handle, callback_group=group)
        self.create_service(
            SwitchController,
            profiles.SWITCH_SERVICE,
            self._switch,
            callback_group=MutuallyExclusiveCallbackGroup(),
        )
        self.create_service(ListControllers, profiles.LIST_SERVICE, self._list_controllers)

        self.loop = create_loop_node(self)
        self.loop.create_subscription(
            Float64MultiArray,
            f"{EFFORT_CONTROLLER}/commands",
            self._on_command,
            1,
            event_callbacks=WITHOUT_EVENTS,
        )
        clock, factor = Clock(clock_type=ClockType.STEADY_TIME), settings.real_time_factor
        self.loop.create_timer(settings.state_period / factor, self._on_tick, clock=clock)
        self.create_timer(_SLOW_PERIOD / factor, self._attend, clock=clock)

    def _on_command(self, message: Float64MultiArray) -> None:
        with self._lock:
            if len(message.data) != 7 or not np.isfinite(message.data).all():
                self._robot.fault = "reflex"
            elif self._robot.active == EFFORT_CONTROLLER:
                self._robot.command = np.array(message.data)

    def _on_tick(self) -> None:
        """A real robot does not wait, so a short delay is made up, and a longer one skipped."""
        robot = self._robot
        self._origin = started, stamp_ns = self._origin or (time.monotonic(), time.time_ns())
        elapsed = (time.monotonic() - started) * self._settings.real_time_factor
        due = round((elapsed - robot.time) / PERIOD) - self._skipped
        self._skipped += max(due - self._most_at_once, 0)
        with self._lock:
            for _ in range(min(due, self._most_at_once)):
                robot.step()
            # Only in real time must the stamps keep up with the wall clock.
            lost = self._skipped * PERIOD if self._settings.real_time_factor == 1 else 0.0
            self._actions.origin_ns = stamp_ns + round(lost * 1e9)
            stamp = to_stamp(self._actions.origin_ns + robot.simulator.state.time_ns)
            if due > 0 and not robot.is_silent:
                self._states.publish(_joint_state(stamp, self._names, robot.reported[:, _SHUFFLED]))
            if robot.time - self._slow_time >= _SLOW_PERIOD - PERIOD / 2:
                self._slow_time = robot.time
                self._publish_slow_topics(stamp)

    def _publish_slow_topics(self, stamp: Time) -> None:
        robot, truth = self._robot, self._robot.true_state()
        if other := self._other:
            rows = np.array([[other.position], [0], [0]])
            self._fingers.publish(_joint_state(stamp, [other.joint.name], rows))
        elif robot.arm.gripper and robot.has_hand:
            fingers = np.array(
                [[truth[0, 7].clip(*robot.arm.gripper.ranges[0])] * 2, [0, 0], [0, 0]]
            )
            names = [self._profile.renamed(name) for name in FINGER_JOINTS]
            self._fingers.publish(_joint_state(stamp, names, fingers))
        if self._mode_type and not robot.is_silent:
            mode = {self._profile.robot_mode.field: int(robot.mode)}
            self._modes.publish(self._mode_type(**mode))
        if self._truth.get_subscription_count():
            truth[2, :7] = robot.applied
            self._truth.publish(_joint_state(stamp, list(robot.arm.joint_names[:8]), truth))
        self._stamp.sec, self._stamp.nanosec = stamp.sec, stamp.nanosec
        self._scene.publish(repeated=False)

    def _attend(self) -> None:
        self._waits.poll()
        self._actions.wake()

    async def _switch(self, request: Any, response: Any) -> Any:
        start, stop = request.activate_controllers, request.deactivate_controllers
        with self._lock:
            switch = self._robot.switch(start, stop, request.strictness == request.STRICT)
        await self._waits.until(lambda: switch.answer is not None, math.inf)
        response.ok = switch.answer
        return response

    def _list_controllers(self, request: Any, response: Any) -> Any:
        with self._lock:
            claims = self._robot.list_controllers()
        response.controller = [
            ControllerState(name=name, state="active", claimed_interfaces=interfaces)
            for name, interfaces in claims.items()
        ] + [
            ControllerState(name=each, state="inactive")
            for each in CONTROLLERS
            if each not in claims
        ]
        return response

    def _set_load(self, request: Any, response: Any) -> Any:
        return self._set(response, self._robot.believe_load, request.mass, request.center_of_mass)

    def _set_thresholds(self, request: Any, response: Any) -> Any:
        values = request.upper_torque_thresholds_nominal, request.upper_force_thresholds_nominal
        return self._set(response, self._robot.set_thresholds, *values)

    def _set(self, response: Any, setter: Callable[..., None], *values: object) -> Any:
        try:
            with self._lock:
                setter(*values)
        except CommandError as error:
            return _answered(response, Reply(False, str(error)))
        return _answered(response, Reply(True))

    async def _recover(self, request: Any, response: Any) -> Any:
        await self._waits.until(self._has_stopped, math.inf)
        try:
            with self._lock:
                return _answered(response, self._robot.recover())
        except DriverAbortedError as error:
            self.get_logger().fatal(str(error))
            os._exit(_ABORTED)  # As the driver does: with no answer and no clean-up.

    def _has_stopped(self) -> bool:
        with self._lock:
            return not self._robot.is_stopping

    async def _home(self, request: Any, response: Any) -> Any:
        with self._lock:
            homing = self._robot.gripper.home()
        await self._waits.until(lambda: homing.answer, math.inf)
        return _answered(response, homing.answer or Reply(False))

    def _configure(self, settings: MockSettings) -> None:
        with self._lock:
            self._robot.carry(settings.payload_mass, settings.payload_center)
            self._robot.fault = "" if settings.fault == "none" else settings.fault

    def _status(self) -> Status:
        robot = self._robot
        values = {
            "controller": robot.active,
            "fault": robot.fault,
            "error_flag": robot.has_error,
            "skipped_periods": self._skipped,
        }
        trouble = robot.fault or ("an error waits for a recovery" if robot.has_error else "")
        return Status(WARN if trouble else OK, trouble or "no fault", values)


def _answered(response: Any, reply: Reply) -> Any:
    response.success = reply.success
    setattr(response, "error" if hasattr(response, "error") else "message", reply.complaint)
    return response


def _joint_state(stamp: Time, names: list[str], rows: np.ndarray) -> JointState:
    position, velocity, effort = rows.tolist()
    state = JointState(name=names, position=position, velocity=velocity, effort=effort)
    state.header.stamp = stamp
    return state


def main() -> None:
    run_node(MockDriver, lambda node: spin_with_loop(node, node.loop, loop_executor=DirectExecutor))
