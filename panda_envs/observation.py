"""What a policy is shown of a state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from panda_core.robot import READY
from panda_envs.schema import PRIVILEGED, STATE, Schema
from panda_envs.task import ArmTask, State

OFFSET_SCALE = 10  # Offsets are observed in decimetres, so that all inputs have a like size.


def observation_of(
    schema: Schema,
    kind: str,
    task: ArmTask | None,
    state: State,
    lead: np.ndarray,
    images: Mapping[str, np.ndarray],
) -> Any:
    """`lead` is how far a held target is ahead of the arm. `pixels` of version 1 need no task."""
    if not schema.version or kind == "goal":
        assert task
        return observation_of_task(kind, task, state, lead, images)
    observation = {STATE: schema.state_rows(state, lead), **images}
    if task and kind == "state":
        observation[PRIVILEGED] = observation_of_task(kind, task, state, lead, {})
    return observation


def observation_of_task(
    kind: str, task: ArmTask, state: State, lead: np.ndarray, images: Mapping[str, np.ndarray]
) -> Any:
    """In scaled offsets, which suit reinforcement learning. `images` are only for `pixels`."""
    achieved, desired, things = task.achieved(state), task.desired(state), state.objects.values()
    arm = [state.q - READY, state.dq]
    hand = [state.width[:, None] / state.gripper.widest] if task.uses_hand and state.gripper else []
    if kind == "pixels":
        parts = *arm, state.tcp, *hand, *[state.goal] * task.has_goal, OFFSET_SCALE * lead
        return {"state": np.concatenate(parts, axis=1, dtype=np.float32), **images}
    # A goal that is swapped afterwards, as HER does it, must show nowhere else.
    point = state.tcp if kind == "goal" else OFFSET_SCALE * (desired - achieved)
    offsets = [OFFSET_SCALE * (thing.position - state.tcp) for thing in things]
    motions = [part for thing in things for part in (thing.quaternion, thing.velocity)]
    joints = [OFFSET_SCALE * each[:, None] for each in state.object_joints.values()]
    parts = *arm, *offsets, point, *hand, *motions, *joints, OFFSET_SCALE * lead
    row = np.concatenate(parts, axis=1, dtype=np.float32)
    if kind == "state":
        return row
    achieved, desired = achieved.astype(np.float32), desired.astype(np.float32)
    return {"observation": row, "achieved_goal": achieved, "desired_goal": desired}
