"""What the launch files share."""

import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ament_index_python import has_resource
from launch.action import Action
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from rclpy.utilities import get_rmw_implementation_identifier

from panda_core.description import robot_description
from panda_core.paths import CONFIG_DIR
from panda_core.render.graphics import has_display
from panda_core.scene import Scene
from panda_tools.launch.discovery import decide_reach
from panda_tools.launch.params_file import SETTINGS
from panda_tools.launch.rviz import rviz_config
from panda_tools.launch.settings import LaunchSettings, check_argument_names

_PACKAGE = "panda_mujoco"
_GLOBAL_TOPICS = "clock", "tf", "tf_static"
_kept_files: list[object] = []


class NodeFactory:
    """Makes the nodes of one scene. A scene that cannot be read is refused before any starts."""

    def __init__(self, settings: LaunchSettings, *, hardware: bool) -> None:
        self.settings = settings
        self.scene = Scene.chosen_by(settings.main_settings())
        self._use_sim_time = not hardware
        rmw, network = get_rmw_implementation_identifier(), settings.wants("network")
        self._env, notice = decide_reach(os.environ, rmw, network=network, hardware=hardware)
        self.notices = [notice]

    def node(
        self, package: str, program: str, *parameters: Path | dict, arm: str = "", **options: Any
    ) -> Node:
        namespace = self.settings.namespace
        moved = [(f"/{topic}", topic) for topic in _GLOBAL_TOPICS if namespace]
        return Node(
            package=package,
            executable=program,
            namespace=f"{namespace}/{arm}".strip("/") or None,
            parameters=[*filter(None, parameters), {"use_sim_time": self._use_sim_time}],
            remappings=[*options.pop("remappings", []), *moved],
            env=self._env,  # For each node, so that a launch that includes ours keeps its own.
            output="screen",
            **options,
        )

    def ours(
        self,
        program: str,
        *presets: Path,
        shared: Sequence[str] = (),
        fixed: dict[str, Any] | None = None,
        arm: str = "",
        **options: Any,
    ) -> Node:
        """With its defaults, then `presets`, then the user's values, and then `fixed`.

        `arm` is a further namespace.
        """
        if missed := self.settings.file.missed_by(program, arm):
            self.notices.append(
                f"params_file has {', '.join(missed)}, but this {program} is in another namespace. "
                f"To reach it in any, write /**/{program}"
            )
        defaults, values = (
            CONFIG_DIR / f"{program}.yaml",
            self.settings.values(program, shared, arm),
        )
        return self.node(
            _PACKAGE, program, defaults, *presets, values, fixed or {}, arm=arm, **options
        )

    def ik(self, has_owner: bool = True) -> Node:
        """It follows the scene of the simulator or the bridge. With neither, it takes `model`."""
        if has_owner:
            return self.ours("ik_node", fixed={"wait_for_scene": True})
        return self.ours("ik_node", shared=["model"])

    def state_publisher(self) -> Node:
        description = {
            "robot_description": ParameterValue(robot_description(self.scene), value_type=str)
        }
        return self.node("robot_state_publisher", "robot_state_publisher", description)

    def rviz(self) -> Action:
        if not has_display():
            return LogInfo(msg="no display, so RViz is not started")
        if not has_resource("packages", "rviz2"):
            distro = os.environ.get("ROS_DISTRO", "jazzy")
            return LogInfo(msg=f"RViz is not installed; it is in ros-{distro}-rviz2")
        return self.node(
            "rviz2", "rviz2", arguments=["-d", str(kept_file(rviz_config(self.scene), ".rviz"))]
        )


def kept_file(text: str, suffix: str) -> Path:
    """It is deleted when the launch ends."""
    file = tempfile.NamedTemporaryFile("w", prefix="panda_", suffix=suffix)  # noqa: SIM115
    _kept_files.append(file)
    file.write(text)
    file.flush()
    return Path(file.name)


def end_after(count: int, reason: str) -> Callable[[object, LaunchContext], list[Action]]:
    """An `on_exit` for `count` nodes, which ends the launch once all of them have ended."""
    ended: list[object] = []

    def on_exit(event: object, context: LaunchContext) -> list[Action]:
        ended.append(event)
        is_due = len(ended) == count and not context.is_shutdown
        return [LogInfo(msg=reason), Shutdown(reason=reason)] if is_due else []

    return on_exit


def describe(
    make: Callable[[NodeFactory], list[Action]],
    arguments: Mapping[str, tuple[str, str]],
    main: str,
    parameters: Sequence[str],
    *,
    hardware: bool = False,
) -> LaunchDescription:
    """`arguments` has defaults and descriptions; `parameters` of node `main` become some too."""
    everything = {
        "namespace": ("", "Gives a second arm. /clock and /tf move into it too."),
        "params_file": ("", "A YAML file of your own, for any of this package's nodes."),
        "network": ("false", "Let other machines reach the nodes, and so move the arm."),
        "ik": ("true", "Start ik_node."),
        "rviz": ("true", "Start RViz, if there is a display."),
        **arguments,
        **{name: ("", SETTINGS[main].rules()[name].description) for name in parameters},
    }
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in everything.items()
    ]

    def start(context: LaunchContext) -> list[Action]:
        given = context.launch_configurations
        if _PACKAGE in sys.argv:  # Otherwise, those of a launch that includes ours are here too.
            check_argument_names(given, everything)
        factory = NodeFactory(LaunchSettings(given, main, parameters), hardware=hardware)
        nodes = make(factory)
        return [*(LogInfo(msg=notice) for notice in factory.notices), *nodes]

    return LaunchDescription([*declared, OpaqueFunction(function=start)])
