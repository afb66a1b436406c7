"""Numbers that ROS itself would refuse, or hand over as text."""

from rcl_interfaces.srv import GetParameters


def test_a_node_takes_numbers_as_people_type_them(graph):
    graph.start("panda_control.node", payload_center="[0,0,1e-1]", payload_mass="'5e-1'")
    request = GetParameters.Request(names=["payload_center"])
    (center,) = graph.call(GetParameters, "controller_node/get_parameters", request).values
    assert list(center.double_array_value) == [0, 0, 0.1]

    # This is what `ros2 param set` sends for 1e1.
    assert graph.set_parameter("controller_node", "max_force", "1e1").successful
    refusal = graph.set_parameter("controller_node", "max_force", "1e9")
    assert not refusal.successful and "max_force must be a number from" in refusal.reason
