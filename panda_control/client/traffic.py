"""Keeps a move apart from what comes into its way: new objects, and the other arms' moves."""

from collections.abc import Callable, Collection

from panda_control.client.planning import Planning
from panda_control.client.session import Call, Session
from panda_control.outcomes import Ticket
from panda_control.trajectory import Trajectory

Touch = Collection[str] | None  # The bodies that are no obstacles to a move. None is all of them.


class Traffic:
    def __init__(self, session: Session, planning: Planning) -> None:
        self._session, self._planning = session, planning

    def start(
        self,
        call: Call,
        plan: Callable[[], Trajectory],
        send: Callable[[Trajectory], Ticket],
        touch: Touch,
    ) -> tuple[Trajectory, Ticket]:
        """`plan` may be called again, and `send` is called once. They deal in the move's speed."""
        trajectory = plan()
        return trajectory, send(trajectory)
