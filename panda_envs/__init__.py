"""Gymnasium environments on the nodes' model and control laws. Importing registers them."""

from panda_core.learning import envs
from panda_envs.task import Aim, ArmTask, Start, State, Thing
from panda_envs.tasks.peg_insert import PegInsert
from panda_envs.tasks.pick_place import PickPlace
from panda_envs.tasks.reach import Reach
from panda_envs.tasks.stack import Stack

__all__ = ["Aim", "ArmTask", "Start", "State", "Thing", "register"]


def register(name: str, task: type[ArmTask]) -> None:
    """Make a task known to `gymnasium.make`, under a name such as `Lab/Push-v0`."""
    # A name can be saved with a recording, which a class cannot.
    rules = task if "." in task.__qualname__ else f"{task.__module__}:{task.__name__}"
    envs.register(name, "panda_envs.episodes:Episodes", task.steps, rules=rules)


for _task in Reach, PickPlace, Stack, PegInsert:
    register(f"PandaMujoco/{_task.__name__}-v0", _task)
