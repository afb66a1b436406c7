"""`fci_node`: `panda-fci`, with the simulator's topics and services for its scene."""

import gc
import sys
import threading
import time
from functools import partial

import mujoco
import rclpy
from builtin_interfaces.msg import Time

from panda_bridge.virtual.fci.cli import serve
from panda_bridge.virtual.fci.real_robots import require_no_real_robot
from panda_bridge.virtual.fci.server import Server
from panda_bridge.virtual.fci.settings import FciNodeSettings
from panda_core.errors import PandaError
from panda_core.ros.arms import SIMULATOR
from panda_core.ros.diagnostics import OK, WARN, Status
from panda_core.ros.faults import SturdyNode
from panda_core.ros.loop import WITHOUT_CLOCK_TOPIC, LeanExecutor
from panda_core.ros.messages import NANOSECONDS, to_stamp
from panda_core.ros.parameters import declare_parameters
from panda_core.ros.process import run_node, until_shutdown
from panda_core.ros.scenes import ScenePublisher
from panda_core.threads import THREAD_TURN
from panda_core.topics import SLOW_PERIOD_NS
from sim_com_node.cameras import CameraTopics
from sim_com_node.entities import WorldServices
from sim_com_node.measurements import Measurements
from sim_com_node.topics import ArmTopics, SceneTopics
from sim_com_node.world import SimulatedWorld

_GRACE = 1.0  # Seconds. At Ctrl-C, a driver that outlived its robot would flood the log.
_WATCH_PERIOD = 0.2  # Seconds. A driver takes longer from connecting to its first command.


class FciNode(SturdyNode):
    """Its stamps are the wall clock's, as those of the driver are."""

    def __init__(self) -> None:
        super().__init__("fci_node", parameter_overrides=WITHOUT_CLOCK_TOPIC)
        self._settings = settings = declare_parameters(self, FciNodeSettings, self._configure)
        self._diagnostics = diagnostics = self.report_status(self._status)
        mujoco.set_mju_user_warning(partial(diagnostics.complain, "mujoco_warnings"))
        self._server = server = Server(settings, _GRACE)
        self._simulator = simulator = server.box.simulator
        self._last_report = time.monotonic(), 0.0
        self._failure: Exception | None = None

        complain = partial(diagnostics.complain, "camera_failures")
        self._cameras, self._stamp = CameraTopics(self, simulator, settings, complain), Time()
        measured = Measurements(simulator)
        self._scene_topics = SceneTopics(self, simulator, self._cameras, measured, self._stamp)
        self._arm_topics = self._scenes = None
        if not settings.bridged:
            self._arm_topics = ArmTopics(self, simulator, "")
            arms = {arm: arm for arm in ["", *simulator.scene.namespaces]}
            self._scenes = ScenePublisher(self, simulator.scene, arms)
        world = SimulatedWorld(simulator, server.lock)
        # Under the simulator's name, so that what was written for it places the objects here too.
        WorldServices(
            self, SIMULATOR, world, self._announce, diagnostics, lambda: to_stamp(time.time_ns())
        )
        self.create_timer(SLOW_PERIOD_NS / NANOSECONDS, self._publish)
        self.create_timer(_WATCH_PERIOD, require_no_real_robot)
        if overlap := simulator.scene.overlap_at_start(settings.keyframe):
            self.get_logger().error(overlap)

    def run(self) -> None:
        """The robot's loop has this thread, and ROS another. When one ends, both do."""
        sys.setswitchinterval(THREAD_TURN)
        gc.freeze()
        (thread := threading.Thread(target=self._spin, daemon=True)).start()
        try:
            serve(self._server, self._settings)
            if self._failure:
                raise self._failure
        except PandaError as error:
            sys.exit(f"error: {error}")
        except KeyboardInterrupt:  # A second one gives up on the video.
            sys.exit(130)
        finally:
            rclpy.try_shutdown()
            thread.join()

    def stop(self) -> None:
        self._server.stop()

    def _spin(self) -> None:
        (executor := LeanExecutor()).add_node(self)
        try:
            until_shutdown(executor.spin)
        except Exception as error:
            self._failure = error
        self.stop()

    def _publish(self) -> None:
        with self._server.lock:
            now = time.time_ns()
            self._stamp.sec, self._stamp.nanosec = divmod(now, NANOSECONDS)
            if self._arm_topics:
                self._arm_topics.publish(self._simulator.state._replace(time_ns=now))
            self._scene_topics.publish(now)

    def _announce(self) -> None:
        if self._scenes:
            self._scenes.publish(self._simulator.scene, self._simulator.placings)

    def _configure(self, settings: FciNodeSettings) -> None:
        payload = settings.payload_mass, settings.payload_center
        with self._server.lock:
            self._server.box.follow_scene()
            self._server.box.carry(*payload)
        self._cameras.settings = settings

    def _status(self) -> Status:
        box, (then, time_then) = self._server.box, self._last_report
        self._last_report = now, simulated = time.monotonic(), box.time
        values = {
            "real_time_factor": f"{(simulated - time_then) / (now - then):.3f}",
            "simulated_time": simulated,
            "errors": ", ".join(error.name.lower() for error in sorted(box.errors)),
        }
        if not self._server.has_client:
            return Status(WARN, "no driver is connected", values)
        return Status(WARN if box.errors or box.button else OK, box.true_mode.name.lower(), values)

    def destroy_node(self) -> None:
        self._cameras.close()
        mujoco.set_mju_user_warning(None)
        super().destroy_node()


def main() -> None:
    run_node(FciNode, FciNode.run, on_signal=FciNode.stop)


if __name__ == "__main__":
    main()
