"""A client's commands on ROS, in a thread of their own, so that no call can hold up a stop."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from rclpy.executors import SingleThreadedExecutor

from panda_control.client.backends.ros.connection import Connection
from panda_control.commands import ALL_CALLS, Cancel, Command, Withdrawal
from panda_control.node.command_client import TICK_PERIOD, CommandClient
from panda_control.outcomes import Outcome, Ticket
from panda_core.ros.loop import create_loop_node
from panda_core.ros.process import until_shutdown


class CommandLink:
    """The link to the node `server`. If that `is_optional`, its absence leaves nothing to stop.

    `on_news` is called after each answer. Other callbacks of `node` must be as brief.
    """

    def __init__(
        self,
        connection: Connection,
        server: str,
        is_optional: bool,
        on_news: Callable[[], object] = lambda: None,
    ) -> None:
        def tell() -> None:
            connection.wake()
            on_news()

        self._connection, self._server, self._is_optional = connection, server, is_optional
        self._namespace = connection.node.get_namespace()
        self.node = create_loop_node(connection.node, "commands")
        self._client = CommandClient(self.node, server, connection.patience, tell)
        self._executor = SingleThreadedExecutor(context=connection.context)
        self._executor.add_node(self.node)
        self._is_closed = False
        self._thread = threading.Thread(
            target=until_shutdown, args=[self._work, connection.context], daemon=True
        )
        self._thread.start()

    @property
    def is_absent(self) -> bool:
        return self._client.is_absent

    def send(self, command: Command) -> Ticket:
        if not isinstance(command, Withdrawal | Cancel):
            return self._client.send(command)
        ticket = None
        if self._connection.context.ok():
            ticket = until_shutdown(lambda: self._client.send(command), self._connection.context)
        return ticket or self._send_after_shutdown(command)

    def close(self) -> None:
        self._is_closed = True
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()

    def _work(self) -> None:
        due = time.monotonic()
        while self._connection.context.ok() and not self._is_closed:
            self._executor.spin_once(max(due - time.monotonic(), 0))
            if time.monotonic() >= due:
                due = time.monotonic() + TICK_PERIOD
                self._client.tick(self._is_optional)

    def _send_after_shutdown(self, command: Command) -> Ticket:
        """Ctrl-C in another thread's rclpy has shut our context down, so join the graph anew."""
        if self._is_closed or not (running := self._client.open_tickets):
            return Ticket(Outcome())
        with (
            closing(Connection(self._namespace, self._connection.patience)) as connection,
            closing(CommandLink(connection, self._server, is_optional=False)) as link,
        ):
            # The server runs our command, so it is there, however long its discovery takes.
            connection.spin_until(lambda: link._client.is_connected, connection.patience)
            # The arm must not go on under any command of a client that can no longer reach it.
            ticket = link.send(Withdrawal(owner=command.owner, number=ALL_CALLS))
            connection.spin_until(lambda: ticket.outcome, connection.patience)
        for each in running:
            each.interrupt("ROS has been shut down")
        return ticket
