"""Captures as laboratories export them, and those that must be refused."""

import struct

import numpy as np
import pytest

from golf_swing.analysis.summary import summarise
from golf_swing.analysis.swing import Options, analyse
from golf_swing.capture.c3d_points import read_points
from golf_swing.capture.landmarks import roles
from golf_swing.cli import main
from golf_swing.errors import CaptureError

FIGURES = "club_head_speed_mps", "x_factor_top_deg", "height_m", "mean_vertical_ground_force_bw"
CLUB = "SHAFT", "CROWN"


@pytest.fixture(scope="module")
def clean(swing):
    return summarise(swing)


def assert_same(summary, clean, rel=1e-3):
    assert [summary[name] for name in FIGURES] == pytest.approx(
        [clean[name] for name in FIGURES], rel=rel
    )


@pytest.mark.parametrize(
    ("axes", "scale", "unit"),
    [([1, 2, 0], 1, "m"), ([2, 0, 1], 100, ""), ([0, 1, 2], (1, -1, -1), "mm")],
    ids=["y up", "x up, in unnamed centimetres", "z down, in metres that claim to be millimetres"],
)
def test_units_and_axes_are_worked_out(write_markers, clean, axes, scale, unit):
    path = write_markers(
        lambda _, points: (points[:, axes] + 3) * scale,
        lambda label: f"Player 1:{label.lower()}",
        unit=unit,
    )
    assert_same(summarise(analyse(path)), clean)


def test_gaps_and_stray_markers(write_markers, clean):
    def damage(label, points):
        for name, gap in {
            "CROWN": (440, 465),
            "RASI": (300, 500),
            "LELB": (380, 400),
            "RWRA": (0, 120),
        }.items():
            if label.startswith(name):
                points[slice(*gap)] = np.nan
        return 1000 * (points[:1] + 0 * points + 1 if label == "T10" else points)

    path = write_markers(damage, lambda label: "reflection" if label == "T10" else label)
    assert_same(summarise(analyse(path)), clean, rel=0.03)


def test_markers_on_the_shaft_alone_give_no_head_speed(write_markers):
    summary = summarise(
        analyse(write_markers(lambda label, at: None if "CROWN" in label else 1000 * at))
    )
    assert summary["club_head_speed_mps"] is summary["club_length_m"] is None
    assert "club" in summary["kinematic_sequence"]


def test_a_mapping_names_other_markers(write_markers, simulated, clean, tmp_path):
    labels = list(simulated.markers)
    path = write_markers(rename=lambda label: str(labels.index(label)))
    with pytest.raises(
        CaptureError, match=r"too few known markers on the pelvis.*--markers.*0, 1, 2"
    ):
        analyse(path)
    lines = [
        f"{n}: {role.replace('_', ' ').title()}"
        for n, role in enumerate(roles(labels, None))
        if role
    ]
    (mapping := tmp_path / "markers.yaml").write_text(
        "# Our lab\r\n\r\n" + "\r\n".join(lines), "utf-16"
    )
    assert_same(summarise(analyse(path, Options(markers=mapping))), clean)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("LASI: left_azis", "nearest are left_asis"),
        ("LASO: left_asis", "nearest are .*LASI"),
        ("LASI,left_asis", "a line such as"),
    ],
)
def test_a_bad_mapping_is_refused(write_markers, tmp_path, text, cause):
    (mapping := tmp_path / "markers.yaml").write_text(text)
    with pytest.raises(CaptureError, match=cause):
        analyse(write_markers(), Options(markers=mapping))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda label, at: 4000 * at, "scale is implausible"),
        (
            lambda label, at: None if label in ("LANK", "LHEE", "LTIB") else 1000 * at,
            "left ankle and foot",
        ),
        (lambda label, at: 1000 * at[:70], "no swing was found"),
        (lambda label, at: 1000 * at[:370], "no impact was found"),
        (lambda label, at: 1000 * at * (1, -1, 1), "do not look like a golfer|from the points"),
    ],
)
def test_markers_that_hold_no_usable_swing_are_refused(write_markers, change, cause):
    with pytest.raises(CaptureError, match=cause):
        analyse(write_markers(change))


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda at: at[..., :2], ["--fps", "50"], "(frames, 17, 3)"),
        (lambda at: at[:, :15], ["--fps", "50"], "(frames, 17, 3)"),
        (lambda at: at[:5], ["--fps", "50"], "frames, not 5"),
        (lambda at: at, [], "--fps"),
        (lambda at: at, ["--fps", "nan"], "--fps"),
        (lambda at: at * 1000, ["--fps", "50"], "scale is implausible"),
        (lambda at: at * 0, ["--fps", "50"], "no swing"),
        (lambda at: at * np.nan, ["--fps", "50"], "never seen"),
        (lambda at: at, ["--fps", "50", "--height", "180"], "height must be"),
        (lambda at: at, ["--fps", "50", "--height", "1.2"], "those of 1.8"),
    ],
)
def test_bad_keypoints_are_refused_in_one_line(keypoints, tmp_path, capsys, change, options, cause):
    np.save(tmp_path / "pose.npy", change(keypoints))
    assert (
        main(["analyze", str(tmp_path / "pose.npy"), "--out", str(tmp_path / "out"), *options]) == 1
    )
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["a.C3D", "a.npy", "a.csv"])
@pytest.mark.parametrize("content", [b"", b"text" * 500])
def test_other_files_are_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(CaptureError, match=name):
        analyse(tmp_path / name, Options(fps=50))


