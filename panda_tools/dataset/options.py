"""Reads the options that the commands which write datasets have in common."""

from typing import Any

from panda_core.parameters import Rule


def camera_names(text: str) -> list[str]:
    return [name for name in text.replace(",", " ").split() if name.lower() != "none"]


def parsed_size(rule: Rule, name: str, text: str) -> Any:
    """Of such as `320x240`, or `128` for a square."""
    return rule.parsed(name, f"{text},{text}" if text.isdigit() else text.lower().replace("x", ","))
