"""What each node of a launch is given, from the launch's arguments and its `params_file`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from panda_core.errors import ParameterError
from panda_core.parameters import Rule
from panda_core.spelling import meant
from panda_tools.launch.params_file import SETTINGS, ParamsFile

_SWITCH = Rule(False, "", None, (), False)


class LaunchSettings:
    """`given` has the arguments as they were typed.

    `parameters` has those of them that are a node's, by node. The first node is the main one.
    """

    def __init__(self, given: Mapping[str, str], parameters: Mapping[str, Iterable[str]]) -> None:
        self.given = given
        self.namespace = given["namespace"].strip("/")
        # A launch file that includes ours may have pushed a namespace of its own.
        self.whole_namespace = f"{given.get('ros_namespace', '')}/{self.namespace}"
        self.file = ParamsFile(given["params_file"], self.whole_namespace)
        self._main = next(iter(parameters))
        self.arguments = {
            node: {
                name: SETTINGS[node].rules()[name].parsed(name, given[name])
                for name in names
                if given.get(name)
            }
            for node, names in parameters.items()
        }

    def wants(self, switch: str, if_empty: str = "") -> bool:
        return bool(_SWITCH.parsed(switch, self.given[switch] or if_empty))

    def keeps_real_time(self) -> bool:
        """Whether whatever moves the arm is set to keep pace with the wall clock."""
        return not any(
            values.get("lockstep") or values.get("real_time_factor", 1) != 1
            for values in map(self.values, self.arguments)
        )

    def main_settings(self) -> Any:
        kind = SETTINGS[self._main]
        return kind(**_only(self.values(self._main), kind.rules()))

    def values(
        self, node: str, shared: Collection[str] = (), arm: str = "", leader: str = ""
    ) -> dict[str, Any]:
        """A node's checked values: the file's, and over those the arguments.

        For the parameters in `shared`, it follows `leader`, by default the main node, unless the
        file gives it a value of its own.
        """
        leader = leader or self._main
        followed, typed = (
            _only(each, shared) for each in (self.file.values(leader), self.arguments[leader])
        )
        values = followed | self.file.values(node, arm) | typed | self.arguments.get(node, {})
        kind = SETTINGS[node]
        kind(**_only(values, kind.rules()))  # Some values are wrong only together.
        return values


def check_argument_names(typed: Iterable[str], declared: Collection[str]) -> None:
    """Refuse an argument that was meant for us and would be ignored. Others are ROS's own."""
    for word in typed:
        if word in declared:
            continue
        if any(word in kind.rules() for kind in SETTINGS.values()):
            raise ParameterError(f"'{word}' is no argument of this launch; set it in params_file")
        if name := meant(word, declared):
            raise ParameterError(f"'{word}' is no argument of this launch; the nearest is '{name}'")


def _only(values: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}
