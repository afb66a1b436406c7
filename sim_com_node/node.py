"""`sim_com_node`: torques in, states out."""

import threading
import time
from functools import partial

import mujoco
import rclpy
from rclpy.clock import Clock, ClockType
from std_msgs.msg import Float64MultiArray

from panda_core import topics
from panda_core.errors import CommandError
from panda_core.ros.arms import SIMULATOR, answer_whether_alone
from panda_core.ros.diagnostics import ERROR, OK, WARN, Status
from panda_core.ros.faults import SturdyNode
from panda_core.ros.loop import (
    WITH_OWN_CLOCK,
    WITHOUT_EVENTS,
    DirectExecutor,
    create_loop_node,
    set_clock,
    spin_with_loop,
)
from panda_core.ros.messages import any_publisher, to_stamp
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node
from panda_core.ros.torques import Senders, answered_ns, includes_gravity
from sim_com_node.cameras import CameraTopics
from sim_com_node.playback import Mode, Pacer, Playback
from sim_com_node.services import REPEAT_PERIOD, SimulationServices
from sim_com_node.settings import NodeSettings
from sim_com_node.simulator import Simulator
from sim_com_node.topics import SimulatorTopics
from sim_com_node.viewer import Viewer

_LOCKSTEP_QUEUE = 5000


