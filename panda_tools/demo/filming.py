"""Notes where the demo's arm and cube go, and has a video made of it afterwards."""

import io
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from panda_core.ros.messages import from_pose, to_nanoseconds
from panda_tools.demo import placing
from panda_tools.demo.listening import listening
from sim_com_node.viewer import drawing_python

_STILL = 1e-5


def draw(video: Path, force: bool, poses: bytes = b"") -> None:
    """With no poses, it only checks that `video` may be written. A failure prints its cause."""
    env = dict(os.environ)
    if env.get("MUJOCO_GL", "disable") == "disable":
        env["MUJOCO_GL"] = "osmesa"
    command = [drawing_python(), "-m", "panda_core.render.film_program", placing.SCENE, str(video)]
    subprocess.run(command + ["--force"] * force, input=poses, env=env, check=True)


@contextmanager
def filming(namespace: str, video: Path, force: bool) -> Iterator[None]:
    arm: dict[int, Any] = {}
    cube: dict[int, Any] = {}

    def keep(topic: str, message: Any) -> None:
        if topic == "joint_states":
            arm[to_nanoseconds(message.header.stamp)] = message.position
            return
        for marker in message.markers:
            if marker.ns == placing.CUBE:
                cube[to_nanoseconds(marker.header.stamp)] = np.r_[from_pose(marker.pose)]

    with listening(namespace, {"joint_states": JointState, "panda/scene": MarkerArray}, keep):
        yield
    print(f"Drawing {video}", flush=True)
    rows = np.array([[*arm[time], *cube[time]] for time in sorted(arm.keys() & cube.keys())])
    # In lock-step, a long time passes while the client plans.
    moving = np.r_[True, np.abs(np.diff(rows, axis=0)).max(axis=1) > _STILL]
    np.save(poses := io.BytesIO(), rows[moving])
    draw(video, force, poses.getvalue())
