"""The simulator and the bridge share their topics, so each can be asked about the other.

A client that has just joined the graph may take seconds to discover both by itself.
"""

from rclpy.node import Node
from std_srvs.srv import Trigger

BRIDGE, SIMULATOR = "bridge_node", "sim_com_node"
OTHER_KIND = {BRIDGE: SIMULATOR, SIMULATOR: BRIDGE}
ALONE_SERVICE = "is_alone"


def answer_whether_alone(node: Node, kind: str) -> None:
    def respond(request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        other = OTHER_KIND[kind], node.get_namespace()
        response.success = other not in node.get_node_names_and_namespaces()
        return response

    node.create_service(Trigger, f"~/{ALONE_SERVICE}", respond)
