"""Commands and their tickets as JSON, which is how they travel between a client and a node."""

import base64
import dataclasses
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from panda_control import commands
from panda_control.commands import Command, Tolerances
from panda_control.outcomes import Code, Collision, Outcome, Ticket
from panda_core.errors import CommandError
from panda_core.spatial import as_pose

COMMANDS, OUTCOMES = "commands", "outcomes"  # The topics, under the node's name.
SAMPLES, ANSWERS = "samples", "answers"  # Likewise, for a control law. They are plain numbers.
DEPTH = 1000
_LONGEST_TEXT = 2**25  # A trajectory of the most points needs 24 MB.
_KINDS = {
    name: getattr(commands, name)
    for name in [
        "Move",
        "Target",
        "JointTarget",
        "HybridTarget",
        "Torques",
        "Velocity",
        "Grip",
        "Withdrawal",
        "Stop",
        "Reset",
        "Cancel",
        "Inquiry",
        "Tolerances",
    ]
}
# The shapes that an array may have, by its field's name. -1 is any length.
_SHAPES: dict[str, list[tuple[int, ...]]] = {
    "times": [(-1,)],
    "points": [(-1, 3, 7)],
    "pose": [(4, 4)],
    **{name: [(6,)] for name in ("wrench", "cartesian_stiffness", "cartesian_damping")},
    **{name: [(6,), (7,)] for name in ("values", "stiffness")},
    **{name: [(7,)] for name in ("q", "damping")},
    **{name: [(3, 7)] for name in ("path", "goal")},
}
_TYPES = {
    "owner": str,
    **dict.fromkeys(("number", "replaces"), int),
    "tolerances": Tolerances,
    **dict.fromkeys(("in_tool_axes", "keeps_time", "holds", "moving"), bool),
}


def write_command(command: Command) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):  # Digits would take a hundred times as long.
            return base64.b64encode(value.astype("<f8").tobytes()).decode()
        return {"kind": type(value).__name__, **vars(value)}

    return json.dumps(command, default=plain)


def read_command(text: str) -> Command:
    try:
        if len(text) > _LONGEST_TEXT:
            raise ValueError(f"it is longer than {_LONGEST_TEXT} characters")
        if isinstance(command := json.loads(text, object_hook=_read_object), Command):
            return command
        raise ValueError("it has no kind")
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise CommandError(f"that is no command of this version's client: {error!r:.200}") from None


def _read_object(fields: dict[str, Any]) -> Any:
    kind = _KINDS[fields.pop("kind")]
    optional = {each.name for each in dataclasses.fields(kind) if each.default is None}
    given = {
        name: each for name, each in fields.items() if each is not None or name not in optional
    }
    read = kind(**{name: _read_field(name, each) for name, each in given.items()})
    if isinstance(read, commands.Move) and not (
        len(read.times) == len(read.points) and 0 < read.speed_share <= commands.SPEED_SHARE
    ):
        raise ValueError("its points, times and speed do not fit")
    return read


def _read_field(name: str, value: Any) -> Any:
    if name not in _SHAPES:
        if (
            not isinstance(value, _TYPES.get(name, float | int))
            or value != value
            or len(str(value)) > 1000
        ):
            raise ValueError(name)
        return value
    array = np.frombuffer(base64.b64decode(value), "<f8").copy()
    if name == "pose":
        return as_pose(array.reshape(4, 4))
    if name not in ("points", "path", "goal") and not np.isfinite(array).all():
        raise ValueError(name)
    for shape in _SHAPES[name][:-1]:
        if array.size == math.prod(shape):
            return array.reshape(shape)
    return array.reshape(_SHAPES[name][-1])


def write_tickets(tickets: Mapping[tuple[str, int], Ticket]) -> str:
    rows = [(*key, *each.news) for key, each in tickets.items()]
    return json.dumps(rows, default=lambda array: array.tolist())


def read_tickets(text: str) -> Iterator[tuple[tuple[str, int], Ticket]]:
    for owner, number, span, is_accepted, is_failing, binding, outcome in json.loads(text):
        if outcome:
            code, reason, hit, *rest = outcome
            collision = hit and Collision(hit[0], np.array(hit[1]), np.array(hit[2]))
            outcome = Outcome(Code(code), reason, collision, *rest)
        ticket = Ticket(is_accepted=False)
        ticket.learn(span and tuple(span), is_accepted, is_failing, binding, outcome)
        yield (owner, number), ticket
