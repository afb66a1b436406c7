"""A swing's figures, for summary.json. What the input cannot show is None."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from golf_swing.analysis import energy
from golf_swing.analysis.swing import Swing, body_rms
from golf_swing.capture.landmarks import CLUB, CLUB_HEAD
from golf_swing.model import anatomy

X_FACTOR = (
    "The angle from the line of the hip joints to the line of the shoulder joints, seen from "
    "above; positive when the shoulders have turned farther from the target."
)
_SPINE = "lumbar", "thoracic", "neck"


def is_estimate(joint: str) -> bool:
    """Whether its torque depends on how the feet, or the hands, share a load."""
    return not joint.startswith(_SPINE)


def body_weight(swing: Swing) -> float:
    return swing.skeleton.subject.mass * -float(swing.skeleton.model.opt.gravity[2])


def lead_share(swing: Swing) -> np.ndarray:
    """Of the vertical ground force; NaN while there is none."""
    vertical = swing.mechanics.loads.foot_forces[..., 2]
    return vertical[:, 0] / np.where(vertical.sum(axis=1) > 1, vertical.sum(axis=1), np.nan)


def summarise(swing: Swing) -> dict[str, Any]:
    subject, capture, mechanics, events = (
        swing.skeleton.subject,
        swing.capture,
        swing.mechanics,
        swing.events,
    )
    loads, down, weight = mechanics.loads, swing.downswing, body_weight(swing)
    links = energy.chain(swing)
    work, gain = energy.balance(links)
    vertical = loads.foot_forces[..., 2].sum(axis=1) / weight
    residual = np.sqrt((loads.residual.reshape(-1, 2, 3) ** 2).sum(axis=2).mean(axis=0))
    on_club = swing.errors[:, capture.on(CLUB, CLUB_HEAD)]
    summary = {
        "club_head_speed_mps": swing.head_speed[events.impact],
        "marker_rms_m": body_rms(capture, swing.errors),
        "club_marker_rms_m": np.sqrt(np.nanmean(on_club**2)) if on_club.size else None,
        "x_factor_top_deg": np.degrees(mechanics.x_factor[events.top]),
        "x_factor_peak_deg": np.degrees(mechanics.x_factor[events.address : events.impact].max()),
        "x_factor_definition": X_FACTOR,
        **{f"{name}_s": swing.time[frame] for name, frame in events._asdict().items()},
        "kinematic_sequence": {
            name: {
                "peak_deg_per_s": np.degrees(rate[down].max()),
                "before_impact_ms": 1000
                * (len(rate[down]) - 1 - rate[down].argmax())
                / capture.rate,
            }
            for name, rate in mechanics.turning.items()
        },
        "downswing_energy_j_estimate": {name: link._asdict() for name, link in links.items()},
        "weakest_link_estimate": energy.weakest_link(links),
        "downswing_work_j": work,
        "downswing_energy_gain_j": gain,
        "mean_vertical_ground_force_bw": vertical.mean(),
        "peak_vertical_ground_force_bw": vertical.max(),
        "lead_foot_share_estimate": {
            name: lead_share(swing)[frame] for name, frame in events._asdict().items()
        },
        "residual_force_rms_n": residual[0],
        "residual_moment_rms_nm": residual[1],
        "body_weight_n": weight,
        "height_m": anatomy.stature(subject),
        "mass_kg": subject.mass,
        "handedness": "left" if subject.left_handed else "right",
        "club_length_m": subject.club.length
        if subject.club and capture.on(CLUB_HEAD).any()
        else None,
        "cutoff_hz": swing.cutoff,
        "notes": capture.notes,
    }
    return _plain(summary)


def is_summary(path: Path) -> bool:
    keys = {"club_head_speed_mps", "x_factor_definition", "weakest_link_estimate"}
    return keys <= json.loads(path.read_bytes()).keys()


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, float):
        return float(f"{value:.5g}") if np.isfinite(value) else None
    return value
