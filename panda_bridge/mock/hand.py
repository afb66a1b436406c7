"""The hand as its driver presents it, habits included. No ROS."""

from panda_bridge.driver import Grip, Reply, Request
from panda_bridge.mock.body import PERIOD
from panda_bridge.steps import Steps
from panda_control.laws.gripper import Gripper

HOMED_WIDTH = 0.0797
DEFAULT_EPSILON = 0.005
_SAME_GAP = 1e-4
_NO_FORCE = 1e-6  # `Gripper` would take zero for its default.


class MockHand:
    """`epsilon` is how much wider than its goal a grasp may end. `mass` is as for `Gripper`."""

    def __init__(self, position: float, mass: float, homed: bool) -> None:
        self.max_width = HOMED_WIDTH if homed else 0.0
        self.epsilon = DEFAULT_EPSILON
        self.is_grasped = False
        self._force = 0.0
        self._gripper, self._mass = Gripper(position, 0.0, mass), mass
        self._work: Steps[None] | None = None

    @property
    def gap(self) -> float:
        return 2 * self._gripper.position

    def grip(self, position: float, force: float) -> Request[Grip]:
        """The driver's gripper action."""
        opens = 2 * position >= self.gap
        if not 0 <= 2 * position <= self.max_width:
            return Request(Grip(False, 0.0))
        if abs(2 * position - self.gap) < _SAME_GAP:
            return Request(Grip(True, self.gap))
        if self._work or (self.is_grasped and not opens):
            return Request(Grip(False, self.gap))

        def cancel() -> None:
            if not request.answer:
                request.answer, self._work = Grip(False, 0.0), None
                self._let_go()

        request = Request[Grip](cancel=cancel)
        self._work = self._grip(request, position, 0.0 if opens else max(force, _NO_FORCE))
        return request

    def home(self) -> Request[Reply]:
        if self._work:
            return Request(Reply(False, "the hand is busy"))
        request = Request[Reply]()
        self._work = self._home(request)
        return request

    def force(self, position: float, velocity: float) -> float:
        """The tendon's, for the next period."""
        if self._work and next(self._work, self) is self:
            self._work = None
        self._force = self._gripper.force(position, velocity, PERIOD)
        return self._force

    def _grip(self, request: Request[Grip], position: float, force: float) -> Steps[None]:
        reached = yield from self._move(position, force)
        if force and self.gap > 2 * position + self.epsilon:
            reached = False
            self._let_go()
        self.is_grasped = reached and bool(force) and self._force <= -force
        request.answer = Grip(reached, self.gap)

    def _home(self, request: Request[Reply]) -> Steps[None]:
        for position in 0.0, HOMED_WIDTH / 2:
            yield from self._move(position, 0.0)
        self.max_width, self.is_grasped = HOMED_WIDTH, False
        request.answer = Reply(True)

    def _move(self, position: float, force: float) -> Steps[bool]:
        goal = self._gripper.command(position, force)
        while not goal.done:
            yield
        return not goal.failure

    def _let_go(self) -> None:
        self.is_grasped = False
        self._gripper = Gripper(self._gripper.position, 0.0, self._mass)
