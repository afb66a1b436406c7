"""Compiled code is reused until any file of the kernels changes, and never after."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import trac_ik_py

PROGRAM = """
import sys
sys.modules["mujoco"] = None  # The IK library needs none.
from trac_ik_py import Chain, Joint, Tree
from trac_ik_py.kernels.kinematics import evaluate
chain = Chain(Tree(("a", "b"), (Joint("slide", "prismatic", "a", "b"),)), "a", "b")
print(chain.fk([1])[0, 3], "cached" if evaluate.stats.cache_hits else "compiled")
"""


AFTER_WARM_UP = """
import numpy as np
from panda_core.paths import PANDA_URDF
from trac_ik_py import TracIK
from trac_ik_py.kernels import kinematics, ranking, rows, search
from trac_ik_py.warmup import warm_up
warm_up()
for solver in ("both", "optimiser"):
    ik = TracIK.from_urdf(PANDA_URDF, "panda_link0", "panda_link8", solver=solver)
    q = ik.lower + 0.5
    pose = ik.fk(q).astype("f4", order="F")
    ik.solve(pose, ik.upper, bounds=(0, 0, 0, 0, 0, 1))
    ik.solve(pose, q, limits=(ik.lower, ik.upper), max_step=1, posture=q, is_valid=lambda q: False)
    ik.solve_path(np.broadcast_to(ik.fk(q), (3, 4, 4)))
used = kinematics.evaluate, search.advance, ranking.improve, rows.find_bad_row, rows.solve_rows
used += (rows.follow_rows,)
print([len(function.signatures) for function in used])
"""


def copy_package(folder):
    for name in "panda_core", "trac_ik_py":
        source = Path(trac_ik_py.__file__).parents[1] / name
        shutil.copytree(source, folder / name, ignore=lambda *_: ["__pycache__"])
    return folder / "trac_ik_py"


def test_an_edit_to_a_callee_in_another_file_is_noticed(tmp_path):
    def run():
        return subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, text=True)

    copy_package(tmp_path)
    run()
    assert run() == "1.0 cached\n"
    callee = tmp_path / "panda_core/kernels/spatial.py"
    callee.write_text(callee.read_text().replace("position, distance,", "position, 2 * distance,"))
    assert run() == "2.0 compiled\n"


def test_a_read_only_install_works_and_explains_the_wait(tmp_path):
    def run(cache):
        env = os.environ | {"XDG_CACHE_HOME": str(cache), "HOME": str(cache)}
        env.pop("NUMBA_CACHE_DIR", None)
        command = [sys.executable, "-c", PROGRAM]
        done = subprocess.run(command, cwd=tmp_path, env=env, text=True, capture_output=True)
        return done.stdout, done.stderr

    # A file in place of the folder stops root from writing too.
    blocked = copy_package(tmp_path) / "kernels/__pycache__"
    blocked.touch()
    output, message = run(blocked)
    assert output == "1.0 compiled\n"
    assert "NUMBA_CACHE_DIR" in message
    assert "compiling" in run(tmp_path / "home")[1]
    assert run(tmp_path / "home") == ("1.0 cached\n", "")


def test_the_warm_up_covers_speed_solves_and_paths():
    root = Path(trac_ik_py.__file__).parents[1]
    output = subprocess.check_output([sys.executable, "-c", AFTER_WARM_UP], cwd=root, text=True)
    assert output == "[1, 1, 0, 1, 0, 1]\n"
