"""No request ends a node, whatever it raises. A stop that fails does."""

import pytest
from action_msgs.srv import CancelGoal
from arm_probe import Goal
from control_msgs.action import GripperCommand
from moveit_msgs.srv import GetPositionIK
from rcl_interfaces.msg import Parameter, ParameterValue
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.action import ActionClient
from rclpy.parameter import Parameter as Value
from rclpy.subscription import SubscriptionEventCallbacks
from simulation_interfaces import srv
from simulation_interfaces.msg import Result
from simulator_probe import SimulatorProbe
from std_msgs.msg import String
from std_srvs.srv import Trigger

from panda_control import wire
from panda_control.commands import Grip, Withdrawal
from panda_control.controller.controller import Controller
from panda_control.node.command_server import CommandServer
from panda_control.node.goal_server import GoalServer
from panda_control.settings import ControllerSettings
from panda_core.ros.diagnostics import OK, Status
from panda_core.ros.entities import resource_of
from panda_core.ros.faults import FailedStopError, SturdyNode
from panda_core.ros.messages import latched

CAUSE = "ZeroDivisionError: division by zero (test_faults.py, line"


def divide(*arguments):
    return 1 / 0


async def divide_later(*arguments):
    return 1 / 0


@pytest.fixture
def node(graph):
    moved = ["--ros-args", "-r", "/diagnostics:=diagnostics"]
    node = SturdyNode("sturdy", namespace=graph.namespace, cli_args=moved)
    node.report_status(lambda: Status(OK, ""))
    graph.executor.add_node(node)
    yield node
    graph.executor.remove_node(node)
    node.destroy_node()


def test_each_kind_of_service_fails_with_the_cause_and_messages_go_on(graph, node):
    node.create_service(Trigger, "trigger", divide_later)
    node.create_service(srv.DeleteEntity, "delete", divide)
    node.create_service(GetPositionIK, "ik", divide)
    node.create_subscription(String, "text", divide, 10)
    reply = graph.call(Trigger, "trigger")
    assert not reply.success and CAUSE in reply.message
    result = graph.call(srv.DeleteEntity, "delete").result
    assert result.result == Result.RESULT_OPERATION_FAILED and CAUSE in result.error_message
    code = graph.call(GetPositionIK, "ik").error_code
    assert code.val == code.FAILURE and CAUSE in getattr(code, "message", CAUSE)
    texts = graph.publisher(String, "text")
    for _ in range(2):
        texts.publish(String())
    graph.diagnostics("sturdy", lambda report: report.get("faults") == "5")


def test_a_goal_is_rejected_with_the_cause_and_a_failed_cancel_is_fatal(graph, node):
    GoalServer(node, GripperCommand, "grip", divide, node.complaints)
    client = ActionClient(graph.node, GripperCommand, "grip")
    assert not Goal(graph, client, GripperCommand.Goal()).accepted
    assert CAUSE in graph.diagnostics("sturdy", lambda r: "last_refusal" in r)["last_refusal"]

    GoalServer(node, GripperCommand, "other", divide, node.complaints, on_cancel_of_all=divide)
    with pytest.raises(FailedStopError):
        graph.call(CancelGoal, "other/_action/cancel_goal")


def test_a_peer_that_does_not_match_is_still_noticed_by_the_lean_executor(graph, node):
    events = []
    callbacks = SubscriptionEventCallbacks(incompatible_qos=events.append)
    node.create_subscription(String, "text", print, latched(), event_callbacks=callbacks)
    graph.diagnostics("sturdy")
    graph.node.create_publisher(String, "text", 1)
    assert graph.wait_for(lambda: events)[0].total_count == 1


class FaultyController(Controller):
    is_ready, start = True, divide


def test_a_clients_command_gets_the_cause_and_a_failed_stop_is_fatal(graph, node):
    controller = FaultyController(ControllerSettings())
    CommandServer(node, "arm", lambda: controller, lambda message: False, node.complaints)
    answers = graph.listen(String, f"arm/{wire.OUTCOMES}")
    commands = graph.publisher(String, f"arm/{wire.COMMANDS}")
    graph.wait_for(lambda: node.count_subscribers(f"arm/{wire.OUTCOMES}"))
    commands.publish(String(data=wire.write_command(Grip(0.0, owner="me", number=1))))
    ((_, ticket),) = wire.read_tickets(graph.wait_for(lambda: answers)[0].data)
    assert not ticket.is_accepted and CAUSE in ticket.outcome.reason

    commands.publish(String(data=wire.write_command(Withdrawal(owner="me", number=2))))
    with pytest.raises(FailedStopError):
        graph.wait_for(lambda: False)


def test_the_simulator_outlives_a_parameter_of_no_type_and_a_camera_of_no_topic(graph):
    sim = SimulatorProbe(graph, lockstep=True)
    good = Value("command_timeout", value=0.5).to_parameter_msg()
    changes = [good, Parameter(name="command_timeout", value=ParameterValue(type=99))]
    request = SetParameters.Request(parameters=changes)
    results = graph.call(SetParameters, "sim_com_node/set_parameters", request).results
    assert [each.successful for each in results] == [True, False] and "99" in results[1].reason
    request = SetParametersAtomically.Request(parameters=changes)
    service = "sim_com_node/set_parameters_atomically"
    assert "99" in graph.call(SetParametersAtomically, service, request).result.reason

    request = srv.SpawnEntity.Request(name="eye")
    request.initial_pose.pose.position.x = 2.0
    body = f'<body><geom size="0.1"/><camera name="{"x" * 300}"/></body>'
    resource_of(request).resource_string = f"<mujoco><worldbody>{body}</worldbody></mujoco>"
    graph.call(srv.SpawnEntity, "sim_com_node/spawn_entity", request)
    for _ in range(3):
        sim.advance([0] * 8)
    assert "showing the new scene failed" in sim.process.log
