"""How many threads OpenBLAS has in our programs, as it says itself."""

import os
import subprocess
import sys

import pytest

# Python runs this at its start, and so again in a process that has started itself anew.
REPORT_AT_EXIT = """
import atexit, sys

@atexit.register
def report():
    import numpy, threadpoolctl
    pools = threadpoolctl.threadpool_info()
    print("threads", *{pool["num_threads"] for pool in pools if pool["user_api"] == "blas"})
"""
COMMAND = "-c", "from panda_tools.commands import trac_ik; trac_ik()", "--help"
MODULE = "-m", "sim_com_node", "--ros-args", "--unknown"  # It ends at once, with ROS or without.
HELPER = """
from panda_core.render.helper import start_helper
start_helper("this")[0].wait()
import os; os._exit(0)
"""
pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core, one thread")


@pytest.fixture
def threads(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(REPORT_AT_EXIT)
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    env["PYTHONPATH"] = os.pathsep.join([str(tmp_path), env.get("PYTHONPATH", "")])

    def threads(*arguments, **chosen):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, env=env | chosen, capture_output=True, text=True)
        return int(done.stdout.rpartition("threads")[2])

    return threads


@pytest.mark.parametrize(
    "program", [COMMAND, MODULE, ("-c", HELPER)], ids=["command", "-m", "helper"]
)
def test_our_programs_have_one(threads, program):
    assert threads(*program) == 1


@pytest.mark.parametrize("name", ["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"])
def test_the_users_choice_is_kept(threads, name):
    assert threads(*COMMAND, **{name: "2"}) == 2


def test_a_program_that_imports_the_library_keeps_its_threads(threads):
    assert threads("-c", "import panda_tools.commands, panda_control, sim_com_node") > 1
