"""The sparse reward of a step that is past, for goals that may have been swapped since.

A task with a `succeeded` of its own may look at anything, so its `info` carries the whole state.
"""

import copy
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from panda_core.errors import ParameterError
from panda_core.gripper import Gripper
from panda_envs.task import ArmTask, State, Thing, is_within

_KEY = "state"
# The columns of each part, or () for one number.
_OF_ARM = {"q": (7,), "dq": (7,), "tcp": (3,), "yaw": (), "width": (), "goal": (3,)}
_OF_THING = {"position": (3,), "quaternion": (4,), "velocity": (3,), "size": ()}


def info_for_hindsight(task: ArmTask, state: State) -> dict[str, np.ndarray]:
    """What `reward_in_hindsight` needs besides the goals."""
    if not _needs_state(task):
        return {}
    parts = [getattr(state, name) for name in _OF_ARM]
    parts += [getattr(state.objects[each], name) for each in task.objects for name in _OF_THING]
    parts += [state.turn, *(state.object_joints[name] for name in task.object_joints)]
    return {_KEY: np.column_stack(parts)}


def reward_in_hindsight(
    task: ArmTask, gripper: Gripper | None, achieved: ArrayLike, desired: ArrayLike, info: Any
) -> np.ndarray:
    """`info` is one environment's or a vector environment's, or a dict for each pair of goals."""
    achieved, desired = np.broadcast_arrays(
        np.asarray(achieved, np.float32), np.asarray(desired, np.float32)
    )
    shape = achieved.shape[:-1]
    achieved, desired = (goals.reshape(-1, goals.shape[-1]) for goals in (achieved, desired))
    succeeded = is_within(task.tolerance, achieved, desired)
    if _needs_state(task):
        rows = _rows_of(info, _KEY, np.full(_row_type(task).itemsize // 8, np.nan), shape)
        if (known := ~np.isnan(rows[:, 0])).any():
            state = _state_of(task, gripper, rows[known])
            succeeded[known] = _would_succeed(task, state, achieved[known], desired[known])
        if not known.all():
            warnings.warn(
                f"{type(task).__name__} needs more than a distance to succeed, but compute_reward "
                "got no info of the step, and so goes by the distance alone. "
                'For Stable-Baselines3, set replay_buffer_kwargs={"copy_info_dict": True}',
                stacklevel=4,
            )
    return (succeeded & ~_rows_of(info, "diverged", np.False_, shape)).reshape(shape) - 1.0


def _needs_state(task: ArmTask) -> bool:
    return type(task).succeeded is not ArmTask.succeeded


def _rows_of(info: Any, key: str, absent: Any, shape: tuple[int, ...]) -> np.ndarray:
    """One for each of the goals, which have that shape."""
    if info is None or isinstance(info, Mapping):
        values = np.asarray((info or {}).get(key, absent))
    else:
        values = np.array([each.get(key, absent) for each in np.ravel(info)] or absent)
        values = values.reshape((np.shape(info) if len(info) else ()) + absent.shape)
    try:
        return np.broadcast_to(values, shape + absent.shape).reshape(-1, *absent.shape)
    except ValueError:
        raise ParameterError(
            f"info[{key!r}] has the shape {values.shape}, but the goals need {shape + absent.shape}"
        ) from None


def _row_type(task: ArmTask) -> np.dtype:
    thing = [(name, float, shape) for name, shape in _OF_THING.items()]
    arm = [(name, float, shape) for name, shape in _OF_ARM.items()]
    more = [("turn", float, (3,)), ("object_joints", float, (len(task.object_joints),))]
    return np.dtype([*arm, ("objects", thing, (len(task.objects),)), *more])


def _state_of(task: ArmTask, gripper: Gripper | None, rows: np.ndarray) -> State:
    parts = np.array(rows, float).view(_row_type(task))[:, 0]
    objects = {
        each: Thing(**{name: parts["objects"][name][:, at] for name in _OF_THING})
        for at, each in enumerate(task.objects)
    }
    joints = dict(zip(task.object_joints, parts["object_joints"].T, strict=True))
    arm = {name: parts[name] for name in (*_OF_ARM, "turn")}
    return State(objects=objects, gripper=gripper, object_joints=joints, **arm)


def _would_succeed(
    task: ArmTask, state: State, achieved: np.ndarray, desired: np.ndarray
) -> np.ndarray:
    """The task's own verdict, had its two points been these."""
    if task.has_goal:  # `succeeded` may read the goal itself, so that moves along.
        shift = (desired - task.desired(state).astype(np.float32))[:, :3]
        state.goal[:, : shift.shape[1]] += shift
    swapped = copy.copy(task)
    vars(swapped).update(achieved=lambda _: achieved, desired=lambda _: desired)
    return swapped.succeeded(state)
