"""Our renderer beside MuJoCo's own, which takes no shortcuts, and its choice of an OpenGL."""

import os
import subprocess
import sys

import mujoco
import numpy as np
import pytest

from panda_core.errors import PandaError
from panda_core.meshes import add_visual_meshes
from panda_core.render import graphics
from panda_core.render.looks import model_to_draw
from panda_core.render.renderer import Renderer
from panda_core.scene import Scene

SIZE = 120, 90
WITH_NO_DISPLAY = """
import mujoco, gymnasium, panda_envs
env = gymnasium.make("PandaMujoco/Reach-v1", image_size=16)
assert env.reset()[0]["overview"].std() > 10
"""


@pytest.mark.parametrize(
    ("file", "tool", "quality"),
    [
        ("pick_and_place.xml", "robotiq_2f85", "fast"),
        ("two_arms.xml", "", "fast"),
        ("pick_and_place.xml", "", "meshes"),
    ],
)
def test_the_shortcuts_hardly_change_any_view(file, tool, quality):
    scene, random = Scene(file, tool=tool), np.random.default_rng(0)
    ours, spec = Renderer(model_to_draw(scene, quality)), scene.spec.copy()
    assert quality == "fast" or add_visual_meshes(spec)
    model = spec.compile()
    assert quality == "fast" or ours.model.nmeshface < 0.11 * model.nmeshface
    model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
    model.vis.map.znear, data = ours.model.vis.map.znear, mujoco.MjData(model)
    with mujoco.Renderer(model, *SIZE[::-1]) as theirs:
        for camera in [*range(model.ncam)] * 4:
            for arm in scene.arms:
                data.qpos[arm.qpos[:7]] = random.uniform(*arm.robot.joint_range)
            ours.data.qpos[:] = data.qpos
            for each in (model, data), (ours.model, ours.data):
                mujoco.mj_fwdKinematics(*each)
            theirs.update_scene(data, camera)
            gaps = np.abs(theirs.render().astype(int) - ours.colours(camera, *SIZE)).max(axis=2)
            assert (gaps > 16).mean() < 0.005 and gaps.mean() < 0.5


def test_a_worker_with_no_display_and_no_mujoco_gl_draws():
    """As on a Ray cluster, where MuJoCo is imported before any of our code runs."""
    unset = "DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL", "PYOPENGL_PLATFORM"
    env = {name: value for name, value in os.environ.items() if name not in unset}
    done = subprocess.run([sys.executable, "-c", WITH_NO_DISPLAY], env=env, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.fixture
def choose(monkeypatch):
    """The backend on a machine where only some work."""

    def choose(working, has_gpu=False, **variables):
        monkeypatch.setattr(os, "environ", variables)
        monkeypatch.setattr(graphics, "_GPU_FILES", [__file__] * has_gpu)
        monkeypatch.setattr(graphics, "_draws", working.__contains__)
        monkeypatch.setattr("ctypes.util.find_library", lambda name: name.lower() in working)
        return graphics._backend.__wrapped__()

    return choose


def test_the_best_backend_that_works_is_chosen(choose):
    every = "glfw", "egl", "osmesa"
    assert choose(every, has_gpu=True, DISPLAY=":0", MUJOCO_GL=" OSMesa") == "osmesa"
    assert choose(every, has_gpu=True, DISPLAY=":0") == "glfw"
    assert choose(every[1:], has_gpu=True, DISPLAY=":0") == choose(every, has_gpu=True) == "egl"
    assert choose(["osmesa"], has_gpu=True) == choose(every, MUJOCO_GL="disable") == "osmesa"
    assert choose(["egl"]) == choose(every, PYOPENGL_PLATFORM="egl") == "egl"
    with pytest.raises(PandaError, match="install libosmesa6"):
        choose(["glfw"], has_gpu=True)


def test_a_backend_that_does_not_work_fails_its_trial(monkeypatch):
    for name in "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR":
        monkeypatch.delenv(name, raising=False)
    assert not graphics._draws("glfw")
