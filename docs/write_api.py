"""Writes api.md from the signatures and docstrings. A test fails when that page is out of date."""

import functools
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
# By module. With no names, its `__all__` counts.
PUBLIC = {
    "panda_control": [],
    "panda_control.client.world": ["World"],
    "panda_control.client.motion": ["Motion"],
    "panda_control.client.plan": ["Plan"],
    "panda_control.client.state": ["ArmState"],
    "panda_control.client.log": ["Log"],
    "panda_control.motion.planner": ["Planner"],
    "panda_core.cameras": ["Frame"],
    "panda_core.gripper": ["Gripper"],
    "panda_core.scene": ["Scene"],
    "panda_core.dynamics": ["Dynamics"],
    "sim_com_node": [],
    "trac_ik_py": [],
    "panda_envs": [],
    "panda_envs.deployment": [],
    "panda_envs.droid": [],
    "panda_envs.spreading": ["spread"],
}
_VALUES = property, functools.cached_property
_OURS = "panda_", "sim_com_node", "trac_ik_py"
# The library makes these for the user, so their constructors are no part of the API.
_RETURNED = "World", "Motion", "Plan", "ArmState", "Log", "Search"
_START = """# The Python API

```sh
python -c "from panda_control import Panda; help(Panda.grasp)"
```

This page is generated from the first paragraph of each docstring. `help(...)` gives the whole
text, with the arguments, limits and special cases. Units are SI, poses are 4x4 arrays in the
frame of the arm's base, and quaternions are w, x, y, z.
"""


def _call(name: str, thing: Any) -> str:
    """Without annotations, whose text differs between versions of Python and NumPy."""
    is_error = inspect.isclass(thing) and issubclass(thing, Exception)
    if is_error or isinstance(thing, _VALUES) or name in _RETURNED:
        return name
    if hasattr(thing, "__members__"):
        return f"{name}: {', '.join(thing.__members__)}"
    own = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
    text = str(inspect.Signature([each.replace(annotation=each.empty) for each in own]))
    text = re.sub(r"<function [^=]*? at 0x\w+>", "...", text)
    return name + re.sub(r"\w*Path\('[^']*/([^/']*)'\)", r"'\1'", text)


def _summary(thing: Any) -> str:
    text = inspect.cleandoc(thing.__doc__ or "")
    if inspect.isclass(thing) and text.startswith(f"{thing.__name__}("):  # Python made it up.
        return ""
    return " ".join(text.partition("\n\n")[0].split())


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    owners = (each for each in kind.__mro__ if each.__module__.startswith(_OURS))
    for name in dict.fromkeys(name for owner in owners for name in vars(owner)):
        member = getattr(kind, name, None)
        is_shown = isinstance(member, _VALUES) or inspect.isroutine(member)
        if is_shown and name[0] != "_" and member.__doc__:  # The others are for our own use.
            yield name, member


def page() -> str:
    parts = [_START.strip()]
    for path, names in PUBLIC.items():
        parts.append(f"## `{path}`")
        module = importlib.import_module(path)
        for name in names or module.__all__:
            thing = getattr(module, name)
            parts += [f"### `{_call(name, thing)}`", _summary(thing)]
            members = _members(thing) if inspect.isclass(thing) else ()
            parts.append("\n".join(f"- `{_call(*each)}` {_summary(each[1])}" for each in members))
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
