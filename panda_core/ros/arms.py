"""The simulator and the bridge share their topics, so each can be asked about the other.

A client that has just joined the graph may take seconds to discover both by itself.
"""

from rclpy.node import Node
from std_srvs.srv import Trigger

BRIDGE, SIMULATOR, CONTROLLER = "bridge_node", "sim_com_node", "controller_node"
OTHER_KIND = {BRIDGE: SIMULATOR, SIMULATOR: BRIDGE}
RECOVERY_SERVICE = "panda/recover"
PAYLOAD_SERVICE = f"{BRIDGE}/await_payload"
ALONE_SERVICE = "is_alone"


def answer_whether_alone(node: Node, kind: str, arm: str = "") -> None:
    """In the node's namespace, or in that of one of its arms."""
    namespace = f"{node.get_namespace().rstrip('/')}/{arm}" if arm else node.get_namespace()

    def respond(request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        other = OTHER_KIND[kind], namespace
        response.success = other not in node.get_node_names_and_namespaces()
        return response

    node.create_service(Trigger, f"{f'{arm}/{kind}' if arm else '~'}/{ALONE_SERVICE}", respond)
