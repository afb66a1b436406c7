"""A dataset's recipe: what its episodes are made from, and their schema."""

import dataclasses
import json
from pathlib import Path
from typing import Any

from panda_core.errors import ParameterError
from panda_envs.schema import Schema

RECIPE = "meta/panda_dataset.json"
_FIELDS = [field.name for field in dataclasses.fields(Schema)]


def recipe_in(folder: Path) -> dict[str, Any]:
    """The recipe with which a folder was begun. It is empty if there is none."""
    try:
        recipe = json.loads((folder / RECIPE).read_bytes())
        return recipe if {"source", "task"} <= recipe.keys() else {}
    except (OSError, ValueError, AttributeError):
        return {}


def entries_for(schema: Schema) -> dict[str, Any]:
    """What a recipe says of its schema."""
    return dataclasses.asdict(schema)


def has_schema(recipe: dict[str, Any]) -> bool:
    return recipe.keys() >= set(_FIELDS)


def schema_of(folder: str | Path) -> Schema:
    """The observations and actions of a dataset, and so of a policy that was trained on it."""
    if not (recipe := recipe_in(Path(folder).expanduser())):
        raise ParameterError(f"{folder} is no dataset of ours: its {RECIPE} is missing or damaged")
    if not has_schema(recipe):
        source = recipe["source"]
        advice = f"name {source}" if isinstance(source, str) else "write its bags to a new folder"
        raise ParameterError(f"{folder} has the columns of version 0, and no schema; {advice}")
    return Schema(**{name: recipe[name] for name in _FIELDS})


def require_storable(schema: Schema) -> None:
    """LeRobot's rates are whole numbers, and H.264 has no odd sides."""
    if schema.control_rate % 1:
        raise ParameterError(f"a dataset's rate is a whole number, not {schema.control_rate:g}")
    if schema.version and schema.cameras and any(side % 2 for side in schema.image_size):
        raise ParameterError(f"a video's width and height are even, not {schema.image_size}")
