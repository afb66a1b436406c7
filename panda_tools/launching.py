"""What the launch files share."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from ament_index_python import has_resource
from launch.action import Action
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from panda_core.description import robot_description
from panda_core.errors import ParameterError
from panda_core.parameters import Parameters
from panda_core.paths import CONFIG_DIR
from sim_com_node.viewer import has_display

_GLOBAL_TOPICS = "clock", "tf", "tf_static"


class Parts:
    """Makes the nodes of one arm from a launch file's arguments."""

    def __init__(self, given: Mapping[str, str]) -> None:
        self.given = given
        self.namespace = given["namespace"].strip("/")
        self.use_sim_time = False

    def wants(self, part: str) -> bool:
        if not isinstance(value := yaml.safe_load(self.given[part].lower()), int):
            raise ParameterError(f"{part} must be true or false, not '{self.given[part]}'")
        return bool(value)

    def overrides(self, kind: type[Parameters], names: Iterable[str]) -> dict[str, Any]:
        """The parameters among `names` that were given, checked and in their own types."""
        values = {}
        for name in filter(self.given.get, names):
            rule, text = kind.rules()[name], self.given[name]
            value = text if isinstance(rule.default, str) else yaml.safe_load(text)
            value = rule.checked(name, value)
            values[name] = list(value) if isinstance(value, tuple) else value
        return values

    def node(self, package: str, program: str, *parameters: Path | dict, **options: Any) -> Node:
        moved = [(f"/{topic}", topic) for topic in _GLOBAL_TOPICS if self.namespace]
        return Node(
            package=package,
            executable=program,
            namespace=self.namespace or None,
            parameters=[*parameters, {"use_sim_time": self.use_sim_time}],
            remappings=[*options.pop("remappings", []), *moved],
            output="screen",
            **options,
        )

    def ours(self, program: str, *overrides: Path | dict, **options: Any) -> Node:
        """With its defaults, then files among `overrides`, the user's file, and values."""
        files = [Path(self.given["params_file"]).expanduser()] if self.given["params_file"] else []
        if files and not files[0].is_file():
            raise ParameterError(f"params_file '{files[0]}' is not a file")
        presets = [each for each in overrides if isinstance(each, Path)]
        values = [each for each in overrides if isinstance(each, dict) and each]
        defaults = CONFIG_DIR / f"{program}.yaml"
        return self.node("panda_mujoco", program, defaults, *presets, *files, *values, **options)

    def state_publisher(self) -> Node:
        description = {"robot_description": ParameterValue(robot_description(), value_type=str)}
        return self.node("robot_state_publisher", "robot_state_publisher", description)

    def rviz(self) -> Action:
        if not has_display():
            return LogInfo(msg="no display, so RViz is not started")
        if not has_resource("packages", "rviz2"):
            distro = os.environ.get("ROS_DISTRO", "jazzy")
            return LogInfo(msg=f"RViz is not installed; it is in ros-{distro}-rviz2")
        return self.node("rviz2", "rviz2", arguments=["-d", str(CONFIG_DIR / "panda.rviz")])


def describe(
    make: Callable[[Parts], list[Action]],
    arguments: Mapping[str, tuple[str, str]],
    kind: type[Parameters],
    parameters: Iterable[str],
) -> LaunchDescription:
    """`arguments` has defaults and descriptions; `parameters` of `kind` become arguments too."""
    everything = {
        "namespace": ("", "Gives a second arm. /clock and /tf move into it too."),
        "params_file": ("", "A YAML file of your own, for any of this package's nodes."),
        "ik": ("true", "Start ik_node."),
        "rviz": ("true", "Start RViz, if there is a display."),
        **arguments,
        **{name: ("", kind.rules()[name].description) for name in parameters},
    }
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in everything.items()
    ]
    nodes = OpaqueFunction(function=lambda context: make(Parts(context.launch_configurations)))
    return LaunchDescription([*declared, nodes])
