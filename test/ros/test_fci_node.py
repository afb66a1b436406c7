"""`fci_node`: the control box, with the simulator's names for its scene."""

import os
import socket
import time

import pytest
from sensor_msgs.msg import JointState
from simulation_interfaces import srv
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from panda_bridge.virtual.fci.wire import ARM_PORT
from panda_core.ros.entities import resource_of
from panda_core.ros.messages import to_nanoseconds

BALL = '<mujoco><worldbody><body><freejoint/><geom size="0.02"/></body></worldbody></mujoco>'


def test_a_spawned_object_falls_and_is_shown_on_the_wall_clock(graph):
    address, started = f"127.251.{os.getpid() // 256 % 256}.{os.getpid() % 256}", time.time_ns()
    node = graph.start(
        "panda_bridge.virtual.fci.node", "-r", "/tf:=tf", address=address, robot="fr3"
    )
    request = srv.SpawnEntity.Request(name="ball")
    resource_of(request).resource_string = BALL
    request.initial_pose.pose.position.y, request.initial_pose.pose.position.z = 0.5, 0.025
    assert graph.call(srv.SpawnEntity, "sim_com_node/spawn_entity", request).entity_name == "ball"

    frames, markers = graph.listen(TFMessage, "tf", 1), graph.listen(MarkerArray, "panda/scene", 1)
    states = graph.listen(JointState, "joint_states", 1)

    def landed():
        edges = [edge for sent in frames[-1:] for edge in sent.transforms]
        return [
            e for e in edges if e.child_frame_id == "ball" and e.transform.translation.z < 0.021
        ]

    (edge,) = graph.wait_for(landed)
    assert edge.transform.translation.y == pytest.approx(0.5)
    graph.wait_for(lambda: states and any(m.ns == "ball" for each in markers for m in each.markers))
    for stamp in edge.header.stamp, states[-1].header.stamp:
        assert started < to_nanoseconds(stamp) < time.time_ns()
    assert len(states[-1].name) == 9

    assert "panda-fci: ready at" in node.log  # The launch starts the driver on these words.
    socket.create_connection((address, ARM_PORT)).close()
    assert node.stop() == 0 and "Traceback" not in node.log
