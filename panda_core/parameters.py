"""Parameters declared once: type, default, description and allowed values, with no ROS.

@dataclass(frozen=True)
class Settings(Parameters):
    timeout: float = parameter(0.1, "Seconds to wait.", limits=(0, 60), live=True)
"""

import dataclasses
import math
import os
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeVar

from panda_core.errors import ParameterError

T = TypeVar("T")
P = TypeVar("P", bound="Parameters")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0"), False),
}


@dataclasses.dataclass(frozen=True)
class Rule:
    """What one parameter means and accepts. A tuple default asks for a list of that length."""

    default: Any
    description: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]
    live: bool

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        is_list = isinstance(self.default, tuple)
        each = _KINDS[type(self.default[0] if is_list else self.default)]
        if self.limits:
            each += f" from {self.limits[0]:g} to {self.limits[1]:g}"
        return f"a list of {len(self.default)}, each {each}" if is_list else each

    def checked(self, name: str, value: Any) -> Any:
        """`value` in the default's type; raises ParameterError if it is not allowed."""
        try:
            if isinstance(self.default, tuple):
                pairs = zip(self.default, value, strict=True)
                return tuple(self._scalar(type(default), item) for default, item in pairs)
            return self._scalar(type(self.default), value)
        except (TypeError, ValueError, OverflowError):
            raise ParameterError(f"{name} must be {self.allowed}, not {value!r:.200}") from None

    def parsed(self, name: str, text: str) -> Any:
        """Like `checked`, for a value as it was typed: `5e-4`, `True`, `[0, .5, 1]` or `0 .5 1`."""
        try:
            if isinstance(self.default, tuple):
                kind = type(self.default[0])
                return self.checked(name, [_read(kind, word) for word in _items(text)])
            return self.checked(name, _read(type(self.default), text))
        except (KeyError, ValueError, OverflowError):
            raise ParameterError(f"{name} must be {self.allowed}, not {text!r}") from None

    def _scalar(self, kind: Any, value: Any) -> Any:
        if kind is str and isinstance(value, os.PathLike):
            value = os.fspath(value)
        if getattr(value, "shape", None) == ():  # NumPy's and PyTorch's single numbers.
            value = value.item()
        if kind in (float, int) and isinstance(value, Real) and not isinstance(value, bool):
            value = float(value)
        if kind is int and isinstance(value, float) and value.is_integer():
            value = int(value)
        if kind is not value.__class__ or (kind is float and not math.isfinite(value)):
            raise TypeError
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise ValueError
        return self.choices[self.choices.index(value.lower())] if self.choices else value


def with_even_lists(arguments: Sequence[str]) -> list[str]:
    """A command line with `name:=[0, 0, 0.1]` all in decimals, since ROS refuses a mixed list."""

    def even(argument: str) -> str:
        name, separator, value = argument.partition(":=")
        if not value.strip().startswith("["):
            return argument
        try:
            return f"{name}{separator}{[_read(float, word) for word in _items(value)]}"
        except (ValueError, OverflowError):
            return argument

    return list(map(even, arguments))


def _items(text: str) -> list[str]:
    inside = re.sub(r"^[\[(](.*)[\])]$", r"\1", text.strip(), flags=re.DOTALL).strip()
    return inside.removesuffix(",").split(",") if "," in inside else inside.split()


def _read(kind: type, text: str) -> Any:
    # Not by YAML, to which `5e-4` and `-.5` are text, and `010` is eight.
    if kind is str:
        return text
    if kind is bool:
        return _TRUTHS[text.strip().lower()]
    return float.fromhex(text) if "0x" in text.lower() else float(text.replace("−", "-"))


def parameter(
    default: T,
    description: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: Sequence[str] = (),
    live: bool = False,
) -> T:
    """A field of a `Parameters` dataclass. Only a `live` one can change while its node runs."""
    rule = Rule(default, description, limits, tuple(choices), live)
    return dataclasses.field(default=default, metadata={"rule": rule})


@dataclasses.dataclass(frozen=True)
class Parameters:
    """Base of a frozen dataclass of `parameter` fields. An instance is always valid."""

    def __post_init__(self) -> None:
        for name, rule in self.rules().items():
            object.__setattr__(self, name, rule.checked(name, getattr(self, name)))

    @classmethod
    def parsed(cls: type[P], values: Mapping[str, Any]) -> P:
        # ROS hands over as text what it does not take for a number, such as `1e-6`.
        rules = cls.rules()
        return cls(
            **{n: rules[n].parsed(n, v) if isinstance(v, str) else v for n, v in values.items()}
        )

    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {field.name: field.metadata["rule"] for field in dataclasses.fields(cls)}
