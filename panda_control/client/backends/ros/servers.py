"""Which kind of arm is on the graph: the simulator, or the bridge to a real one."""

from typing import Any

from std_srvs.srv import Trigger

from panda_control.client.backends.ros.connection import Connection
from panda_control.errors import NotConnectedError
from panda_core.ros.arms import ALONE_SERVICE, OTHER_KIND


class Server:
    """`name` is the node that answers. Both kinds at once are refused."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._silent = connection, ""
        self._clients = {
            node: connection.client(Trigger, f"{node}/{ALONE_SERVICE}") for node in OTHER_KIND
        }
        self.name = self._find()

    def _on_the_graph(self) -> list[str]:
        return [node for node, client in self._clients.items() if client.service_is_ready()]

    def _find(self) -> str:
        """The one that answers. A node that was killed stays on the graph for a while."""
        connection = self._connection
        replies: dict[str, Any] = {}

        def answering() -> list[str]:
            for node in set(self._on_the_graph()) - replies.keys():
                replies[node] = self._clients[node].call_async(Trigger.Request())
            return [node for node, reply in replies.items() if reply.done()]

        connection.require(answering, " or ".join(OTHER_KIND))
        name = answering()[0]
        other = OTHER_KIND[name]
        if other not in replies and replies[name].result().success:
            return name
        if connection.spin_until(lambda: other in answering(), connection.patience / 4):
            raise NotConnectedError(
                f"both a simulator and a real arm answer in the namespace "
                f"{connection.node.get_namespace()}, and a command would reach both. End one of "
                "them, or give it another namespace or ROS_DOMAIN_ID"
            )
        self._silent = other if other in replies else ""
        return name

    def require_alone(self) -> None:
        """Before each command, since the other kind of arm may have joined meanwhile."""
        present = self._on_the_graph()
        if self._silent not in present:
            self._silent = ""
        is_news = set(present) - {self.name, self._silent}
        if is_news and (server := self._find()) != self.name:
            raise NotConnectedError(
                f"this Panda was made for {self.name}, but now {server} answers; make a new one"
            )
