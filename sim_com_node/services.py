"""The simulation_interfaces services: pause, step, reset, and free bodies."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import rclpy
from rclpy.node import Node
from simulation_interfaces import srv
from simulation_interfaces.msg import Result, SimulationState, SimulatorFeatures

from panda_core.errors import CommandError, ModelError, PandaError
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.messages import from_pose, from_vector, to_pose, to_stamp, to_vector
from sim_com_node.bodies import WORLD, BodyState, get_body, set_body
from sim_com_node.playback import Mode, Playback

MAX_STEPS = 1_000_000
_STEPS_AT_ONCE = 200  # A long request looks for Ctrl-C this often.
_FEATURES = [
    SimulatorFeatures.ENTITY_STATE_GETTING,
    SimulatorFeatures.ENTITY_STATE_SETTING,
    SimulatorFeatures.SIMULATION_RESET,
    SimulatorFeatures.SIMULATION_RESET_TIME,
    SimulatorFeatures.SIMULATION_RESET_STATE,
    SimulatorFeatures.SIMULATION_STATE_GETTING,
    SimulatorFeatures.SIMULATION_STATE_SETTING,
    SimulatorFeatures.SIMULATION_STATE_PAUSE,
    SimulatorFeatures.STEP_SIMULATION_SINGLE,
    SimulatorFeatures.STEP_SIMULATION_MULTIPLE,
]


class _Refusal(PandaError):
    """A refusal with a result code of its own."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class SimulationServices:
    """`lock` guards `playback` against the step loop, which runs in another thread."""

    def __init__(
        self, node: Node, playback: Playback, lock: AbstractContextManager, diagnostics: Diagnostics
    ) -> None:
        self._node, self._playback = node, playback
        self._lock, self._diagnostics = lock, diagnostics
        self.quitting = False
        self._serve(srv.ResetSimulation, "reset_simulation", self._reset)
        self._serve(srv.StepSimulation, "step_simulation", self._step)
        self._serve(srv.GetSimulationState, "get_simulation_state", self._get_mode)
        self._serve(srv.SetSimulationState, "set_simulation_state", self._set_mode)
        self._serve(srv.GetEntityState, "get_entity_state", self._get_body)
        self._serve(srv.SetEntityState, "set_entity_state", self._set_body)
        node.create_service(srv.GetSimulatorFeatures, "~/get_simulator_features", self._features)

    def _serve(self, kind: type, name: str, handle: Callable[[Any, Any], None]) -> None:
        def respond(request: Any, response: Any) -> Any:
            try:
                with self._lock:
                    handle(request, response)
                response.result.result = Result.RESULT_OK
            except PandaError as error:
                response.result = Result(result=_code_of(error), error_message=str(error))
                self._diagnostics.complain("refused_requests", f"{name} refused: {error}")
            return response

        self._node.create_service(kind, f"~/{name}", respond)

    def _features(self, request: Any, response: Any) -> Any:
        response.features.features = _FEATURES
        response.features.custom_info = "MuJoCo. A step is a control period; entities: free bodies."
        return response

    def _reset(self, request: Any, response: Any) -> None:
        scope = request.scope or request.SCOPE_ALL
        known = request.SCOPE_TIME | request.SCOPE_STATE | request.SCOPE_SPAWNED
        if scope != request.SCOPE_ALL and scope & ~known:
            raise _Refusal(
                Result.RESULT_FEATURE_UNSUPPORTED,
                f"scope must be 0, 255, or a sum of 1 (time), 2 (state) and 4, not {scope}",
            )
        self._playback.reset(bool(scope & request.SCOPE_TIME), bool(scope & request.SCOPE_STATE))

    def _step(self, request: Any, response: Any) -> None:
        if not 1 <= request.steps <= MAX_STEPS:
            raise CommandError(f"steps must be from 1 to {MAX_STEPS}, not {request.steps}")
        for left in range(request.steps, 0, -_STEPS_AT_ONCE):
            if rclpy.ok():
                self._playback.step(min(left, _STEPS_AT_ONCE))

    def _get_mode(self, request: Any, response: Any) -> None:
        response.state.state = int(self._playback.mode)

    def _set_mode(self, request: Any, response: Any) -> None:
        wanted, current = request.state.state, self._playback.mode
        if wanted == SimulationState.STATE_QUITTING:
            self.quitting = True
            return
        if wanted not in list(Mode):
            raise _Refusal(
                response.INCORRECT_TRANSITION,
                f"state must be 0 (stopped), 1 (playing), 2 (paused) or 3 (quitting), not {wanted}",
            )
        if wanted == current:
            raise _Refusal(response.ALREADY_IN_TARGET_STATE, f"already {current.name.lower()}")
        if (current, wanted) == (Mode.STOPPED, Mode.PAUSED):
            raise _Refusal(response.INCORRECT_TRANSITION, "it is stopped; play or step it")
        try:
            self._playback.set_mode(Mode(wanted))
        except PandaError as error:
            raise _Refusal(response.STATE_TRANSITION_ERROR, str(error)) from error

    def _get_body(self, request: Any, response: Any) -> None:
        simulator, state = self._playback.simulator, response.state
        body = get_body(simulator, request.entity)
        state.header.stamp = to_stamp(simulator.state.time_ns)
        state.header.frame_id = WORLD
        state.pose = to_pose(body.position, body.quaternion)
        state.twist.linear = to_vector(body.linear_velocity)
        state.twist.angular = to_vector(body.angular_velocity)

    def _set_body(self, request: Any, response: Any) -> None:
        state = request.state
        if state.header.frame_id not in ("", WORLD):
            raise CommandError(f"frame_id must be empty or {WORLD}, not '{state.header.frame_id}'")
        body = BodyState(
            *from_pose(state.pose),
            from_vector(state.twist.linear),
            from_vector(state.twist.angular),
        )
        try:
            set_body(self._playback.simulator, request.entity, body)
        except CommandError as error:
            raise _Refusal(response.INVALID_POSE, str(error)) from error


def _code_of(error: PandaError) -> int:
    if isinstance(error, _Refusal):
        return error.code
    not_found = isinstance(error, ModelError)
    return Result.RESULT_NOT_FOUND if not_found else Result.RESULT_OPERATION_FAILED
