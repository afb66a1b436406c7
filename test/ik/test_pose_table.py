import numpy as np
import pinocchio
import pytest

from trac_ik_py import InputError
from trac_ik_py.cli import table
from trac_ik_py.cli.table import PoseTable, read_lines

# One pose: at (0.4, -0.1, 0.3), rolled by 90° and then yawed by -90°.
POSE = pinocchio.SE3(
    pinocchio.rpy.rpyToMatrix(np.pi / 2, 0, -np.pi / 2), np.array([0.4, -0.1, 0.3])
).homogeneous
CLEAN = "x,y,z,qx,qy,qz,qw\n0.4,-0.1,0.3,0.5,-0.5,-0.5,0.5\n"
ROS = [f"field.pose.position.{a}" for a in "xyz"] + [f"field.pose.orientation.{a}" for a in "xyzw"]


def rows(text, names=None, position_only=False):
    return list(PoseTable(text.splitlines(keepends=True), names, position_only))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "# " + CLEAN.replace(",", "   "),
        "Targets, 2024\n,,,\n\n" + CLEAN.upper().replace("\n", ",,\n\n,,,\n# a remark\n"),
        "QW, QX, QY, QZ, Pos X, Pos Y, Pos Z\n1, 1, -1, -1, 4e-1, −.1, +0.3",
        "tx,ty,tz,rx,ry,rz,rw\n0.4,-0.1,0.3,1,-1,-1,1",
        "%time," + ",".join(ROS) + "\n17,0.4,-0.1,0.3,1,-1,-1,1",
        "X (mm),Y [mm],z_cm,Roll (°),pitch_deg,Yaw in degrees\n400,-100,30,90,0,-90",
        "x,y,z,roll,pitch,yaw\nmm,mm,mm,deg,deg,deg\n400,-100,300,90,0,-90",
        "x_mm,y_mm,z_mm,qx,qy,qz,qw\nmm,mm,mm,-,-,-,-\n400,-100,300,1,-1,-1,1",
        f"```csv\n{CLEAN}```",
        "x,y,z,roll,pitch,yaw\n400 mm,-100 mm,0.3 m,90°,0°,-90°",
        f"x,y,z,roll,pitch,yaw\n0.4,-0.1,0.3,{np.pi / 2},0,{-np.pi / 2}",
        'x,y,z,qx,qy,qz,qw\n"0,4","-0,1","0,3","1,000","-1,000",-1,1',
    ],
)
def test_every_spelling_gives_the_same_pose(text):
    (row,) = rows(text)
    assert row.fault == ""
    assert np.allclose(row.pose, POSE, rtol=0, atol=1e-12)


@pytest.mark.parametrize("title", ["", "x;y;z;q1;q2;q3;q4\n"])
def test_names_can_stand_in_for_the_header(title):
    (row,) = rows(title + "0,4;-0,1;0,3;1;1;-1;-1", "x,y,z,qw,qx,qy,qz")
    assert np.allclose(row.pose, POSE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("1,2,3,0,0,0,1", "no header"),
        ("x,y,z\n", "no poses"),
        ("x,y,z,q0,q1,q2,q3\n1,2,3,0,0,0,1", "q0, q1, q2, q3 may hold an orientation"),
        ("x,y,z,A,B,C\n1,2,3,0,0,0", "which convention"),
        ("x,y,z,rx,ry,rz\n1,2,3,0,0,0", "no column qw"),
        ("x,y,z,x,y,z,w\n1,2,3,0,0,0,1", "both mean x"),
        ("x,y,z,yaw\n1,2,3,0", "no column roll, pitch"),
        ("x,y,z,roll,pitch,yaw\n1,2,3,0,0,5\n1,2,3,0,0,90", "line 3.*looks like degrees"),
        ("x,y,z,orientation\n1,2,3,[0 0 0 1]", "may hold an orientation"),
        ("x,y,z\n1,2,3\nz,y,x\n3,2,1", "line 3 is a second"),
        ("x_mm,y,z\n1,2,3", "only some"),
        ("x (ft),y (ft),z (ft)\n1,2,3", "unit 'ft'"),
    ],
)
def test_an_ambiguous_table_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        rows(text)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("0.4,nan,0.3,0,0,0,1", "y is 'nan'"),
        ("#DIV/0!,0,0.3,0,0,0,1", "x is '#DIV/0!'"),
        ("0.4,1e999,0.3,0,0,0,1", "not a number"),
        ("0.4,1e99,0.3,0,0,0,1", "must be within"),
        ("0.4,0.1,0.3", "qw is empty"),
        ("0.4,0.1,0.3,0,0,0,0", "quaternion is zero"),
        ("0,4,0.1,0.3,0,0,0,1", "8 cells"),
        ('"1,200",0.1,0.3,0,0,0,1', "decimals or thousands"),
        ("0.4 kg,0.1,0.3,0,0,0,1", "unit 'kg'"),
        ('"0.4,0.1,0.3,0,0,0,1', "quotes"),
    ],
)
def test_a_bad_row_hides_no_other(bad, cause):
    first, middle, last = rows(f"{CLEAN}\n{bad}\n{CLEAN}")
    assert (first.line, middle.line, last.line) == (2, 4, 6)
    assert middle.pose is None and cause in middle.fault
    assert np.allclose([first.pose, last.pose], POSE)


def test_a_spreadsheets_thousands_and_totals_are_not_misread():
    spaced, dotted, total = rows("id;x_mm;y_mm;z_mm\na;0;0;1\xa0050\nb;0;0;1.050\nTotal;0;0;900")
    assert spaced.pose[2, 3] == pytest.approx(1.05)
    assert "decimals or thousands" in dotted.fault and "summary" in total.fault


def test_random_text_gives_rows_or_a_refusal():
    rng = np.random.default_rng(0)
    pieces = [*',,,;"\n\n\t #.-e\0', "1", "0.5", "x", "mm", "9" * 400]
    for _ in range(500):
        text = CLEAN + "".join(rng.choice(pieces, 30))
        assert all(row.fault or np.isfinite(row.pose).all() for row in rows(text))


@pytest.mark.parametrize("limit", ["MAX_SIZE", "MAX_LINES"])
def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(table, limit, 1)
    (tmp_path / "poses.csv").write_text(CLEAN)
    with pytest.raises(InputError, match="limit"):
        read_lines(str(tmp_path / "poses.csv"), "utf-8")
