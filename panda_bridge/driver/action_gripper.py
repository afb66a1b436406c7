"""Any gripper behind a GripperCommand action, with the meanings that it has in simulation.

Such an action takes a position of the driven joint. Its result says little: Robotiq's driver
reports no velocity, so its controller tells of a stall while the fingers are still on their way.
The joint's positions therefore decide how a goal ends.
"""

import math
import posixpath
from collections.abc import Callable, Sequence

import numpy as np

from panda_bridge.driver.interface import Driver
from panda_bridge.settings import BridgeSettings, GripperSettings
from panda_control.hardware.hand import GOAL_TIMEOUTS, OVERRUN, DrivenHand, Goal
from panda_control.hardware.requests import Clock, Coroutine
from panda_core.errors import CommandError, ParameterError
from panda_core.gripper import Gripper

# What the drivers of the bundled grippers report when open and when closed.
_KNOWN_RANGES = dict.fromkeys(("robotiq_2f85", "droid_gripper"), (0.0, 0.7929))
# Shares of the gap's travel. One step of a Robotiq's encoder is 0.0044.
_STILL, _PLAY, _OUT_OF_RANGE = 0.006, 0.02, 0.25
# Fingers are at rest when they have been still for this many seconds, and this many states.
_REST, _START, _STATES = 0.2, 0.5, 10


class DriverJoint:
    """The driven joint as the gripper's driver has it: its topic, its name and its units."""

    def __init__(self, gripper: Gripper, settings: GripperSettings) -> None:
        self._gripper, self._is_named = gripper, bool(settings.gripper_joint)
        self.name = settings.gripper_joint or gripper.joints[0].partition("tool_")[2]
        namespace = posixpath.dirname(posixpath.dirname(settings.gripper_action))
        self.topic = settings.gripper_states or posixpath.join(namespace, "joint_states")
        self._own = tuple(gripper.stroke.postures[[-1, 0], 0].tolist())
        if any(settings.gripper_range):
            self._ends = settings.gripper_range
        else:
            self._ends = _KNOWN_RANGES.get(gripper.name, self._own)
        if self._ends[0] == self._ends[1]:
            raise ParameterError("gripper_range needs two different positions: open, and closed")

    def find(self, names: Sequence[str], positions: Sequence[float]) -> float | None:
        """Its position in a message, unless that is one of the bridge's own."""
        if self._gripper.joints[0] in names and len(names) > len(self._gripper.joints):
            return None
        found = [
            position
            for name, position in zip(names, positions, strict=False)
            if name == self.name or (not self._is_named and name.endswith(self.name))
        ]
        if not found and not self._is_named and len(names) == 1:
            found = list(positions[:1])
        return found[0] if len(found) == 1 and math.isfinite(found[0]) else None

    def is_in_range(self, position: float) -> bool:
        return -_OUT_OF_RANGE < _rescaled(position, self._ends, (0, 1)) < 1 + _OUT_OF_RANGE

    def gap(self, position: float) -> float:
        gripper = self._gripper
        gap = float(gripper.gap_at(_rescaled(position, self._ends, self._own)))
        return min(max(gap, gripper.narrowest), gripper.widest)

    def position(self, gap: float) -> float:
        return _rescaled(float(self._gripper.posture(gap)[0]), self._own, self._ends)


def _rescaled(value: float, old: Sequence[float], new: Sequence[float]) -> float:
    return new[0] + (value - old[0]) / (old[1] - old[0]) * (new[1] - new[0])


