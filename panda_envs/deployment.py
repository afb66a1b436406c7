"""Runs a policy through `Panda`, simulated or real."""

import importlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium
from numpy.typing import ArrayLike

from panda_control import Panda
from panda_core.errors import ParameterError
from panda_core.many_dynamics import ManyDynamics
from panda_core.robot import READY
from panda_envs.arm_env import ArmEnv, Senses
from panda_envs.datasets import schema_of
from panda_envs.reach_driver import ReachDriver
from panda_envs.schema import Schema, steps_at
from panda_envs.settings import EnvSettings, task_and_settings
from panda_envs.stage import scene_of
from panda_envs.task import ArmTask, distance, facts_of

__all__ = ["ReachDriver", "run_policy"]
Policy = Callable[[Any], ArrayLike]
_SAME_TCP = _SAME_OPENING = 0.002


def run_policy(
    arm: Panda,
    name: str | Path | Schema,
    policy: Policy | None = None,
    *,
    goal: ArrayLike | None = None,
    steps: int | None = None,
    object_poses: Senses | None = None,
    images: Senses | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Run one episode from where everything is now, and return its last `info`.

    The `info` is empty if nothing can judge the episode, as with a `Schema`, or on a real arm whose
    task has objects but that gets no `object_poses`.

    Args:
        name: The environment's, such as `PandaMujoco/Stack-v1`. For a policy that has learnt from
            demonstrations alone, give their dataset's folder or its `Schema`, and `steps`.
        policy: Gives the action for an observation. By default, the task's expert acts.
        goal: A point in the base's frame, if the task has a goal.
        steps: The number of actions. By default, the run lasts as long as an episode at 20 Hz.
        object_poses: Gives the task's objects by name: each one's pose, (4, 4) in the base's frame,
            and the position of each of their joints. A real arm needs it, as it cannot see.
        images: Gives each camera's picture, by name. By default, `arm.world.camera` does.
        options: Those of the environment with which the policy was trained.
    """
    if isinstance(name, Path) or (isinstance(name, str) and _is_folder(name)):
        name = schema_of(name)
    if isinstance(name, Schema):
        if options or object_poses or not policy or steps is None:
            raise ParameterError("a Schema needs a policy and steps, and takes no task's options")
        _run(ArmEnv(arm, name, goal=goal, images=images), policy, steps)
        return {}
    if not isinstance(name, str):
        raise ParameterError(
            f"name must be an environment's id, a folder or a Schema, not {name!r}"
        )
    task, settings, length = task_of(name, options)
    scene, kind = scene_of(task, settings), settings.observation
    schema, model = settings.schema_of(task, scene), ManyDynamics(1, scene=scene)
    if task.has_goal == (goal is None):
        raise ParameterError(f"{name} {'needs a' if task.has_goal else 'takes no'} goal")
    _require_likeness(arm, model, task, name)
    unseen = [*task.objects, *task.object_joints] if arm.is_real and not object_poses else []
    if unseen and not (policy and schema.version and kind == "pixels"):
        raise ParameterError(f"a real arm cannot see {unseen[0]}; give object_poses")
    judge = None if unseen else task
    env = ArmEnv(arm, schema, goal=goal, images=images, task=judge, object_poses=object_poses)

    def expert(_: None) -> ArrayLike:
        return env.targets.actions_for(task.expert(env.state), env.state, model)[0]

    _run(env, policy or expert, length if steps is None else steps, kind if policy else "", judge)
    return {key: row[0].item() for key, row in facts_of(task, env.state).items()} if judge else {}


def _run(
    env: ArmEnv, policy: Policy, steps: int, kind: str = "pixels", task: ArmTask | None = None
) -> None:
    """With no `kind` of observation, the policy gets none."""
    try:
        for _ in range(steps):
            env.step(policy(env.observe(kind) if kind else None))
            if task and task.failed(env.state)[0]:
                break
    finally:
        env.arm.stop()


def _is_folder(name: str) -> bool:
    return name not in gymnasium.registry and Path(name).expanduser().is_dir()


def task_of(name: str, options: Mapping[str, Any]) -> tuple[ArmTask, EnvSettings, int]:
    """The task, its settings, and the steps of an episode. `name` may start with `module:`."""
    module, _, in_registry = name.rpartition(":")
    try:
        if module:
            importlib.import_module(module)
        spec = gymnasium.spec(in_registry)
    except (gymnasium.error.Error, ImportError) as error:
        raise ParameterError(f"{name} is no known task: {error}") from None
    if "rules" not in (registered := dict(spec.kwargs)):
        raise ParameterError(f"{name} is no task of an arm")
    del registered["task"]
    values = registered | dict(options)
    steps = values.pop("max_episode_steps", None)
    task, settings = task_and_settings(values.pop("rules"), values)
    return task, settings, steps or steps_at(settings.control_rate, spec.max_episode_steps)


def _require_likeness(arm: Panda, model: ManyDynamics, task: ArmTask, name: str) -> None:
    """The TCP and the gripper's width must mean to the policy what they did in training."""
    trained, own = model.gripper, arm.gripper
    if task.uses_hand and not (
        trained and own and abs(own.widest - trained.widest) < _SAME_OPENING
    ):
        raise ParameterError(f"this arm has another gripper than {name}; give both the same tool")
    if distance(model.update(READY[None]).tcp()[0][0], arm.fk(READY)[:3, 3]) > _SAME_TCP:
        raise ParameterError(f"this arm has another TCP than {name}; give both the same tool")
