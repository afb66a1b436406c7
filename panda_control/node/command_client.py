"""Sends commands to a `CommandServer`, and keeps their tickets up to date."""

import contextlib
import time
from collections.abc import Callable

from rclpy.node import Node
from std_msgs.msg import String

from panda_control import wire
from panda_control.commands import Cancel, Command, Inquiry, Withdrawal
from panda_control.outcomes import Code, Outcome, Ticket

TICK_PERIOD = 0.1
_LONGEST_PAUSE = 5  # Ticks between two questions about one command.
_LEAST_SILENCE = 2.0  # Seconds.


class _SentTicket(Ticket):
    """`question` is sent until the command has ended. Its times count in ticks."""

    def __init__(self, command: Command, send: Callable[[Command], object]) -> None:
        super().__init__(is_accepted=False)
        self.command = self.question = command
        self._send, self.silence, self.is_heard = send, 0, False

    def cancel(self) -> None:
        """Only the server can tell how the command has ended."""
        self._send(Cancel(owner=self.command.owner, number=self.command.number))


class CommandClient:
    """`node` must spin, and `tick` be called every `TICK_PERIOD`. Any thread may `send`, at once.

    `patience` is how many seconds the server `name` may take to appear. Once it has answered, a
    quarter of that in silence means that it is gone. `on_news` is called after each answer.
    """

    def __init__(
        self, node: Node, name: str, patience: float, on_news: Callable[[], object]
    ) -> None:
        self._name, self._on_news = name, on_news
        self._patience = patience / TICK_PERIOD
        self._longest_silence = max(patience / 4, _LEAST_SILENCE) / TICK_PERIOD
        self._open: dict[tuple[str, int], _SentTicket] = {}
        self._commands = node.create_publisher(String, f"{name}/{wire.COMMANDS}", wire.DEPTH)
        node.create_subscription(String, f"{name}/{wire.OUTCOMES}", self._on_outcomes, wire.DEPTH)
        self._made_at = time.monotonic()

    @property
    def is_connected(self) -> bool:
        return self._commands.get_subscription_count() > 0

    @property
    def is_absent(self) -> bool:
        """Whether no server is there, though there has been time to discover it."""
        return not self.is_connected and time.monotonic() - self._made_at > _LEAST_SILENCE

    @property
    def open_tickets(self) -> list[Ticket]:
        return [ticket for ticket in self._open.copy().values() if not ticket.outcome]

    def send(self, command: Command) -> Ticket:
        """A `Cancel` gives the ticket of the command that it ends."""
        ticket = self._open.setdefault(command.key, _SentTicket(command, self.send))
        ticket.question = command
        self._publish(command)
        return ticket

    def tick(self, is_optional: bool = False) -> None:
        """Repeat questions, since a first message can get lost, and a lease needs renewing.

        Ticks count, and not seconds, so that a stall of this process is not blamed on the server.
        If the server `is_optional`, its absence leaves nothing to withdraw.
        """
        for key, ticket in self._open.copy().items():
            ticket.silence += 1
            is_urgent = isinstance(ticket.question, Withdrawal | Cancel)
            most = self._longest_silence if ticket.is_heard or is_urgent else self._patience
            if is_optional and isinstance(ticket.command, Withdrawal) and self.is_absent:
                ticket.end(Outcome())
            if ticket.silence > most + 1 and not ticket.outcome:
                self._publish(Cancel(owner=key[0], number=key[1]))  # It may only be stalled.
                ticket.end(Outcome(Code.LOST, f"no answer from {self._name}"))
                self._on_news()
            if ticket.outcome:
                del self._open[key]
            elif is_urgent or ticket.command.lease < 1 or self._is_due(ticket):
                is_known = ticket.is_heard and not isinstance(ticket.question, Cancel)
                self._publish(Inquiry(owner=key[0], number=key[1]) if is_known else ticket.question)

    def _is_due(self, ticket: _SentTicket) -> bool:
        return ticket.silence % _LONGEST_PAUSE == (0 if ticket.is_heard else 2)

    def _publish(self, command: Command) -> None:
        self._commands.publish(String(data=wire.write_command(command)))

    def _on_outcomes(self, message: String) -> None:
        with contextlib.suppress(TypeError, ValueError):  # It is not our server's.
            for key, told in wire.read_tickets(message.data):
                if ticket := self._open.get(key):
                    ticket.is_heard, ticket.silence = True, 0
                    ticket.learn(*told.news)
                    self._on_news()
