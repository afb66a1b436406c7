"""Sets up the recording of `panda-teleop --dataset`. It needs the extra `dataset`."""

import argparse
from contextlib import ExitStack
from typing import Any

import gymnasium

from panda_control import Panda
from panda_core.errors import ParameterError, UnknownNameError
from panda_core.parameters import Rule
from panda_envs.datasets.recipe import has_schema, recipe_in, schema_of
from panda_envs.datasets.recording import Recording
from panda_envs.deployment import task_of
from panda_envs.schema import RULES, Schema
from panda_envs.settings import CAMERAS
from panda_envs.task import ArmTask
from panda_tools.dataset.options import camera_names, parsed_size
from panda_tools.teleop.demonstrating import Demonstrating
from panda_tools.user_images import images_from

_SEED = Rule(0, "For the starts of a task.", (0, 2**63), (), False)


def task_and_scene(name: str) -> tuple[ArmTask | None, dict[str, Any]]:
    """For a scene, or for a task's name. The second part holds arguments of `Panda.simulated`."""
    module, _, registered = name.rpartition(":")
    if registered not in gymnasium.registry and not (module or name.startswith("PandaMujoco/")):
        return None, {"model": name}
    task, settings, _ = task_of(name, {})
    return task, {key: getattr(settings, key) for key in ("model", "robot", "tool", "joints")}


def demonstrating(
    arm: Panda, options: argparse.Namespace, task: ArmTask | None, opened: ExitStack
) -> Demonstrating:
    """A folder that is continued gives the defaults of the cameras, their size and the rate."""
    images = None if options.images is None else images_from(options.images)
    if has_schema(recipe_in(options.dataset.expanduser())):
        usual = schema_of(options.dataset)
    elif images:
        if not hasattr(first := images(), "items") or not first:
            raise ParameterError("--images must give a dict from cameras' names to pictures")
        size: Any = getattr(next(iter(first.values())), "shape", ())[1::-1]
        usual = Schema(cameras=tuple(first), image_size=size if len(size) == 2 else (128, 128))
    else:  # Over ROS, a picture takes longer than a step.
        is_local = options.simulated is not None
        usual = Schema(cameras=tuple(name for name in CAMERAS if is_local and _has(arm, name)))
    cameras, size, rate = usual.cameras, usual.image_size, usual.control_rate
    if options.cameras is not None:
        cameras = tuple(camera_names(options.cameras))
    if options.image_size is not None:
        size = parsed_size(RULES["image_size"], "--image-size", options.image_size)
    if options.fps is not None:
        rate = RULES["control_rate"].parsed("--fps", options.fps)
    if cameras and arm.is_real and not images:
        raise ParameterError("a real arm has no cameras of ours; give --images FILE.py:FUNCTION")
    grips, has_goal = (task.uses_hand, task.has_goal) if task else (bool(arm.gripper), False)
    hidden = tuple(task.hidden) if task else ()
    schema = Schema("pose", rate, cameras, size, grips, has_goal, hidden=hidden)
    sentence = options.task or (options.simulated.rpartition("/")[2] if task else "Teleoperation")
    recording = Recording(options.dataset, schema, sentence, arm.robot.name)
    seed = None if options.seed is None else _SEED.parsed("--seed", options.seed)
    keys = Demonstrating(arm, recording, task, images, seed)
    opened.enter_context(recording)
    opened.callback(_tell_of_the_end, recording, options)
    print(f"Recording at {schema.control_rate:g} Hz, with {' and '.join(cameras) or 'no camera'}.")
    return keys


def _has(arm: Panda, camera: str) -> bool:
    try:
        arm.world.camera(camera, 8, 8, "meshes")
    except UnknownNameError:
        return False
    return True


def _tell_of_the_end(recording: Recording, options: argparse.Namespace) -> None:
    lost = "the open episode is discarded; " * recording.is_open
    print(f"{lost}{options.dataset} has {recording.count} episode{'s' * (recording.count != 1)}")
