import csv
import io
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pinocchio
import pytest

from panda_core.paths import PANDA_URDF
from trac_ik_py.cli import main

SOLVE = ["solve", str(PANDA_URDF), "panda_link0", "panda_link8"]
DOWN = np.array([[1, 0, 0, 0.4], [0, -1, 0, -0.1], [0, 0, -1, 0.3], [0, 0, 0, 1]])
EARLIER = Path(__file__).parents[1] / "earlier_output"
XYZ = "--xyz 0.4 -1e-1 0.3"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        status = main([*SOLVE, "--timeout", "0.05", *arguments.split()])
        out, err = capsys.readouterr()
        return status, list(csv.DictReader(io.StringIO(out))), err

    return run


def joints(row):
    return [float(row[f"panda_joint{i}"]) for i in range(1, 8)]


@pytest.mark.parametrize(
    "options",
    [
        "--wxyz 0 1 0 0",
        "--xyzw 1 0 0 0 --seed 0,0,0,-1,0,1,0",
        "--rpy 3.14159265 0 0 --bounds 0 0 0 0 0 0",
        "--rpy-deg 180 0 0 --solve-type distance",
    ],
)
def test_one_pose(run, panda, options):
    status, (row,), _ = run(f"{XYZ} {options}")
    assert (status, row["status"]) == (0, "solved")
    assert abs(panda.true_error(joints(row), DOWN)).max() < 1.1e-5


def test_a_position_alone_frees_the_orientation(run, panda):
    status, (row,), _ = run("--xyz 0 0 1.15")
    assert (status, row["rotation_error_rad"]) == (0, "")
    assert np.allclose(panda.true_pose(joints(row))[:3, 3], [0, 0, 1.15], atol=1e-5)
    assert run("--xyz 0 0 1.15 --rpy-deg 180 0 0")[0] == 1


def test_every_row_is_solved_in_order(run, panda):
    targets = [panda.true_pose(q) for q in panda.configurations(100)]
    table = [pinocchio.SE3ToXYZQUAT(pinocchio.SE3(target)) for target in targets]
    np.savetxt("poses.csv", table, header="x y z qx qy qz qw")
    assert run("poses.csv -o joints.csv") == (0, [], "trac-ik: solved 100 of 100\n")
    rows = csv.DictReader(Path("joints.csv").read_text().splitlines())
    for row, target in zip(rows, targets, strict=True):
        assert abs(panda.true_error(joints(row), target)).max() <= 1e-5


def test_each_row_is_reported_and_its_text_stays_text(run):
    text = "ID;x;y;z\r\n=1+1;0,4;0;0,3\r\n007;oops;0;0\r\n\r\n-5;9;0;0\r\nÄ;0,3;0;0,5\r\n"
    Path("poses.csv").write_text(text, "utf-8-sig")
    status, rows, err = run("poses.csv")
    assert status == 1
    assert [(row["line"], row["ID"], row["status"], bool(row["panda_joint1"])) for row in rows] == [
        ("2", "'=1+1", "solved", True),
        ("3", "007", "bad row: x is 'oops', not a number", False),
        ("5", "-5", "beyond reach", False),
        ("6", "Ä", "solved", True),
    ]
    assert "poses.csv: line 3: x is 'oops'" in err and "solved 2 of 4" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give either"),
        ("absent.csv", "No such file"),
        ("poses.csv -o ./poses.csv", "would overwrite"),
        ("poses.csv -o ./poses.csv --force", "would overwrite"),
        (f"{XYZ} -o poses.csv", "poses.csv exists, and this command did not write it"),
        ("poses.csv -o absent/joints.csv", "make the folder"),
        ("poses.csv --encoding utf-32", "--encoding"),
        ("poses.csv --seed 0 0", "needs 7 numbers"),
        ("poses.csv --bounds -1 0 0 0 0 0", "bounds must be"),
        ("poses.csv --solve-type best", "speed"),
        (f"{XYZ} --rpy 180 0 0", "--rpy-deg"),
        (f"{XYZ} --wxyz 0 0 0 0", "quaternion is zero"),
        ("--xyz nan 0 0", "NaN"),
    ],
)
def test_misuse_gets_one_line(run, arguments, cause):
    Path("poses.csv").write_text("x,y,z\n0.4,0,0.3\n")
    status, rows, err = run(arguments)
    assert (status, rows, err.count("\n")) == (2, [], 1)
    assert cause in err and Path("poses.csv").read_text() == "x,y,z\n0.4,0,0.3\n"


@pytest.mark.parametrize("earlier", ["joints.csv", "one.csv"])
def test_it_replaces_its_own_output(run, earlier):
    shutil.copy(EARLIER / earlier, "out.csv")
    Path("poses.csv").write_text('"the\tname, in full",status,x,y,z\nÄ,new,0.4,0,0.3\n')
    assert run("poses.csv -o out.csv")[0] == 0
    assert "Ä,new,solved" in Path("out.csv").read_text()
    assert run(f"{XYZ} -o out.csv")[0] == 0
    assert Path("out.csv").read_text().startswith("status,")


def test_an_output_to_which_somebody_added_a_column_needs_force(run):
    Path("out.csv").write_text(mine := (EARLIER / "one.csv").read_text().replace("\n", ",note\n"))
    status, _, err = run(f"{XYZ} -o out.csv")
    assert status == 2 and "--force" in err and Path("out.csv").read_text() == mine
    assert run(f"{XYZ} -o out.csv --force")[0] == 0
    assert "note" not in Path("out.csv").read_text()


KILLED_HALF_WAY = """
import signal
from panda_tools.commands import trac_ik
from trac_ik_py.cli.report import Report
add = Report.add
def add_or_die(self, labels, *rest):
    if labels == ["900"]:
        signal.raise_signal(signal.SIGINT)
    add(self, labels, *rest)
Report.add = add_or_die
trac_ik()
"""


def test_ctrl_c_half_way_leaves_the_old_output_and_nothing_else(tmp_path):
    out = Path(shutil.copy(EARLIER / "joints.csv", tmp_path))
    command = [sys.executable, "-c", KILLED_HALF_WAY, *SOLVE, "-", "-o", out]
    poses = b"x,y,z\n" + b"0.4,0,0.3\n" * 1000
    assert subprocess.run(command, cwd=EARLIER.parents[1], input=poses).returncode == -signal.SIGINT
    assert list(tmp_path.iterdir()) == [out]
    assert out.read_bytes() == (EARLIER / "joints.csv").read_bytes()


def test_a_closed_pipe_ends_it_quietly():
    command = [sys.executable, "-m", "trac_ik_py.cli", *SOLVE, "-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], **pipes) as process:
        process.stdout.close()
        _, err = process.communicate(b"x,y,z\n0.4,0,0.3\n")
    assert process.returncode == 141
    assert b"Error" not in err and b"trac-ik:" not in err
