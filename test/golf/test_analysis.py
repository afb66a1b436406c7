"""The analysis, on a swing whose truth the simulator knows, and on a real one."""

import csv
import json
import os
from pathlib import Path

import av
import numpy as np
import pytest
from scipy.linalg import null_space

from golf_swing import example
from golf_swing.analysis.summary import summarise
from golf_swing.analysis.swing import Options, analyse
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
    assert (summary["top_s"], summary["impact_s"]) == pytest.approx((1.25, 1.68), abs=0.02)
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
    summary = summarise(analyse(tmp_path / "left.c3d", Options(club="7-iron")))
    assert summary["handedness"] == "left" and summary["x_factor_top_deg"] > 30
    assert (summary["height_m"], summary["club_length_m"]) == pytest.approx((1.65, 0.94), abs=0.03)
    assert summary["club_head_speed_mps"] == pytest.approx(simulated.head_speed, rel=0.03)
    assert all(peak["peak_deg_per_s"] > 100 for peak in summary["kinematic_sequence"].values())


def test_a_real_swing():
    if REAL_SWING not in os.environ:
        pytest.skip(f"set {REAL_SWING} to UpstreamDrift's C3D_TA_Driver.c3d")
    summary = summarise(analyse(Path(os.environ[REAL_SWING])))
    assert summary["club_head_speed_mps"] == pytest.approx(51.0, rel=0.05)
    assert summary["marker_rms_m"] < 0.03
    assert summary["mean_vertical_ground_force_bw"] == pytest.approx(1, rel=0.05)


def test_the_command_writes_everything_for_the_bundled_example(tmp_path, small_videos):
    assert main(["analyze", str(EXAMPLES_DIR / "golf_swing.c3d"), "--out", str(tmp_path)]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["club_head_speed_mps"] > 20 and summary["x_factor_top_deg"] > 30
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
