"""Everything imports and runs where neither the package's folder nor the home can be written."""

import os
import shutil
import subprocess
import sys

from panda_core.paths import SHARE_DIR

PROGRAM = """
import importlib, pathlib, sys
for module in sys.argv[1:]:
    try:
        assert pathlib.Path.cwd() in pathlib.Path(importlib.import_module(module).__file__).parents
    except ModuleNotFoundError as error:  # Of ROS, or of an extra.
        assert not pathlib.Path(error.name.partition(".")[0]).exists(), error

import gymnasium
from matplotlib.figure import Figure
from panda_core.meshes.cache import load_meshes
envs = gymnasium.make_vec("PandaMujoco/Reach-v0", 2, action="cartesian")
before = envs.reset(seed=0)[1]["distance"]
assert (envs.step(envs.expert())[-1]["distance"] < before).all()
assert len(load_meshes()["link0"][0].faces)
figure = Figure()
figure.suptitle("Text needs the cache of fonts")
figure.savefig(sys.stdout, format="svg")
"""


def test_a_read_only_package_and_home(tmp_path):
    packages = {path.parent.name for path in SHARE_DIR.glob("*/__init__.py")}
    packages -= {"benchmarks", "runtime"}  # These are not installed.
    for name in *packages, "mjcf", "urdf", "config":
        shutil.copytree(SHARE_DIR / name, tmp_path / name, ignore=lambda *_: ["__pycache__"])
    shutil.copy(SHARE_DIR / "package.xml", tmp_path)
    files = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.py")]
    # A file in place of a folder stops root from writing too.
    for name in "home", *(file.parent / "__pycache__" for file in files):
        (tmp_path / name).touch()
    choices = "XDG_", "NUMBA_CACHE_DIR", "MPLCONFIGDIR", "PYTHONPATH"
    env = {name: value for name, value in os.environ.items() if not name.startswith(choices)}
    modules = [".".join(file.with_suffix("").parts) for file in files if file.stem[:2] != "__"]
    before = sorted(tmp_path.rglob("*"))
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, *packages, *modules],
        cwd=tmp_path,
        env=env | {"HOME": str(tmp_path / "home")},
        text=True,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    assert "</svg>" in done.stdout and "set XDG_CACHE_HOME" in done.stderr
    assert sorted(tmp_path.rglob("*")) == before
