from dataclasses import asdict, dataclass

import numpy as np
import pytest
import yaml

from panda_bridge.settings import BridgeSettings, StopSettings
from panda_bridge.virtual.fci.settings import FciNodeSettings
from panda_bridge.virtual.mock.settings import MockSettings
from panda_control.settings import ControllerSettings
from panda_core.errors import ParameterError
from panda_core.parameters import Parameters, parameter, with_even_lists
from panda_core.paths import CONFIG_DIR, SHARE_DIR
from sim_com_node.settings import NodeSettings
from trac_ik_py.node.settings import Settings

NODES = [
    ("sim_com_node", NodeSettings, "simulator.md"),
    ("ik_node", Settings, "ik-service.md"),
    ("controller_node", ControllerSettings, "control.md"),
    ("bridge_node", BridgeSettings, "hardware.md"),
    ("bridge_guard", StopSettings, "hardware.md"),
    ("mock_driver", MockSettings, "hardware.md"),
    ("fci_node", FciNodeSettings, "ros2-control.md"),
]


@dataclass(frozen=True)
class Example(Parameters):
    gain: float = parameter(1.0, "", limits=(0, 10))
    gains: tuple[float, ...] = parameter((1.0, 2.0), "", limits=(0, 10))
    port: int = parameter(0, "")
    on: bool = parameter(False, "")
    kind: str = parameter("a", "", choices=("a", "b"))


def test_values_are_taken_as_people_type_them():
    example = Example(gain=np.float32(2), gains=np.array([3, 4]), port=80.0, kind="B")
    assert repr(example) == "Example(gain=2.0, gains=(3.0, 4.0), port=80, on=False, kind='b')"


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("gain", 11, "from 0 to 10"),
        ("gain", float("nan"), "a number"),
        ("gain", True, "a number"),
        ("gain", "1", "a number"),
        ("gains", [1.0], "a list of 2"),
        ("gains", 1.0, "a list of 2"),
        ("port", 1.5, "whole"),
        ("on", 1, "true or false"),
        ("kind", "c", "one of a, b"),
    ],
)
def test_a_refusal_says_what_is_allowed(name, value, allowed):
    with pytest.raises(ParameterError, match=f"{name} must be .*{allowed}"):
        Example(**{name: value})


@pytest.mark.parametrize(
    ("name", "texts", "value"),
    [
        ("gain", ["5e-4", "5E-4", "5.e-4", ".0005", "+0.5e-3", " 0.0005 ", "5e−4"], 0.0005),
        ("gain", ["10", "010", "1e1", "10.", "1_0", "0xA"], 10.0),
        ("gains", ["[0, .5]", "[0,5e-1,]", "0,0.5", "0 .5", "(0, 0.5)", "[0 0.5]"], (0.0, 0.5)),
        ("port", ["8080", "8080.0", "8.08e3"], 8080),
        ("on", ["true", "True", "YES", "on", "1"], True),
        ("on", ["false", "FALSE", "no", "Off", "0"], False),
    ],
)
def test_text_is_read_as_people_type_it(name, texts, value):
    for text in texts:
        assert repr(Example.rules()[name].parsed(name, text)) == repr(value), text


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("gain", text) for text in ("0,5", "5 ms", "nan", "1e999", "1e2", "", "true", "[1]")),
        *(("gains", text) for text in ("[1]", "[1, 2, 3]", "[1,, 2]", "0,5 1,5", "[1, 2", "1")),
        ("port", "1e-1"),
        ("on", "ture"),
    ],
)
def test_other_text_is_refused_and_quoted(name, text):
    with pytest.raises(ParameterError, match=f"{name} must be") as refusal:
        Example.rules()[name].parsed(name, text)
    assert str(refusal.value).endswith(f"not {text!r}")


def test_only_lists_of_numbers_change_on_a_command_line():
    others = ["-p", "names:=[a, b]", "port:=80", "model:=[1].xml", "[1, 2]"]
    assert with_even_lists([*others, "at:=[0, -.5, 1e-1]"]) == [*others, "at:=[0.0, -0.5, 0.1]"]


@pytest.mark.parametrize(("node", "kind", "page"), NODES)
def test_config_and_docs_hold_every_parameter(node, kind, page):
    (section,) = yaml.safe_load((CONFIG_DIR / f"{node}.yaml").read_text()).values()
    values = section["ros__parameters"]
    assert values.keys() == asdict(kind()).keys()
    assert kind(**values) == kind()
    text = (SHARE_DIR / "docs" / page).read_text()
    assert [name for name in values if f"`{name}`" not in text] == []
