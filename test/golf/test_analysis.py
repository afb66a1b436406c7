"""The analysis, on a swing whose truth the simulator knows, and on a real one."""

import csv
import json
import os
import re
from pathlib import Path

import av
import numpy as np
import pytest
from scipy.linalg import null_space

from golf_swing import example
from golf_swing.analysis.report import report_html
from golf_swing.analysis.summary import summarise
from golf_swing.analysis.swing import Options, analyse
from golf_swing.capture.c3d_points import read_points
from golf_swing.cli import main
from golf_swing.model.skeleton import ROOT
from golf_swing.model.subject import CLUBS, Subject
from golf_swing.results import Results
from panda_core.paths import EXAMPLES_DIR

REAL_SWING = "GOLF_DRIVER_C3D"


def determined(skeleton, q, *torques):
    """Without what two feet, and two hands, can press against each other at no effect."""
    feet = np.array([skeleton.body("left_foot"), skeleton.body("right_foot")])
    soles = skeleton.pose(q).point_jacobians(feet, skeleton.data.xpos[feet])
    loads = np.vstack([skeleton.grip_jacobian(), *soles, *map(skeleton.turn_jacobian, feet)]).T
    idle, _ = np.linalg.qr(loads[ROOT:] @ null_space(loads[:ROOT], 1e-9))
    assert idle.shape[1] == 12
    return [each - idle @ (idle.T @ each) for each in torques]


def test_the_known_torques_are_recovered_and_work_balances_energy(simulated, swing):
    first = round(swing.capture.start_time * example.RATE)
    part = slice(first, first + len(swing.time))
    frames = zip(
        swing.motion.q, simulated.torques[part], swing.mechanics.loads.torques, strict=True
    )
    true, found = np.transpose([determined(swing.skeleton, *frame) for frame in frames], (1, 0, 2))
    true, found = true[~swing.near_impact], found[~swing.near_impact]  # Those are not given.
    error, summary = np.linalg.norm(found - true) / np.linalg.norm(true), summarise(swing)
    gain = summary["downswing_energy_gain_j"]
    # The motors' true work, which the analysis has never seen.
    down = slice(first + swing.events.top, first + swing.events.impact + 1)
    steps, torques = np.diff(simulated.qpos[down, 7:-7], axis=0), simulated.torques[down]
    work = np.sum(((torques[1:] + torques[:-1]) / 2 - 0.05 * steps * example.RATE) * steps)
    print(
        f"torques {error:.1%}; work {summary['downswing_work_j']} J, true {work:.1f}, gain {gain}"
    )
    assert error < 0.1
    assert summary["downswing_work_j"] == pytest.approx(gain, rel=0.05)
    assert work == pytest.approx(gain, rel=0.05)


def test_the_swing_and_the_golfer_are_measured(simulated, swing):
    summary = summarise(swing)
    assert summary["club_head_speed_mps"] == pytest.approx(simulated.head_speed, rel=0.03)
    assert (summary["top_s"], summary["impact_s"]) == pytest.approx(
        (1.24, example.IMPACT), abs=0.02
    )
    assert (summary["height_m"], summary["club_length_m"]) == pytest.approx((1.8, 1.15), abs=0.02)
    left_hip, right_hip, left, right = simulated.keypoints[
        round(1.25 * example.RATE), [4, 1, 11, 14]
    ]
    hips, shoulders = (np.arctan2(*line[1::-1]) for line in (left_hip - right_hip, left - right))
    assert summary["x_factor_top_deg"] == pytest.approx(np.degrees(hips - shoulders), abs=3)
    assert summary["marker_rms_m"] < 0.003 and summary["residual_force_rms_n"] < 5


def test_a_left_hander_with_an_iron(tmp_path):
    simulated = example.simulate(Subject(1.65, 60, True, CLUBS["7-iron"]))
    (tmp_path / "left.c3d").write_bytes(example.c3d_content(simulated.markers, unit="m"))
    found = analyse(tmp_path / "left.c3d")
    summary = summarise(found)
    assert found.skeleton.subject.club.head_mass == CLUBS["7-iron"].head_mass
    assert "taken for a 7-iron" in summary["notes"][0]
    assert summary["handedness"] == "left" and summary["x_factor_top_deg"] > 30
    assert (summary["height_m"], summary["club_length_m"]) == pytest.approx((1.65, 0.94), abs=0.03)
    assert summary["club_head_speed_mps"] == pytest.approx(simulated.head_speed, rel=0.03)
    assert all(peak["peak_deg_per_s"] > 100 for peak in summary["kinematic_sequence"].values())


def test_the_bundled_swing_is_a_good_one(simulated, swing):
    peaks = {name: rate[swing.downswing] for name, rate in swing.mechanics.turning.items()}
    assert list(peaks) == ["pelvis", "thorax", "lead_arm", "club"]
    assert np.all(np.diff([rate.argmax() for rate in peaks.values()]) > 0)
    assert np.all(np.diff([rate.max() for rate in peaks.values()]) > 0)
    assert simulated.head_speed > 40 and simulated.ball_speed > 1.4 * simulated.head_speed


