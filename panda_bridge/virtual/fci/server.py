"""The loop that serves both ports and keeps the robot's time."""

import logging
import math
import select
import time
from collections import deque
from collections.abc import Callable

from panda_bridge.virtual.body import PERIOD
from panda_bridge.virtual.control_box import ControlBox
from panda_bridge.virtual.fci.arm_port import ArmPort
from panda_bridge.virtual.fci.fair_lock import FairLock
from panda_bridge.virtual.fci.hand_port import HandPort
from panda_bridge.virtual.fci.port import Port
from panda_bridge.virtual.fci.settings import FciSettings
from panda_bridge.virtual.fci.versions import versions_of

_log = logging.getLogger("panda-fci")
_LONGEST_SLEEP = 0.01
_LONGEST_LAG = 0.05  # Seconds behind the wall clock that are made up. More is a pause.
_LAG_REPORT_GAP = 10.0
# In lock-step, a client needs two states to start a motion. It then has long to answer the newest,
# but less than the second after which libfranka gives up.
_STARTING_STATES, _STARTING_GAP, _FIRST_PATIENCE = 2, 0.02, 0.5
_SETTLING_PERIODS = 500
_LOST_COMMANDS = (
    ". On a busy machine, commands are lost too, whatever the controller; --lockstep loses none"
)
_LONGEST_SILENCE = 0.3  # On a busy machine, settling can outlast libfranka's second.


class Server:
    """`watch` is called after each period. What is put in `orders` is called between two.

    Another thread may use the box's simulator, and change its objects, while it holds `lock`.
    """

    def __init__(self, settings: FciSettings, grace: float = 0.0) -> None:
        """After `stop`, its clients have `grace` seconds to leave."""
        self._grace = grace
        self._settings, self.box = settings, ControlBox(settings)
        self.box.is_locked = settings.locked
        versions = versions_of(self.box.robot, settings.protocol)
        self.arm = ArmPort(self.box, settings.address, versions)
        self._hand = HandPort(self.box, settings.address) if self.box.has_hand else None
        self._ports: list[Port] = [self.arm, *filter(None, [self._hand])]
        self.watch: Callable[[], None] = lambda: None
        self.orders: deque[Callable[[], object]] = deque()
        self.lock = FairLock()
        self._is_unsettled, self._stopped_at = True, math.inf
        self._due = self._sent_at = self._lag = 0.0
        self._lag_reported_at = -math.inf

    @property
    def has_client(self) -> bool:
        return any(port.has_client for port in self._ports)

    def run(self) -> None:
        """Until `stop`. It then closes the ports."""
        self.lock.acquire()
        self._due = self._sent_at = time.monotonic()
        try:
            self.box.follow_scene()
            while time.monotonic() < self._stopped_at + self._grace * self.has_client:
                self._serve(min(max(self._next_turn() - time.monotonic(), 0), _LONGEST_SLEEP))
                if (now := time.monotonic()) >= self._next_turn():
                    self._keep_time(now)
                    self._take_turn()
                if self._hand:
                    self._hand.report(now)
        finally:
            self.lock.release()
            for port in self._ports:
                port.close()

    def stop(self) -> None:
        self._stopped_at = min(self._stopped_at, time.monotonic())

    def _serve(self, seconds: float) -> None:
        # Unlike epoll, select waits for less than a millisecond.
        sockets = [each for port in self._ports for each in port.sockets()]
        self.lock.release()
        try:
            ready = select.select(sockets, [], [], seconds)[0]
        finally:
            self.lock.acquire()
        self.box.follow_scene()
        for port in self._ports:
            port.serve(ready)
        while self.orders:
            self.orders.popleft()()
            self.arm.notice_end()

    def _next_turn(self) -> float:
        """A client always has its whole time to answer, even when the server is behind."""
        motion = self.arm.motion
        is_in_step = motion is not None and motion.has_begun and not motion.is_async
        is_owed = motion is not None and is_in_step and motion.command is None
        if not self._settings.lockstep:
            return max(self._due, self._sent_at + self._settings.patience * is_owed)
        if self._is_unsettled and not self._is_active():
            return 0.0  # Before a quick client can ask for its next motion.
        if motion and not motion.has_begun and motion.command is None:
            is_early = self.arm.states_in_motion < _STARTING_STATES
            return self._sent_at + (_STARTING_GAP if is_early else _FIRST_PATIENCE)
        if is_in_step:
            return math.inf if is_owed else 0.0
        return 0.0 if self._is_active() and not motion else self._sent_at + PERIOD

    def _keep_time(self, now: float) -> None:
        """Set when the next period is due, and say so if time has been lost for good."""
        if (lag := now - self._due) >= _LONGEST_LAG:
            self._due = now
            self._lag += lag if self.arm.has_client and not self._settings.lockstep else 0
        self._due += PERIOD
        if self._lag and now - self._lag_reported_at >= _LAG_REPORT_GAP:
            _log.warning(
                "the simulation fell %.2f s behind the wall clock, so it is slower than a robot%s",
                self._lag,
                _LOST_COMMANDS if self._settings.patience < _LONGEST_LAG else "",
            )
            self._lag, self._lag_reported_at = 0.0, now

    def _take_turn(self) -> None:
        if not self._settings.lockstep or self._is_active():
            self._step()
            self._is_unsettled = True
        if self._settings.lockstep and self._is_unsettled and not self._is_active():
            self._settle()
        self.arm.report()
        self._sent_at = time.monotonic()

    def _settle(self) -> None:
        """How long a client takes between two motions must not change the second."""
        for _ in range(_SETTLING_PERIODS):
            self._step()
            if (now := time.monotonic()) - self._sent_at > _LONGEST_SILENCE:
                self._sent_at = now
                for port in self._ports:
                    port.repeat_state()
        self._is_unsettled = False

    def _is_active(self) -> bool:
        motion = self.arm.motion
        is_moving = motion is not None and (motion.has_begun or motion.command is not None)
        return is_moving or self.box.hand.is_busy or self.arm.waiting is not None

    def _step(self) -> None:
        self.arm.step()
        self.watch()
