"""Reads and checks a user's ROS parameter file. ROS itself ignores a name that it does not know."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from panda_bridge.driver.profiles import GRIPPER_FILE
from panda_bridge.settings import BridgeSettings, StopSettings
from panda_bridge.virtual.fci.settings import FciNodeSettings
from panda_bridge.virtual.mock.settings import MockSettings
from panda_control.settings import ControllerSettings
from panda_core.errors import ParameterError
from panda_core.parameters import Parameters
from panda_core.spelling import meant, nearest
from panda_tools.launch.ros_yaml import Entry, Section, read_sections
from sim_com_node.settings import NodeSettings
from trac_ik_py.node.settings import Settings as IkSettings

SETTINGS: dict[str, type[Parameters]] = {
    "sim_com_node": NodeSettings,
    "controller_node": ControllerSettings,
    "ik_node": IkSettings,
    "bridge_node": BridgeSettings,
    "bridge_guard": StopSettings,
    "mock_driver": MockSettings,
    "fci_node": FciNodeSettings,
}
_STANDS_IN_FOR = {"fci_node": "sim_com_node"}
_OF_EVERY_NODE = "use_sim_time", "start_type_description_service"
# Files that set these still load.
_RETIRED = {"controller_node": {"gravity_compensation"}}


class ParamsFile:
    """A parameter file with no misspelt name, for nodes in `namespace`. No path, no values."""

    def __init__(self, path: str = "", namespace: str = "") -> None:
        self._namespace = namespace
        self._sections = read_sections(Path(path).expanduser()) if path else []
        for section in self._sections:
            _check(section, namespace)

    def values(self, node: str, arm: str = "") -> dict[str, Any]:
        """What the file gives one of our nodes, checked and in the parameters' own types.

        `arm` is a further namespace that the node is in.
        """
        rules = SETTINGS[node].rules()
        sections = [
            each for each in self._sections if each.applies_to(f"{self._namespace}/{arm}", node)
        ]
        sections.sort(key=lambda section: section.node == node)  # A name wins over a wildcard.
        entries = {entry.name: entry for section in sections for entry in section.entries}
        borrowed = _borrowed(node)
        inherited = self.values(_STANDS_IN_FOR[node]) if node in _STANDS_IN_FOR else {}
        return {name: value for name, value in inherited.items() if name in rules} | {
            name: entry.checked(rules[name]) if name in rules else entry.value
            for name, entry in entries.items()
            if name in rules or name in borrowed or _is_of_ros(name)
        }

    def missed_by(self, node: str, arm: str = "") -> list[str]:
        """The sections that name `node`, if all of them are for another namespace."""
        named = [section for section in self._sections if section.node == node]
        is_served = any(section.applies_to(f"{self._namespace}/{arm}", node) for section in named)
        return [] if is_served else [section.name for section in named]


def _check(section: Section, namespace: str) -> None:
    entries = [entry for entry in section.entries if not _is_of_ros(entry.name)]
    reached = [node for node in SETTINGS if section.applies_to(namespace, node)]
    if section.node in reached:
        for entry in entries:
            _check_own(entry, section.node)
    elif reached or section.node in SETTINGS:  # In another namespace, it may be a namesake.
        for entry in entries:
            _check_shared(entry)
    else:
        _check_other(section, entries)


def _check_own(entry: Entry, node: str) -> None:
    if entry.name in _names(node) | _RETIRED.get(node, set()):
        return
    advice = f"the nearest is '{nearest(entry.name, _names(node))}'"
    if owners := [other for other in SETTINGS if entry.name in _names(other)]:
        advice = f"it belongs to {' and '.join(owners)}"
    raise ParameterError(f"{entry.place}: {node} has no parameter '{entry.name}'; {advice}")


def _check_shared(entry: Entry) -> None:
    ours = {name for node in SETTINGS for name in _names(node)}
    # A stand-in's own names, such as `force`, are too like those of other people's nodes.
    known = {name for node in SETTINGS.keys() - _STANDS_IN_FOR.keys() for name in _names(node)}
    if entry.name not in ours and (name := meant(entry.name, known)):
        raise ParameterError(
            f"{entry.place}: no node of ours has a parameter '{entry.name}'; the nearest is "
            f"'{name}'. If it is meant for another node, put it under that node's name"
        )


def _check_other(section: Section, entries: list[Entry]) -> None:
    """Refuse a section that has nearly the name of one of our nodes, and mostly its parameters."""
    if any(re.fullmatch(rf"(\w+_)?{node}(_\w+|\d+)?", section.node) for node in SETTINGS):
        return  # Such as `left_ik_node`, a copy that the user starts under that name.
    node = meant(section.node, SETTINGS) or meant(f"{section.node}_node", SETTINGS)
    if node and 2 * sum(bool(meant(each.name, _names(node))) for each in entries) > len(entries):
        raise ParameterError(
            f"{section.place}: no node of ours is called '{section.node}'; the nearest is '{node}'"
        )


def _names(node: str) -> set[str]:
    return {*SETTINGS[node].rules(), *_borrowed(node), *_OF_EVERY_NODE}


@cache
def _borrowed(node: str) -> set[str]:
    """The mock also takes the parameters of the hand's driver."""
    sections = read_sections(GRIPPER_FILE) if node == "mock_driver" else []
    return {entry.name for section in sections for entry in section.entries}


def _is_of_ros(name: str) -> bool:
    return name in _OF_EVERY_NODE or name.startswith("qos_overrides.")
