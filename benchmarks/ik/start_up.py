"""From starting Python to the first answer, with and without compiled kernels."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import trac_ik_py
from benchmarks.figures import Figure
from benchmarks.ik.robots import Robot

PROGRAM = """
from trac_ik_py import TracIK
assert TracIK.from_urdf({urdf!r}, {base!r}, {tip!r}).solve({pose}).success
"""
# Root may write anywhere, unless it gives that up.
OBEY_PERMISSIONS = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]


class Installation:
    """A copy of the package that has never run, with an empty home folder."""

    def __init__(self, folder: Path, program: str, *, read_only: bool = False) -> None:
        self._folder = folder
        self.package = folder / "trac_ik_py"
        source = Path(trac_ik_py.__file__).parent
        shutil.copytree(source, self.package, ignore=shutil.ignore_patterns("__pycache__"))
        (folder / "panda_core").symlink_to(source.with_name("panda_core"))
        self._command = [sys.executable, "-c", program]
        if read_only:
            for path in (self.package, *self.package.rglob("*")):
                path.chmod(0o555)
            if os.geteuid() == 0:
                self._command[:0] = OBEY_PERMISSIONS
        unwanted = ("NUMBA_", "XDG_CACHE_HOME", "PYTHONDONTWRITEBYTECODE")
        self._env = {k: v for k, v in os.environ.items() if not k.startswith(unwanted)} | {
            "HOME": str(folder),
            "PYTHONPATH": str(folder),
            "PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode"),
        }

    def first_solve(self) -> tuple[float, str]:
        """The seconds that a new process takes to solve one pose and end, and what it says."""
        start = time.perf_counter()
        process = subprocess.run(
            self._command, cwd=self._folder, env=self._env, capture_output=True, text=True
        )
        seconds, said = time.perf_counter() - start, (process.stdout + process.stderr).strip()
        if process.returncode:
            raise RuntimeError(f"a first solve failed:\n{said}")
        return seconds, said


def run() -> Iterator[Figure]:
    robot = Robot("Panda")
    pose = robot.targets(1, np.random.default_rng(4))[0].tolist()
    program = PROGRAM.format(urdf=robot.urdf, base=robot.base, tip=robot.tip, pose=pose)
    with tempfile.TemporaryDirectory() as scratch:
        # Gives NumPy and numba the .pyc files that pip would have written.
        Installation(Path(scratch, "unmeasured"), program).first_solve()

        ordinary = Installation(Path(scratch, "ordinary"), program)
        seconds, said = ordinary.first_solve()
        yield Figure("first compile and solve, s", seconds, at_most=10)
        yield Figure("lines in which it says so", len(said.splitlines()), at_least=1)
        seconds = statistics.median(ordinary.first_solve()[0] for _ in range(5))
        yield Figure("cached import and first solve, s", seconds, at_most=1.5)

        locked = Installation(Path(scratch, "read_only"), program, read_only=True)
        yield Figure("read-only first compile and solve, s", locked.first_solve()[0], at_most=10)
        seconds = statistics.median(locked.first_solve()[0] for _ in range(3))
        yield Figure("read-only cached import and first solve, s", seconds, at_most=1.5)
        if any(locked.package.rglob("__pycache__")):
            raise RuntimeError("the read-only copy could be written to, so its figures are void")
