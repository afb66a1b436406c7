"""Which kind of arm is on the graph: the simulator, or the bridge to a real one."""

from rcl_interfaces.srv import GetParameters

from panda_control.client.ros.connection import Connection
from panda_control.errors import NotConnectedError

BRIDGE = "bridge_node"
_SERVERS = BRIDGE, "sim_com_node"


class Server:
    """`name` is the node that answers. Both kinds at once are refused."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._silent = connection, ""
        self.name = self._find()

    def _on_the_graph(self) -> list[str]:
        def is_there(node: str) -> bool:
            return self._connection.client(
                GetParameters, f"{node}/get_parameters"
            ).service_is_ready()

        return list(filter(is_there, _SERVERS))

    def _find(self) -> str:
        """The one that answers. A node that was killed stays on the graph for a while."""
        connection = self._connection
        connection.require(self._on_the_graph, " or ".join(_SERVERS))
        if len(servers := self._on_the_graph()) == 1:
            return servers[0]
        replies = {
            node: connection.client(GetParameters, f"{node}/get_parameters").call_async(
                GetParameters.Request()
            )
            for node in servers
        }

        def answering() -> list[str]:
            return [node for node, reply in replies.items() if reply.done()]

        connection.require(answering, " or ".join(_SERVERS))
        if connection.spin_until(lambda: len(answering()) > 1, connection.patience / 4):
            raise NotConnectedError(
                f"both a simulator and a real arm answer in the namespace "
                f"{connection.node.get_namespace()}, and a command would reach both. End one of "
                "them, or give it another namespace or ROS_DOMAIN_ID"
            )
        (self._silent,) = replies.keys() - answering()
        return answering()[0]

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
