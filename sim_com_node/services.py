"""The simulation_interfaces services that need a simulation: pause, step and reset."""

import json
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from rclpy.node import Node
from simulation_interfaces import srv
from simulation_interfaces.msg import Result, SimulationState, SimulatorFeatures
from std_msgs.msg import String
from std_srvs.srv import Trigger

from panda_core.errors import CommandError, PandaError
from panda_core.ros.diagnostics import Diagnostics
from panda_core.ros.messages import to_stamp
from panda_core.ros.scenes import ScenePublisher
from panda_core.topics import CLAIMS, SURVEY
from sim_com_node.claims import Claim, ClaimBoard
from sim_com_node.entities import Refusal, WorldServices
from sim_com_node.playback import Mode, Playback
from sim_com_node.world import SimulatedWorld

MAX_STEPS = 1_000_000
_STEPS_AT_ONCE = 200  # A long request looks for Ctrl-C this often.
REPEAT_PERIOD = 0.2  # Seconds between the copies of a state that stands still.
_LOOK_PERIOD, _PATIENCE = 0.001, 10.0
_FEATURES = [
    SimulatorFeatures.SPAWNING,
    SimulatorFeatures.DELETING,
    SimulatorFeatures.SPAWNING_RESOURCE_STRING,
    SimulatorFeatures.ENTITY_STATE_GETTING,
    SimulatorFeatures.ENTITY_STATE_SETTING,
    SimulatorFeatures.SIMULATION_RESET,
    SimulatorFeatures.SIMULATION_RESET_TIME,
    SimulatorFeatures.SIMULATION_RESET_STATE,
    SimulatorFeatures.SIMULATION_RESET_SPAWNED,
    SimulatorFeatures.SIMULATION_STATE_GETTING,
    SimulatorFeatures.SIMULATION_STATE_SETTING,
    SimulatorFeatures.SIMULATION_STATE_PAUSE,
    SimulatorFeatures.STEP_SIMULATION_SINGLE,
    SimulatorFeatures.STEP_SIMULATION_MULTIPLE,
]


