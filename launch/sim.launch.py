"""The simulated Panda, its IK service and its TF tree."""

import yaml
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from panda_core.description import robot_description
from panda_core.paths import CONFIG_DIR
from sim_com_node.settings import NodeSettings

SIMULATOR_ARGUMENTS = ["model", "lockstep", "real_time_factor", "gravity_compensation", "viewer"]


def nodes(context):
    given = context.launch_configurations
    overrides = {name: typed(name, given[name]) for name in SIMULATOR_ARGUMENTS if given[name]}
    description = ParameterValue(robot_description(), value_type=str)
    return [
        Node(
            package="panda_mujoco",
            executable="sim_com_node",
            parameters=[CONFIG_DIR / "sim_com_node.yaml", overrides],
            output="screen",
            on_exit=Shutdown(reason="the simulator ended"),
        ),
        Node(
            package="panda_mujoco",
            executable="ik_node",
            parameters=[CONFIG_DIR / "ik_node.yaml"],
            output="screen",
        ),
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            parameters=[{"robot_description": description, "use_sim_time": True}],
        ),
    ]


def typed(name, text):
    return text if isinstance(NodeSettings.rules()[name].default, str) else yaml.safe_load(text)


def generate_launch_description():
    rules = NodeSettings.rules()
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=rules[name].description)
        for name in SIMULATOR_ARGUMENTS
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
