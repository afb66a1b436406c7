"""Compiled code is reused until any file of the kernels changes, and never after."""

import shutil
import subprocess
import sys
from pathlib import Path

import trac_ik_py
from trac_ik_py.kernels.kinematics import evaluate
from trac_ik_py.kernels.search import begin, resume
from trac_ik_py.warmup import warm_up

PROGRAM = """
from trac_ik_py import Chain, Joint, Tree
from trac_ik_py.kernels.kinematics import evaluate
chain = Chain(Tree(("a", "b"), (Joint("slide", "prismatic", "a", "b"),)), "a", "b")
print(chain.fk([1])[0, 3], "cached" if evaluate.stats.cache_hits else "compiled")
"""


def test_an_edit_to_a_callee_in_another_file_is_noticed(tmp_path):
    def run():
        return subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, text=True)

    copy = tmp_path / "trac_ik_py"
    shutil.copytree(Path(trac_ik_py.__file__).parent, copy, ignore=lambda *_: ["__pycache__"])
    run()
    assert run() == "1.0 cached\n"
    callee = copy / "kernels/spatial.py"
    callee.write_text(callee.read_text().replace("position, distance,", "position, 2 * distance,"))
    assert run() == "2.0 compiled\n"


def test_nothing_is_left_to_compile_after_the_warm_up(panda):
    warm_up()
    signatures = [function.signatures for function in (evaluate, begin, resume)]
    target = panda.ik.fk(panda.ik.lower).astype("f4", order="F")
    target[2, 3] += 0.01
    panda.ik.solve(target, panda.ik.upper, bounds=(0, 0, 0, 0, 0, 1), timeout=1e-3)
    assert [function.signatures for function in (evaluate, begin, resume)] == signatures
    assert [len(each) for each in signatures] == [1, 1, 1]
