"""What a launch starts, as plain values. `description` turns them into actions."""

import dataclasses
import enum
import signal
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from panda_core.description import robot_description
from panda_core.errors import ParameterError
from panda_core.paths import CONFIG_DIR
from panda_core.scene import Scene
from panda_tools.launch import moveit
from panda_tools.launch.discovery import confine, decide_reach
from panda_tools.launch.rviz import rviz_config
from panda_tools.launch.settings import LaunchSettings

PACKAGE = "panda_mujoco"
START_UP = 30.0  # Seconds.
_ASKED_TO_END = 0, -signal.SIGINT, -signal.SIGTERM, -signal.SIGKILL
_GLOBAL_TOPICS = "clock", "tf", "tf_static"
_kept_files: list[object] = []


class Target(enum.Enum):
    """What moves the arm."""

    SIMULATOR = enum.auto()
    CONTROL_BOX = enum.auto()
    HARDWARE = enum.auto()


class Machine(NamedTuple):
    """`find` gives the share folder of a package, if that is installed."""

    env: Mapping[str, str]
    rmw: str
    has_display: bool
    find: Callable[[str], Path | None]

    @property
    def distro(self) -> str:
        return self.env.get("ROS_DISTRO", "jazzy")


@dataclasses.dataclass(eq=False)
class Program:
    """The launch ends once all that have the same `last_words` have.

    `then` starts after a good end, or as soon as the program has written `ready`, if that is given.
    """

    package: str
    executable: str
    parameters: list[Path | dict[str, Any]]
    namespace: str
    remappings: list[tuple[str, str]]
    name: str = ""
    arguments: Sequence[str] = ()
    last_words: str = ""
    then: Sequence["Program"] = ()
    ready: str = ""


def with_followers(programs: Sequence[Program]) -> Iterator[Program]:
    for program in programs:
        yield program
        yield from with_followers(program.then)


class Endings:
    """Decides whether the end of a program is that of the launch."""

    def __init__(self, programs: Sequence[Program]) -> None:
        self._left = list(with_followers(programs))

    def reason(self, program: Program, status: int, seconds: float) -> str:
        """Empty if the launch goes on. The program has run for `seconds`."""
        self._left.remove(program)
        words = program.last_words
        if words and all(other.last_words != words for other in self._left):
            return words
        if (status and program.then) or (status not in _ASKED_TO_END and seconds < START_UP):
            return f"{program.name or program.executable} failed to start, and so the launch ends"
        return ""


class Factory:
    """Makes the programs of one scene. A scene that cannot be read is refused before any starts."""

    def __init__(self, settings: LaunchSettings, machine: Machine, target: Target) -> None:
        self.settings, self.machine, self._target = settings, machine, target
        self.scene = Scene.chosen_by(settings.main_settings())
        if target is Target.CONTROL_BOX:
            self.env, notice = confine(machine.env, machine.rmw)
        else:
            network, is_real = settings.wants("network"), target is Target.HARDWARE
            self.env, notice = decide_reach(
                machine.env, machine.rmw, network=network, hardware=is_real
            )
        self.notices = [notice]

    def program(
        self, package: str, executable: str, *parameters: Path | dict, arm: str = "", **options: Any
    ) -> Program:
        namespace = self.settings.namespace
        moved = [(f"/{topic}", topic) for topic in _GLOBAL_TOPICS if namespace]
        return Program(
            package,
            executable,
            [*filter(None, parameters), {"use_sim_time": self._target is Target.SIMULATOR}],
            f"{namespace}/{arm}".strip("/"),
            [*options.pop("remappings", []), *moved],
            **options,
        )

    def ours(
        self,
        node: str,
        *presets: Path | dict,
        shared: Sequence[str] = (),
        leader: str = "",
        fixed: dict[str, Any] | None = None,
        arm: str = "",
        **options: Any,
    ) -> Program:
        """With its defaults, then `presets`, then the user's values, and then `fixed`.

        `arm` is a further namespace.
        """
        if missed := self.settings.file.missed_by(node, arm):
            self.notices.append(
                f"params_file has {', '.join(missed)}, but this {node} is in another namespace. "
                f"To reach it in any, write /**/{node}"
            )
        defaults = CONFIG_DIR / f"{node}.yaml"
        values = self.settings.values(node, shared, arm, leader)
        return self.program(
            PACKAGE, node, defaults, *presets, values, fixed or {}, arm=arm, **options
        )

    def require(self, package: str, advice: str) -> Path:
        if not (share := self.machine.find(package)):
            raise ParameterError(f"{package} is not installed; {advice}")
        return share

    def state_publisher(self, name: str = "") -> Program:
        description = {"robot_description": robot_description(self.scene)}
        return self.program(
            "robot_state_publisher", "robot_state_publisher", description, name=name
        )

    def optional_parts(self, arms: Sequence[str], has_owner: bool = True) -> list[Program]:
        """Those that both launch files have, as far as they are wanted.

        `arms` are the namespaces of the arms that run. `has_owner` tells whether a simulator or
        a bridge publishes the scene.
        """
        wants, programs = self.settings.wants, []
        if wants("ik") and has_owner:
            programs.append(self.ours("ik_node", fixed={"wait_for_scene": True}))
        elif wants("ik"):
            programs.append(self.ours("ik_node", shared=["model"]))
        if wants("moveit") or wants("servo"):
            programs += self._moveit(arms)
        return programs + (self._rviz(arms) if wants("rviz") else [])

    def _moveit(self, arms: Sequence[str]) -> list[Program]:
        distro = self.machine.distro
        self.require("moveit_ros_move_group", f"it is in ros-{distro}-moveit")
        common = moveit.robot_parameters(self.scene)
        own = common | moveit.move_group_parameters(self.scene, arms, distro)
        programs = [
            self.program("moveit_ros_move_group", "move_group", parameter_file(own)),
            self.program(PACKAGE, "moveit_scene"),
        ]
        if self.settings.wants("servo"):
            self.require("moveit_servo", f"it is in ros-{distro}-moveit-servo")
            if not self.settings.keeps_real_time():
                self.notices.append(
                    "Servo steps by the wall clock, so with lockstep or a real_time_factor "
                    "the arm will not have the commanded speed in simulated time"
                )
            executable = "servo_node_main" if distro == "humble" else "servo_node"
            for arm in arms:
                file = parameter_file(common | moveit.servo_parameters(self.scene, arm, distro))
                name = f"{arm}_servo_node".lstrip("_")
                programs.append(self.program("moveit_servo", executable, file, name=name))
        return programs

    def _rviz(self, arms: Sequence[str]) -> list[Program]:
        if not self.machine.has_display:
            self.notices.append("no display, so RViz is not started")
            return []
        if not self.machine.find("rviz2"):
            self.notices.append(f"RViz is not installed; it is in ros-{self.machine.distro}-rviz2")
            return []
        has_cameras = self._target is not Target.HARDWARE
        config = kept_file(rviz_config(self.scene, arms, has_cameras), ".rviz")
        return [
            self.program("rviz2", "rviz2", arguments=["-d", str(config)]),
            *(self.program(PACKAGE, "rviz_handle", arm=arm) for arm in arms),
        ]


def parameter_file(values: Mapping[str, Any]) -> Path:
    return kept_file(yaml.safe_dump({"/**": {"ros__parameters": dict(values)}}), ".yaml")


def kept_file(text: str, suffix: str) -> Path:
    """It is deleted when the launch ends."""
    file = tempfile.NamedTemporaryFile("w", prefix="panda_", suffix=suffix)  # noqa: SIM115
    _kept_files.append(file)
    file.write(text)
    file.flush()
    return Path(file.name)
