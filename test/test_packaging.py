import graphlib
import math
import os
import shutil
import subprocess
import sys

import grimp

from panda_core.paths import SHARE_DIR

USE_IT = """
from panda_core.paths import CONFIG_DIR, PANDA_URDF
from sim_com_node import Simulator
assert Simulator().step().time == 0.001
assert PANDA_URDF.is_file() and (CONFIG_DIR / "sim_com_node.yaml").is_file()
print(CONFIG_DIR)
"""
CHECK_THE_CUBE = """
import sys
assert "rclpy" not in sys.modules
print(*arm.simulator.data.body("cube").xpos)
"""


def test_a_wheel_finds_its_own_files_and_runs_the_ten_lines_without_ros(tmp_path):
    source, prefix = tmp_path / "source", tmp_path / "prefix"
    shutil.copytree(SHARE_DIR, source, ignore=shutil.ignore_patterns(".*", "build", "install"))
    # The wheel is built from the source archive, so that is checked too.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=source, check=True)
    (wheel,) = source.glob("dist/*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--ignore-installed"]
    subprocess.run([*pip, "--prefix", prefix, wheel], check=True)
    shutil.rmtree(source)

    (packages,) = (path.parent for path in prefix.rglob("panda_core"))
    found = subprocess.check_output([sys.executable, "-c", USE_IT], cwd=packages, text=True)
    assert found.strip() == str(prefix / "share/panda_mujoco/config")
    assert list(prefix.rglob("bin/sim_com_node"))

    lines = (SHARE_DIR / "examples/pick_and_place.py").read_text()
    lines = lines.replace("Panda()", 'Panda.simulated("pick_and_place.xml")') + CHECK_THE_CUBE
    (elsewhere := tmp_path / "elsewhere").mkdir()
    env = os.environ | {"PYTHONPATH": str(packages)}
    cube = subprocess.check_output([sys.executable, "-c", lines], cwd=elsewhere, env=env, text=True)
    assert math.dist([float(word) for word in cube.split()], (0.5, 0.2, 0.22)) < 0.003


def test_no_two_files_import_each_other():
    """Not even for a type's name. A package's own file may gather its modules' names."""
    packages = [path.parent.name for path in SHARE_DIR.glob("*/__init__.py")]
    graph = grimp.build_graph(*packages, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    graphlib.TopologicalSorter(imports).prepare()