def c3d_by_hand(points, rate, in_header, in_parameters, *more):
    """Floats, with 20 analog values in each frame whatever the two counts say."""

    def parameter(group, name, kind, sizes, content):
        body = struct.pack(f"bB{len(sizes)}B", kind, len(sizes), *sizes) + content + b"\0"
        return struct.pack("bb", len(name), group) + name + struct.pack("<h", len(body) + 2) + body

    def labels(name, numbers):
        return parameter(1, name, -1, [4, len(numbers)], b"".join(b"M%03d" % n for n in numbers))

    frames, count = points.shape[:2]
    parts = [
        struct.pack("bb", len(n), -g) + n + b"\3\0\0" for g, n in ((1, b"POINT"), (2, b"ANALOG"))
    ]
    parts += [
        labels(b"LABELS", range(count)[:255]),
        *[labels(b"LABELS2", range(255, count))] * (count > 255),
    ]
    parts += [parameter(2, b"USED", 2, [], struct.pack("<h", in_parameters))]
    parts += [parameter(2, b"RATE", 4, [], struct.pack("<f", 10 * rate))]
    parts += [parameter(2, name, 2, [], b"\1\0") for name in more]
    header = struct.pack("<BB5HfHHf", 2, 0x50, count, in_header, 1, frames, 0, -1, 6, 10, rate)
    rows = np.c_[
        np.pad(points, ((0, 0), (0, 0), (0, 1))).reshape(frames, -1), np.ones((frames, 20))
    ]
    section = bytes([0, 0, 4, 84]) + b"".join(parts)
    return header.ljust(512, b"\0") + section.ljust(2048, b"\0") + rows.astype("<f4").tobytes()


@pytest.mark.parametrize(
    ("count", "fields"),
    [
        (3, (100, 20, 2, b"BITS", b"BITS")),
        (3, (100, 20, 5)),
        (3, (100, 2, 2)),
        (3, (359.64, 20, 2)),
        (300, (100, 20, 2)),
    ],
    ids=["a parameter twice", "wrong channels", "a wrong header", "an uneven rate", "300 points"],
)
def test_fields_that_are_not_used_do_not_matter(tmp_path, count, fields):
    points = np.random.default_rng(0).uniform(1, 2, (25, count, 3)).astype(np.float32)
    (tmp_path / "odd.c3d").write_bytes(c3d_by_hand(points, *fields))
    read = read_points(tmp_path / "odd.c3d", 99)
    np.testing.assert_array_equal(read.places, points)
    assert read.labels[-1] == f"M{count - 1:03}" and read.rate == pytest.approx(fields[0])
