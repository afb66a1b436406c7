"""The layout of a ROS parameter file: nested node names, `ros__parameters`, and nested keys."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml.constructor import SafeConstructor

from panda_core.errors import ParameterError
from panda_core.parameters import Rule
from panda_core.spelling import meant

_MARKER = "ros__parameters"
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # ROS uses libyaml too, which takes tabs.
_WILDCARDS = {"*": r"/\w+", "**": r"(/\w+)*"}


@dataclass(frozen=True)
class Entry:
    """One parameter. Nested keys are joined with dots, and `place` is its file and line."""

    name: str
    place: str
    _node: yaml.Node

    @property
    def value(self) -> Any:
        return SafeConstructor().construct_object(self._node, deep=True)

    @property
    def text(self) -> str:
        return _text(self._node)

    def checked(self, rule: Rule) -> Any:
        try:
            return rule.parsed(self.name, self.text)
        except ParameterError as error:
            raise ParameterError(f"{self.place}: {error}") from None


@dataclass(frozen=True)
class Section:
    """The parameters under one node's name, such as `/**/bridge_node`."""

    name: str
    place: str
    entries: tuple[Entry, ...]

    @property
    def node(self) -> str:
        return self.name.rpartition("/")[2]

    def applies_to(self, namespace: str, node: str) -> bool:
        pattern = "".join(_WILDCARDS.get(each, f"/{re.escape(each)}") for each in _parts(self.name))
        return bool(re.fullmatch(pattern, _joined(namespace, node)))


def read_sections(path: Path, argument: str = "params_file") -> list[Section]:
    """`argument` is what a refusal calls the file."""
    if not path.is_file():
        raise ParameterError(f"{argument} '{path}' is not a file")
    try:
        with path.open("rb") as file:
            documents = list(yaml.compose_all(file, _LOADER))
        return [section for root in documents for section in _sections(root, "", root)]
    except (OSError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        if "cannot start any token" in cause:
            cause += ". If that is a tab, indent with spaces"
        raise ParameterError(f"{argument} '{path}' cannot be read: {cause}") from None


def _sections(tree: yaml.Node, name: str, title: yaml.Node) -> Iterator[Section]:
    for key, below in _pairs(tree, title):
        word = _text(key)
        if not word.startswith(_MARKER):  # ROS compares no further either.
            if meant(word, [_MARKER, "parameters"]) and not _holds_a_section(below):
                raise ParameterError(f"{_place(key)}: '{word}' must be spelt '{_MARKER}'")
            yield from _sections(below, _joined(name, word), key)
        elif name:
            yield Section(name, _place(title), tuple(_entries(below, "", key)))
        else:
            raise ParameterError(f"{_place(key)}: '{word}' must be under a node's name, or '/**'")


def _holds_a_section(tree: yaml.Node) -> bool:
    pairs = tree.value if isinstance(tree, yaml.MappingNode) else []
    return any(_text(key).startswith(_MARKER) or _holds_a_section(below) for key, below in pairs)


def _entries(tree: yaml.Node, prefix: str, title: yaml.Node) -> Iterator[Entry]:
    for key, below in _pairs(tree, title):
        if isinstance(below, yaml.MappingNode):
            yield from _entries(below, f"{prefix}{_text(key)}.", key)
        else:
            yield Entry(prefix + _text(key), _place(key), below)


def _pairs(tree: yaml.Node, title: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
    if isinstance(tree, yaml.MappingNode):
        for key, _ in tree.value:
            if not _text(key).isprintable():  # As in text that was pasted from a web page.
                raise ParameterError(
                    f"{_place(key)}: {_text(key)!r} holds an invisible character; "
                    "type the line again, with plain spaces"
                )
        return tree.value
    if tree.value == "":  # All that was under it has been commented out.
        return []
    raise ParameterError(
        f"{_place(title)}: expected a node's name, '{_MARKER}:' indented under that, "
        "and `name: value` lines indented under that"
    )


def _text(node: yaml.Node) -> str:
    if isinstance(node, yaml.SequenceNode):
        return f"[{', '.join(map(_text, node.value))}]"
    return node.value if isinstance(node, yaml.ScalarNode) else "{...}"


def _place(node: yaml.Node) -> str:
    return f"{node.start_mark.name}, line {node.start_mark.line + 1}"


def _parts(name: str) -> list[str]:
    return list(filter(None, name.split("/")))


def _joined(*names: str) -> str:
    return "/" + "/".join(_parts("/".join(names)))
