"""Talks to a copy of itself over DDS, before and after killing it, and prints what it saw."""

import json
import os
import subprocess
import sys

import psutil
import rclpy
from control_msgs.action import GripperCommand
from moveit_msgs.srv import GetPositionIK
from rclpy.action import ActionClient, ActionServer
from simulation_interfaces.msg import Result


def serve(node):
    def echo(request, response):
        response.solution = request.ik_request.robot_state
        response.error_code.val = os.getpid()
        return response

    def grip(goal):
        goal.succeed()
        return GripperCommand.Result(position=goal.request.command.position)

    publisher = node.create_publisher(Result, "pid", 1)
    node.create_timer(0.1, lambda: publisher.publish(Result(error_message=str(os.getpid()))))
    node.create_service(GetPositionIK, "echo", echo)
    ActionServer(node, GripperCommand, "grip", grip)
    rclpy.spin(node)


def ask(node, server):
    def result(future):
        rclpy.spin_until_future_complete(node, future)
        return future.result()

    heard = []
    node.create_subscription(Result, "pid", heard.append, 1)
    while not heard:
        assert server.poll() is None
        rclpy.spin_once(node, timeout_sec=0.1)
    client = node.create_client(GetPositionIK, "echo")
    client.wait_for_service()
    request = GetPositionIK.Request()
    request.ik_request.robot_state.joint_state.position = [0.25, -1.5]
    response = result(client.call_async(request))
    gripper = ActionClient(node, GripperCommand, "grip")
    gripper.wait_for_server()
    goal = GripperCommand.Goal()
    goal.command.position = 0.04
    outcome = result(result(gripper.send_goal_async(goal)).get_result_async())
    return {
        "pids": [server.pid, int(heard[0].error_message), response.error_code.val],
        "echoed": list(response.solution.joint_state.position),
        "gripped": outcome.result.position,
        "bound": sorted({c.laddr.ip for c in psutil.Process(server.pid).net_connections()}),
    }


if __name__ == "__main__":
    rclpy.init()
    if sys.argv[1:]:
        serve(rclpy.create_node("server", namespace=sys.argv[1]))
    for attempt in range(2):
        namespace = f"probe_{os.getpid()}_{attempt}"
        with subprocess.Popen([sys.executable, __file__, namespace]) as server:
            try:
                print(json.dumps(ask(rclpy.create_node("client", namespace=namespace), server)))
            finally:
                server.kill()