class ActionGripper(DrivenHand):
    def __init__(
        self,
        gripper: Gripper,
        report: Callable[[str], None],
        driver: Driver,
        settings: BridgeSettings,
        clock: Clock,
    ) -> None:
        super().__init__(gripper, report, settings.switch_timeout, clock)
        self._driver = driver
        self._joint, self._action = DriverJoint(gripper, settings), settings.gripper_action
        self.states_topic = self._joint.topic
        travel = gripper.widest - gripper.narrowest
        self._still, self._play = _STILL * travel, _PLAY * travel
        self._started_at, self._heard_at, self._states = clock(), -math.inf, 0
        self._held: float | None = None
        self._strange: float | None = None

    @property
    def is_awaited(self) -> bool:
        return self.gap is None and self._clock() - self._started_at < self._timeout

    @property
    def warning(self) -> str:
        if self._strange is not None:
            return f"the gripper's driver reports {self._strange:g}; set gripper_range to its units"
        if self._clock() - self._heard_at > self._timeout:
            return (
                f"{self.states_topic} does not tell where {self._joint.name} is; check that the "
                "gripper's driver runs, and the parameters gripper_states and gripper_joint"
            )
        return ""

    def on_state(self, names: Sequence[str], positions: Sequence[float]) -> np.ndarray | None:
        if (position := self._joint.find(names, positions)) is None:
            return None
        self._strange = None if self._joint.is_in_range(position) else position
        if self._strange is not None:
            return None
        if self.gap is None:
            self._driver.takes_grips()  # It connects, well before the first goal.
        self.gap, self._heard_at = self._joint.gap(position), self._clock()
        self._states += 1
        return self.gripper.posture(self.gap)

    def _absence(self) -> str:
        if not self._driver.takes_grips():
            return f"{self._action} is not served; check that the gripper's driver runs"
        return self.warning

    def _holds_something(self) -> bool:
        """Not if it has slipped out, or if someone opened the fingers behind the bridge's back."""
        held, gap = self._held, self.gap or 0.0
        return held is not None and self.gripper.holds(gap) and gap < held + self._play

    def _reach(self, goal: Goal, start: float) -> Coroutine[None]:
        gripper = self.gripper
        is_shut = goal.gap <= gripper.narrowest
        if goal.holds and (is_shut or goal.gap < start - self._still):
            aim = max(goal.gap - OVERRUN, gripper.narrowest)
            found = yield from self._travel(goal, aim, goal.force or gripper.default_force)
            if found > gripper.widest - self._still:
                raise CommandError("the fingers did not move; check that the gripper is activated")
            if is_shut or found > aim + self._play:
                self._held = found
                return
            start = found
        elif goal.holds and goal.gap < start + self._still:
            return
        self._held = None
        found = yield from self._travel(goal, goal.gap, gripper.default_force)
        if abs(found - goal.gap) > self._play:
            if found > goal.gap and abs(found - start) <= self._still:
                self._held = found  # It may be a grasp from before the bridge started.
            else:
                self._stay()
            self._fail_at_obstacle(goal, "closing" if found > goal.gap else "opening")

    def _travel(self, goal: Goal, aim: float, force: float) -> Coroutine[float]:
        """The gap at which the fingers come to rest."""
        request = self._driver.grip(self._joint.position(aim), force)
        deadline = self._clock() + GOAL_TIMEOUTS * self._timeout
        start = last = self.gap or 0.0
        since, states = self._clock(), self._states
        while True:
            yield
            now, gap = self._clock(), self.gap or 0.0
            if request.answer and request.answer.is_rejected:
                raise CommandError(f"{self._action} rejected the goal; see the log of its driver")
            if goal.outcome and self._waiting_goal:
                raise CommandError(goal.outcome.reason)
            if abs(gap - last) > self._still:
                if goal.outcome:  # Fingers that stand still may hold something, so they are left.
                    self._stay()
                    raise CommandError(goal.outcome.reason)
                last, since, states = gap, now, self._states
            has_begun = last != start or abs(gap - aim) <= self._still
            is_still = now - since >= (_REST if has_begun else _START)
            if is_still and self._states - states >= _STATES and (last != start or request.answer):
                return gap
            if now > deadline:
                raise CommandError(self.warning or f"{self._action} does not end its goal")

    def _stay(self) -> None:
        """A cancel would not stop them, once the driver has ended its goal."""
        self._driver.grip(self._joint.position(self.gap or 0.0), self.gripper.default_force)
