"""Declares a `Parameters` dataclass on a node."""

from collections.abc import Callable
from typing import TypeVar

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from panda_core.errors import PandaError
from panda_core.parameters import Parameters, Rule

P = TypeVar("P", bound=Parameters)


def declare_parameters(
    node: Node, kind: type[P], on_change: Callable[[P], None] | None = None
) -> P:
    """Declare the fields of `kind` and return their start-up values.

    `on_change` gets the whole new set after each valid change of a live parameter. It may raise
    a PandaError to refuse the change.
    """
    rules = kind.rules()
    given = {}
    for name, rule in rules.items():
        default = list(rule.default) if isinstance(rule.default, tuple) else rule.default
        # Dynamic typing lets `1` stand for `1.0`; the rule checks the type in rclpy's place.
        given[name] = node.declare_parameter(
            name, default, ParameterDescriptor(dynamic_typing=True)
        ).value
    current = kind.parsed(given)
    for name, rule in rules.items():
        node.set_descriptor(name, _descriptor(name, rule))

    def check(changes: list[Parameter]) -> SetParametersResult:
        nonlocal current
        ours = {change.name: change.value for change in changes if change.name in rules}
        try:
            changed = kind.parsed(vars(current) | ours)
            if ours and on_change:
                on_change(changed)
        except PandaError as error:
            return SetParametersResult(successful=False, reason=str(error))
        current = changed
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)
    return current


def _descriptor(name: str, rule: Rule) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        name=name,
        description=rule.description,
        additional_constraints=rule.allowed,
        read_only=not rule.live,
        dynamic_typing=True,
    )
    if rule.limits and isinstance(rule.default, float):
        low, high = map(float, rule.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
