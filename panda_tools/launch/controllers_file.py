"""Checks a user's file of ros2_control controllers. The controller manager reads it itself."""

from pathlib import Path

from panda_core.errors import ParameterError
from panda_core.spelling import nearest
from panda_tools.launch.addresses import require_local
from panda_tools.launch.ros_yaml import Entry, Section, read_sections

ARGUMENT = "controllers_yaml"


class ControllersFile:
    """`names` are the controllers to which it gives a type, for a manager in `namespace`."""

    def __init__(self, path: Path, namespace: str) -> None:
        self.path, self._seen = path, set[Path]()
        sections = self._read(path)
        of_manager = [each for each in sections if each.applies_to(namespace, "controller_manager")]
        if not of_manager:
            raise ParameterError(
                f"{ARGUMENT} '{path}' has no section for the controller manager; "
                "`/**/controller_manager` reaches it in any namespace"
            )
        keys = (entry.name.rpartition(".") for each in of_manager for entry in each.entries)
        self.names = {name for name, _, key in keys if key == "type"}

    def require(self, name: str) -> None:
        if name not in self.names:
            raise ParameterError(
                f"{self.path} gives no type to a controller '{name}'; "
                f"the nearest is '{nearest(name, self.names)}'"
            )

    def _read(self, path: Path) -> list[Section]:
        self._seen.add(path.resolve())
        sections = read_sections(path, ARGUMENT)
        for section in sections:
            for entry in section.entries:
                self._check(entry)
        return sections

    def _check(self, entry: Entry) -> None:
        require_local(entry.place, entry.name, entry.text)
        if entry.name == "robot_description":
            raise ParameterError(
                f"{entry.place}: a description of its own could point the driver at a real robot; "
                "name it in a profile of the driver instead"
            )
        if entry.name == "use_sim_time" and entry.value is True:
            raise ParameterError(
                f"{entry.place}: the driver runs on the wall clock, as it does on the robot; "
                "take use_sim_time out"
            )
        if entry.name.endswith(".params_file"):  # The manager reads these for one controller.
            for file in entry.value if isinstance(entry.value, list) else [entry.text]:
                if file and Path(str(file)).resolve() not in self._seen:
                    self._read(Path(str(file)))