class SimulationServices:
    """`lock` guards `playback` against the step loop, which runs in another thread."""

    def __init__(
        self,
        node: Node,
        playback: Playback,
        lock: AbstractContextManager,
        diagnostics: Diagnostics,
        has_sender: Callable[[], bool],
        periods_to_frame: Callable[[], int],
    ) -> None:
        self._playback, self._lock, self._diagnostics = playback, lock, diagnostics
        self._has_sender, self._periods_to_frame = has_sender, periods_to_frame
        self._world = world = SimulatedWorld(playback.simulator, lock)
        self.quitting = False
        self._board = ClaimBoard(playback.simulator)
        self._scenes = ScenePublisher(
            node, world.scene, {arm: arm for arm in ["", *world.scene.namespaces]}
        )
        serve = WorldServices(node, "~", world, self._announce, diagnostics, self._stamp).serve
        serve(srv.ResetSimulation, "reset_simulation", self._reset)
        serve(srv.StepSimulation, "step_simulation", self._step)
        serve(srv.GetSimulationState, "get_simulation_state", self._get_mode)
        serve(srv.SetSimulationState, "set_simulation_state", self._set_mode)
        node.create_service(srv.GetSimulatorFeatures, "~/get_simulator_features", self._features)
        node.create_subscription(String, f"~/{CLAIMS}", self._claim, 100)
        node.create_service(Trigger, f"~/{SURVEY}", self._survey)

    def _stamp(self) -> Time:
        return to_stamp(self._playback.simulator.state.time_ns)

    def _announce(self) -> None:
        self._scenes.publish(self._world.scene, self._playback.simulator.placings)

    def _claim(self, message: String) -> None:
        try:
            claim = Claim.read(message.data)
            with self._lock:
                self._board.post(claim)
        except PandaError as error:
            self._diagnostics.complain("refused_requests", f"{CLAIMS} refused: {error}")

    def _survey(self, request: Any, response: Any) -> Any:
        """All of one instant, since a held object would otherwise lag behind a moving hand."""
        with self._lock:
            data, claims = self._playback.simulator.data, self._board.standing()
            state = [each.ravel().tolist() for each in (data.qpos, data.mocap_pos, data.mocap_quat)]
        scene, ways = (self._scenes.run, self._scenes.revision), [each.plain() for each in claims]
        response.success = True
        response.message = json.dumps([scene, state, ways, self._board.count])
        return response

    def _features(self, request: Any, response: Any) -> Any:
        response.features.features, response.features.spawn_formats = _FEATURES, ["mjcf", "urdf"]
        response.features.custom_info = "MuJoCo. A step is a control period."
        return response

    def _reset(self, request: Any, response: Any) -> None:
        scope = request.scope or request.SCOPE_ALL
        known = request.SCOPE_TIME | request.SCOPE_STATE | request.SCOPE_SPAWNED
        if scope != request.SCOPE_ALL and scope & ~known:
            raise Refusal(
                Result.RESULT_FEATURE_UNSUPPORTED,
                f"scope must be 0, 255, or a sum of 1 (time), 2 (state) and 4 (objects), "
                f"not {scope}",
            )
        if scope & request.SCOPE_SPAWNED:
            self._world.restore_objects(arms_stay=not scope & request.SCOPE_STATE)
        elif scope & request.SCOPE_STATE:
            self._world.detach_all()
        with self._lock:
            self._playback.reset(
                bool(scope & request.SCOPE_TIME), bool(scope & request.SCOPE_STATE)
            )

    def _step(self, request: Any, response: Any) -> None:
        if not 1 <= request.steps <= MAX_STEPS:
            raise CommandError(f"steps must be from 1 to {MAX_STEPS}, not {request.steps}")
        left = request.steps
        if self._playback.is_answered_by_stamp and self._has_sender():
            left = self._step_with_answers(left)
        while left and rclpy.ok():
            with self._lock:
                self._playback.step(count := min(left, _STEPS_AT_ONCE, self._periods_to_frame()))
            left -= count

    def _step_with_answers(self, periods: int) -> int:
        """It returns those that are left if the answers end, as a killed controller's do."""
        playback, left, repeats = self._playback, periods, self._playback.repeated_answers
        with self._lock:
            playback.grant(periods)
        moved_at = repeated_at = time.monotonic()
        try:
            while playback.granted and rclpy.ok():
                time.sleep(_LOOK_PERIOD)
                with self._lock:
                    now = time.monotonic()
                    if playback.repeated_answers != repeats:
                        repeats, moved_at = playback.repeated_answers, now
                    if playback.granted != left:
                        left, moved_at, repeated_at = playback.granted, now, now
                    elif playback.simulator.diverged or now - moved_at > _PATIENCE:
                        playback.is_answered_by_stamp = False
                        return left
                    elif now - repeated_at > REPEAT_PERIOD:  # The answer may have been lost.
                        repeated_at = now
                        playback.repeat()
        finally:
            with self._lock:
                playback.granted = 0
        return 0

    def _get_mode(self, request: Any, response: Any) -> None:
        response.state.state = int(self._playback.mode)

    def _set_mode(self, request: Any, response: Any) -> None:
        wanted, current = request.state.state, self._playback.mode
        if wanted == SimulationState.STATE_QUITTING:
            self.quitting = True
            return
        if wanted not in list(Mode):
            raise Refusal(
                response.INCORRECT_TRANSITION,
                f"state must be 0 (stopped), 1 (playing), 2 (paused) or 3 (quitting), not {wanted}",
            )
        if wanted == current:
            raise Refusal(response.ALREADY_IN_TARGET_STATE, f"already {current.name.lower()}")
        if (current, wanted) == (Mode.STOPPED, Mode.PAUSED):
            raise Refusal(response.INCORRECT_TRANSITION, "it is stopped; play or step it")
        if wanted == Mode.STOPPED:
            self._world.restore_objects()
        try:
            with self._lock:
                self._playback.set_mode(Mode(wanted))
        except PandaError as error:
            raise Refusal(response.STATE_TRANSITION_ERROR, str(error)) from error
