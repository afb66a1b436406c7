"""The bridge and its companions, which stand on any driver."""

from typing import Any

from panda_bridge.settings import StopSettings
from panda_control.settings import ContactSettings
from panda_core.paths import CONFIG_DIR
from panda_tools.launch.programs import Factory, Program


def bridge_programs(
    factory: Factory, fixed: dict[str, Any], presets: dict[str, Any] | None = None
) -> list[Program]:
    """The guard and the bridge. The user's values go over `presets`, and under `fixed`."""
    presets, stop = presets or {}, StopSettings.rules()
    guards_presets, guards_fixed = (
        {name: value for name, value in each.items() if name in stop} for each in (presets, fixed)
    )
    # Nothing else could stop the arm, and the driver would go on with its last command.
    words = "the bridge and its guard have both ended, so the driver ends too"
    return [
        factory.ours(
            "bridge_guard",
            guards_presets,
            shared=[*stop],
            leader="bridge_node",
            fixed=guards_fixed,
            last_words=words,
        ),
        factory.ours("bridge_node", presets, fixed=fixed, last_words=words),
    ]


def gentle_controller(factory: Factory) -> Program:
    gains, shared = CONFIG_DIR / "controller_on_hardware.yaml", [*ContactSettings.rules()]
    return factory.ours("controller_node", gains, shared=shared, leader="bridge_node")