@pytest.mark.parametrize("seconds", [0.028, 0.111, 0.22])
def test_a_head_that_is_hidden_at_the_impact_has_no_speed(write_markers, tmp_path, seconds):
    def hide(label, points):
        is_hidden = np.abs(np.arange(len(points)) / example.RATE - example.IMPACT) < seconds / 2
        points[is_hidden & label.startswith("CROWN")] = np.nan
        return 1000 * points

    assert main(["analyze", str(write_markers(hide)), "--out", str(tmp_path), "--no-video"]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["club_head_speed_mps"] is None is summary["downswing_work_j"]
    assert "hidden" in summary["withheld"]["club_head_speed_mps"]["reason"]


def numbers_of(summary, path=""):
    for key, value in summary.items():
        if isinstance(value, dict) and key != "withheld":
            yield from numbers_of(value, f"{path}{key}.")
        elif isinstance(value, float) and not ("rms" in key or "cutoff" in key):
            yield path + key, value


def test_a_real_swing_and_that_its_figures_hold(tmp_path):
    if REAL_SWING not in os.environ:
        pytest.skip(f"set {REAL_SWING} to UpstreamDrift's C3D_TA_Driver.c3d")
    summary = summarise(swing := analyse(path := Path(os.environ[REAL_SWING])))
    assert summary["club_head_speed_mps"] == pytest.approx(51.0, rel=0.05)
    assert summary["marker_rms_m"] < 0.03 and "taken for a driver" in summary["notes"][0]
    assert summary["mean_vertical_ground_force_bw"] == pytest.approx(1, rel=0.05)
    table = report_html(swing, summary, "").decode().partition("most powerful")[2]
    powers = [*map(int, re.findall(r"<tr><td>[^<]*</td><td>(\d+)", table)[:12])]
    assert powers == sorted(powers, reverse=True) and len(powers) == 12

    labels, points, rate, unit, _ = read_points(path, 10_000)
    others, figures = (
        [analyse(path, Options(cutoff=hz)) for hz in (12, 30)],
        dict(numbers_of(summary)),
    )
    for first in range(3):
        markers = dict(zip(labels, points[first::3].swapaxes(0, 1), strict=True))
        (tmp_path / "thin.c3d").write_bytes(example.c3d_content(markers, rate / 3, unit))
        others.append(analyse(tmp_path / "thin.c3d"))
    assert len(figures) > 40
    for name, value in (pair for each in others for pair in numbers_of(summarise(each))):
        if name in figures:
            allowed = 0.1 if "share" in name else 0.15 * abs(figures[name])
            assert abs(value - figures[name]) <= max(allowed, 10 * name.endswith("_ms")), name


def test_the_command_writes_everything_for_the_bundled_example(tmp_path, small_videos):
    assert main(["analyze", str(EXAMPLES_DIR / "golf_swing.c3d"), "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["club_head_speed_mps"] > 39 and summary["x_factor_top_deg"] > 30
    with (tmp_path / "joint_torques.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {"lumbar_flexion_nm", "left_knee_nm_estimate", "right_elbow_nm_estimate"} < rows[
        0
    ].keys()
    assert (tmp_path / "report.html").read_text().count("<img") == 6
    with av.open(tmp_path / "replay.mp4") as video:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode()]
    assert len(frames) == pytest.approx(len(rows) / example.RATE * 90, abs=2)
    assert np.abs(frames[-1] - frames[0]).max() > 50  # The golfer has moved.


@pytest.mark.parametrize("tilt", [0, 0.2])
def test_keypoints_give_what_they_can_and_no_more(keypoints, swing, tmp_path, tilt):
    cos, sin = np.cos(tilt), np.sin(tilt)
    np.save(tmp_path / "pose.npy", keypoints @ np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]]))
    assert (
        main(
            [
                "analyze",
                str(tmp_path / "pose.npy"),
                "--fps",
                "50",
                "--out",
                str(tmp_path),
                "--no-video",
            ]
        )
        == 0
    )
    summary, truth = json.loads((tmp_path / "summary.json").read_text()), summarise(swing)
    assert summary["club_head_speed_mps"] is None and "club" not in summary["kinematic_sequence"]
    assert summary["x_factor_top_deg"] == pytest.approx(truth["x_factor_top_deg"], abs=7)
    assert summary["impact_s"] == pytest.approx(truth["impact_s"], abs=0.03)
    assert summary["mean_vertical_ground_force_bw"] == pytest.approx(1, rel=0.05)
    assert "wrist" not in (tmp_path / "joint_angles.csv").read_text()
    assert "at impact</td><td>not measured" in (tmp_path / "report.html").read_text()
    Results(tmp_path, with_video=False, force=False, inputs=[])  # It knows these narrower tables.
