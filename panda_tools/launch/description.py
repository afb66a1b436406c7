"""Turns a recipe into a launch description. This alone needs ROS 2's launch system."""

import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ament_index_python import get_package_share_directory, has_resource
from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessIO
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from rclpy.utilities import get_rmw_implementation_identifier

from panda_core.render.graphics import has_display
from panda_tools.launch.programs import PACKAGE, Endings, Machine, Program
from panda_tools.launch.recipes import Recipe


def describe(recipe: Recipe) -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in recipe.arguments.items()
    ]

    def start(context: LaunchContext) -> list[Action]:
        given = context.launch_configurations
        if PACKAGE in sys.argv:  # Otherwise, those of a launch that includes ours are here too.
            recipe.check_typed(given)
        machine = Machine(os.environ, get_rmw_implementation_identifier(), has_display(), _find)
        factory, programs = recipe.plan(given, machine)
        nodes = _actions(programs, factory.env, Endings(programs))
        return [*(LogInfo(msg=notice) for notice in factory.notices), *nodes]

    return LaunchDescription([*declared, OpaqueFunction(function=start)])


def _find(package: str) -> Path | None:
    return Path(get_package_share_directory(package)) if has_resource("packages", package) else None


def _actions(programs: Sequence[Program], env: dict[str, str], endings: Endings) -> list[Action]:
    actions: list[Action] = []
    for program in programs:
        node = _node(program, env, endings)
        actions += [_when_ready(node, program, env, endings), node] if program.ready else [node]
    return actions


def _when_ready(node: Node, program: Program, env: dict[str, str], endings: Endings) -> Action:
    ready, written = program.ready.encode(), bytearray()

    def start(context: LaunchContext) -> list[Action]:
        return [] if context.is_shutdown else _actions(program.then, env, endings)

    def on_stderr(event: Any) -> Action | None:
        if ready in written:
            return None
        written.extend(event.text)
        return OpaqueFunction(function=start) if ready in written else None

    return RegisterEventHandler(OnProcessIO(target_action=node, on_stderr=on_stderr))


def _node(program: Program, env: dict[str, str], endings: Endings) -> Node:
    started = time.monotonic()

    def on_exit(event: Any, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        if reason := endings.reason(program, event.returncode, time.monotonic() - started):
            return [LogInfo(msg=reason), Shutdown(reason=reason)]
        return [] if program.ready else _actions(program.then, env, endings)

    return Node(
        package=program.package,
        executable=program.executable,
        name=program.name or None,
        namespace=program.namespace or None,
        parameters=[
            each if isinstance(each, Path) else _typed(each) for each in program.parameters
        ],
        remappings=program.remappings,
        arguments=program.arguments,
        env=env,  # For each node, so that a launch that includes ours keeps its own.
        output="screen",
        on_exit=on_exit,
    )


def _typed(values: dict[str, Any]) -> dict[str, Any]:
    """The launch system would read a text as YAML."""
    return {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in values.items()
    }