class SimComNode(SturdyNode):
    def __init__(self) -> None:
        super().__init__(SIMULATOR, cli_args=WITH_OWN_CLOCK)
        log = self.get_logger()
        self._lock = threading.RLock()
        self._settings = settings = declare_parameters(self, NodeSettings, self._change_settings)
        self._diagnostics = diagnostics = self.report_status(
            self._status,
            ["refused_commands", "dropped_answers", "late_answers", "command_timeouts"],
        )
        # By default MuJoCo writes its warnings to a file in the working directory.
        mujoco.set_mju_user_warning(lambda text: diagnostics.complain("mujoco_warnings", text))
        self._simulator = simulator = Simulator(
            settings, lambda text: diagnostics.complain("command_timeouts", text)
        )
        self._viewer = (
            Viewer(simulator, settings.viewer, settings.viewer_port)
            if settings.viewer != "none"
            else None
        )
        self._cameras = cameras = CameraTopics(
            self,
            simulator,
            settings,
            partial(diagnostics.complain, "camera_failures"),
            settings.lockstep,
        )
        self.loop = create_loop_node(self)
        outputs = SimulatorTopics(self, self.loop, simulator, cameras)
        self._playback = Playback(
            simulator,
            settings.lockstep,
            outputs.publish,
            lambda text: log.error(text),
            outputs.mark_reset,
        )
        self._requests = SimulationServices(
            self, self._playback, self._lock, diagnostics, self._has_sender, cameras.periods_to_next
        )
        namespaces = ["", *simulator.scene.namespaces]
        for arm in namespaces:
            answer_whether_alone(self, SIMULATOR, arm)
        self._senders = {arm: Senders(self, arm) for arm in namespaces}
        self._periods_at_last_look = 0
        self._last_report = time.monotonic(), 0, 0

        # The wall clock wants the newest command, and lock-step wants every one.
        queue = any_publisher(_LOCKSTEP_QUEUE if settings.lockstep else 1)
        for arm in namespaces:
            self.loop.create_subscription(
                Float64MultiArray,
                topics.of_arm(arm, topics.TORQUES),
                partial(self._on_torques, arm),
                queue,
                event_callbacks=WITHOUT_EVENTS,
            )
        wall_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(REPEAT_PERIOD, self._look_after_idling, clock=wall_clock)
        if not settings.lockstep:
            self._pacer = Pacer(self._wall_period, time.monotonic())
            self._timer = self.loop.create_timer(self._wall_period, self._on_tick, clock=wall_clock)

        for change in simulator.model_changes:
            log.info(change)
        if overlap := simulator.scene.overlap_at_start(settings.keyframe):
            log.error(overlap)
        if arms := simulator.scene.namespaces:
            log.info(f"each of the arms has its topics in a namespace: {', '.join(arms)}")
        log.info(
            f"{simulator.model.nu} actuators, {len(simulator.joint_names)} joints, "
            f"{'lock-step' if settings.lockstep else 'wall clock'}; "
            "holding the arm until the first command on panda/joint_torques"
        )

    @property
    def _wall_period(self) -> float:
        return self._settings.control_period / self._settings.real_time_factor

    def _has_sender(self) -> bool:
        return any(senders.count() for senders in self._senders.values())

    def _on_torques(self, arm: str, message: Float64MultiArray) -> None:
        answered = answered_ns(message)
        with self._lock:
            late_before = self._simulator.late_answers
            try:
                if not self._playback.command(
                    message.data, answered, includes_gravity(message), arm
                ):
                    self._note_dropped_answer(answered or 0)
                elif self._simulator.late_answers > late_before:
                    self._note_late_answer(answered or 0)
            except CommandError as error:
                self._diagnostics.complain("refused_commands", f"command refused: {error}")

    def _note_late_answer(self, answered_ns: int) -> None:
        simulator = self._simulator
        self._diagnostics.complain(
            "late_answers",
            f"answers come too late: dropped one to a state that is "
            f"{simulator.state.time - answered_ns / 1e9:.3g} s old, as command_timeout is "
            f"{simulator.command_timeout:g} s. Lower real_time_factor, or use lockstep",
        )

    def _note_dropped_answer(self, answered_ns: int) -> None:
        if not self._playback.never_happened(answered_ns):
            self._diagnostics.count("dropped_answers")
            return
        self._diagnostics.complain(
            "dropped_answers",
            f"dropped an answer to the state at {answered_ns / 1e9} s, as the time is "
            f"{self._simulator.state.time} s; check that the label is f'{{sec}}.{{nanosec:09d}}'",
        )

    def _on_tick(self) -> None:
        with self._lock:
            for _ in range(self._pacer.due(time.monotonic())):
                self._playback.tick()

    def _look_after_idling(self) -> None:
        """Repeat a state that stands still, for a controller or a display that came late."""
        if self._requests.quitting:
            rclpy.try_shutdown()
            return
        set_clock(self, to_stamp(self._simulator.state.time_ns))
        gone = [arm for arm, senders in self._senders.items() if arm and not senders.count()]
        with self._lock:
            playback = self._playback
            for arm in gone:
                playback.stop_awaiting(arm)
            waits = playback.lockstep or playback.mode is not Mode.PLAYING
            if waits and playback.periods_run == self._periods_at_last_look:
                playback.repeat()
            self._periods_at_last_look = playback.periods_run

    def _change_settings(self, settings: NodeSettings) -> None:
        with self._lock:
            self._settings = self._cameras.settings = settings
            self._simulator.command_timeout = settings.command_timeout
            if not settings.lockstep and self._pacer.period != self._wall_period:
                self._pacer = Pacer(self._wall_period, time.monotonic())
                self._timer.timer_period_ns = round(self._wall_period * 1e9)
                self._timer.reset()
                if executor := self.loop.executor:
                    executor.wake()

    def _status(self) -> Status:
        simulator, playback, settings = self._simulator, self._playback, self._settings
        then, periods_then, late_then = self._last_report
        now, periods, late = time.monotonic(), playback.periods_run, simulator.late_answers
        self._last_report = now, periods, late
        factor = (periods - periods_then) * settings.control_period / (now - then)
        values = {
            "real_time_factor": f"{factor:.3f}",
            "simulated_time": simulator.state.time,
            "command_age": simulator.command_age,
            "clamped_commands": simulator.clamped_commands,
            "held": simulator.held,
        }
        for conflict in filter(None, (senders.conflict() for senders in self._senders.values())):
            return Status(ERROR, conflict, values)
        if simulator.diverged:
            return Status(ERROR, "diverged: paused at the last good state until a reset", values)
        if playback.mode is not Mode.PLAYING:
            return Status(OK, playback.mode.name.lower(), values)
        if late > late_then:
            holding = "holding the arm: " if simulator.held else ""
            return Status(WARN, f"{holding}answers come too late", values)
        if simulator.held:
            names = simulator.held_arms if simulator.scene.namespaces else []
            return Status(WARN, f"{' '.join(['holding the arm', *names])}: no command", values)
        if not settings.lockstep and factor < 0.9 * settings.real_time_factor:
            return Status(WARN, "slower than real_time_factor asks", values)
        return Status(OK, "playing", values)

    def destroy_node(self) -> None:
        self._cameras.close()
        if self._viewer:
            self._viewer.close()
        mujoco.set_mju_user_warning(None)
        super().destroy_node()


def main() -> None:
    run_node(SimComNode, lambda node: spin_with_loop(node, node.loop, loop_executor=DirectExecutor))
