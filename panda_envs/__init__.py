"""Gymnasium environments on the nodes' model and control laws. Importing registers them."""

from typing import Any

from panda_core.learning import envs
from panda_envs.schema import Schema, columns_of
from panda_envs.task import Aim, ArmTask, Start, State, Thing
from panda_envs.tasks.drawer import Drawer
from panda_envs.tasks.peg_insert import PegInsert
from panda_envs.tasks.pick_place import PickPlace
from panda_envs.tasks.reach import Reach
from panda_envs.tasks.stack import Stack

__all__ = ["Aim", "ArmTask", "Schema", "Start", "State", "Thing", "columns_of", "register"]


def register(name: str, task: type[ArmTask], steps: int | None = None, **options: Any) -> None:
    """Make a task known to `gymnasium.make`, under a name such as `Lab/Push-v0`.

    `options` become its defaults. With `schema=1`, it is like the bundled `-v1` environments.
    """
    # A name can be saved with a recording, which a class cannot.
    rules = task if "." in task.__qualname__ else f"{task.__module__}:{task.__name__}"
    options = ({"action": "pose"} if options.get("schema") else {}) | options
    envs.register(name, "panda_envs.episodes:Episodes", steps or task.steps, rules=rules, **options)


for _task in Reach, PickPlace, Stack, PegInsert:
    register(f"PandaMujoco/{_task.__name__}-v0", _task)
for _other in PickPlace, Stack, PegInsert, Drawer:
    register(f"PandaMujoco/{_other.__name__}-v1", _other, schema=1)
register("PandaMujoco/Reach-v1", Reach, 100, schema=1)  # The controller's speed limit needs longer.
