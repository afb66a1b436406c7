"""Connects a `Stopper` to the driver: states in, torques out, and the switch back to holding."""

import math
import time

import numpy as np
from controller_manager_msgs.srv import SwitchController
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from panda_bridge.profiles import EFFORT_CONTROLLER, HOLDING_CONTROLLER, SWITCH_SERVICE, Profile
from panda_bridge.stopper import Phase, Stopper
from panda_core.ros.joint_states import JointReader
from panda_core.ros.messages import to_duration, to_seconds

BRIDGE_HEARTBEAT = "panda/bridge_heartbeat"  # True while the effort controller may be active.
GUARD_HEARTBEAT = "panda/guard_heartbeat"  # True while the guard stands ready.
TICK_PERIOD = 0.005
LONGEST_SHUTDOWN = 1.5
_RETRY_PERIOD = 0.2


class Driver:
    def __init__(
        self, node: Node, profile: Profile, stopper: Stopper, switch_timeout: float
    ) -> None:
        self._stopper, self._switch_timeout = stopper, switch_timeout
        self._read = JointReader(profile.joints)
        self._efforts = node.create_publisher(Float64MultiArray, f"{EFFORT_CONTROLLER}/commands", 1)
        self._message = Float64MultiArray(data=[0.0] * 7)
        self._torques = np.asarray(self._message.data)
        self._switch = node.create_client(SwitchController, SWITCH_SERVICE)
        self._holding: Future | None = None
        self._asked_at = -math.inf

    def is_there(self) -> bool:
        return self._switch.service_is_ready() and self._efforts.get_subscription_count() > 0

    def on_state(self, state: JointState) -> None:
        """Raises a CommandError for one that cannot be read."""
        stamp = to_seconds(state.header.stamp)
        joints, lateness = self._read(state), time.time() - stamp
        self.send(self._stopper.on_state(time.monotonic(), stamp, joints, lateness))

    def on_tick(self) -> None:
        now = time.monotonic()
        self.send(self._stopper.on_tick(now))
        if self._stopper.phase is Phase.RELEASING:
            self._keep_asking_to_hold(now)

    def send(self, torques: np.ndarray | None) -> None:
        if torques is not None:
            self._torques[:] = torques
            self._efforts.publish(self._message)

    def switch(self, activate: list[str], deactivate: list[str], strict: bool = False) -> Future:
        """Unless `strict`, a controller that is already as asked is no failure."""
        request = SwitchController.Request(
            activate_controllers=activate,
            deactivate_controllers=deactivate,
            activate_asap=True,
            timeout=to_duration(self._switch_timeout),
        )
        request.strictness = request.STRICT if strict else request.BEST_EFFORT
        return self._switch.call_async(request)

    def hold(self) -> Future:
        return self.switch([HOLDING_CONTROLLER], [EFFORT_CONTROLLER])

    def _keep_asking_to_hold(self, now: float) -> None:
        if self._holding is not None:
            answered = self._holding.done()
            if answered and self._holding.result().ok:
                self._holding = None
                self._stopper.held()
                return
            if now - self._asked_at < (_RETRY_PERIOD if answered else self._switch_timeout):
                return
            self._switch.remove_pending_request(self._holding)
        self._holding, self._asked_at = self.hold(), now
