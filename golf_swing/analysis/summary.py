"""A swing's figures, for summary.json. What the input cannot show is None."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from golf_swing.analysis import energy
from golf_swing.analysis.steadiness import steady
from golf_swing.analysis.swing import Swing, body_rms
from golf_swing.capture.landmarks import CLUB, CLUB_HEAD
from golf_swing.model import anatomy

X_FACTOR = (
    "The angle from the line of the hip joints to the line of the shoulder joints, seen from "
    "above; positive when the shoulders have turned farther from the target."
)
_SPINE = "lumbar", "thoracic", "neck"
_AVERAGED = 0.05  # Seconds on each side of an event, for the feet's shares.
_NEED_THE_IMPACT = (
    *("club_head_speed_mps", "impact_s", "kinematic_sequence", "downswing_joint_peaks_estimate"),
    *("downswing_energy_j_estimate", "weakest_link_estimate", "downswing_work_j"),
    *("downswing_energy_gain_j", "lead_foot_share_estimate"),
)


def is_estimate(joint: str) -> bool:
    """Whether its torque depends on how the feet, or the hands, share a load."""
    return not joint.startswith(_SPINE)


def body_weight(swing: Swing) -> float:
    return swing.skeleton.subject.mass * -float(swing.skeleton.model.opt.gravity[2])


def lead_share(swing: Swing) -> np.ndarray:
    """Of the vertical ground force; NaN while there is none."""
    vertical = swing.mechanics.loads.foot_forces[..., 2]
    return vertical[:, 0] / np.where(vertical.sum(axis=1) > 1, vertical.sum(axis=1), np.nan)


def frames_after_peak(values: np.ndarray) -> float:
    """From the middle of the peak's top tenth, since a broad one has no sharp summit."""
    weights = np.maximum(values - values.max() + 0.1 * np.ptp(values), 0) + 1e-12
    return float(np.average(np.arange(len(values))[::-1], weights=weights))


def _peaks(swing: Swing) -> dict[str, dict[str, float]]:
    """Of each joint, from the top until the blow begins to show."""
    part = np.flatnonzero(~swing.near_impact[: swing.events.impact])
    part = part[part >= min(swing.events.top, part[-1])]
    torques, power = swing.mechanics.loads.torques[part], swing.power[part]
    return {
        name: {
            "torque_nm": np.abs(torques[:, motor]).max(),
            "power_w": np.abs(power[:, motor]).max(),
        }
        for name, motor in swing.joints.items()
    }


def _figures(swing: Swing) -> dict[str, Any]:
    """Those that depend on the smoothing."""
    mechanics, events, down, rate = (
        swing.mechanics,
        swing.events,
        swing.downswing,
        swing.capture.rate,
    )
    links, share, reach = energy.chain(swing), lead_share(swing), round(_AVERAGED * rate)
    work, gain = energy.balance(links)
    vertical = mechanics.loads.foot_forces[..., 2].sum(axis=1) / body_weight(swing)
    return {
        "club_head_speed_mps": swing.head_speed[events.impact],
        "x_factor_top_deg": np.degrees(mechanics.x_factor[events.top]),
        "x_factor_peak_deg": np.degrees(mechanics.x_factor[events.address : events.impact].max()),
        "kinematic_sequence": {
            name: {
                "peak_deg_per_s": np.degrees(turning[down].max()),
                "before_impact_ms": 1000 * frames_after_peak(turning[down]) / rate,
            }
            for name, turning in mechanics.turning.items()
        },
        "downswing_joint_peaks_estimate": _peaks(swing),
        "downswing_energy_j_estimate": {name: link._asdict() for name, link in links.items()},
        "weakest_link_estimate": energy.weakest_link(links),
        "downswing_work_j": work,
        "downswing_energy_gain_j": gain,
        "mean_vertical_ground_force_bw": vertical.mean(),
        "peak_vertical_ground_force_bw": vertical[~swing.near_impact].max(),
        "lead_foot_share_estimate": {
            name: np.ma.masked_invalid(share[max(at - reach, 0) : at + reach + 1])
            .mean(keepdims=True)
            .filled(np.nan)[0]
            for name, at in events._asdict().items()
        },
    }


def summarise(swing: Swing) -> dict[str, Any]:
    """`withheld` says why a figure is None, if the input should have shown it."""
    subject, capture = swing.skeleton.subject, swing.capture
    figures, withheld = steady(_figures(swing), [*map(_figures, swing.others)])
    figures |= {f"{name}_s": swing.time[frame] for name, frame in swing.events._asdict().items()}
    for key in () if swing.shows_impact else _NEED_THE_IMPACT:
        withheld = {path: each for path, each in withheld.items() if not path.startswith(key)}
        figures[key], withheld[key] = (
            _blank(figures[key]),
            {"reason": "The club's head is hidden at the impact."},
        )
    residuals = swing.mechanics.loads.residual.reshape(-1, 2, 3)
    residual = np.sqrt((residuals**2).sum(axis=2).mean(axis=0))
    on_club = swing.errors[:, capture.on(CLUB, CLUB_HEAD)]
    summary = {
        **figures,
        "x_factor_definition": X_FACTOR,
        "marker_rms_m": body_rms(capture, swing.errors),
        "club_marker_rms_m": np.sqrt(np.nanmean(on_club**2)) if on_club.size else None,
        "residual_force_rms_n": residual[0],
        "residual_moment_rms_nm": residual[1],
        "body_weight_n": body_weight(swing),
        "height_m": anatomy.stature(subject),
        "mass_kg": subject.mass,
        "handedness": "left" if subject.left_handed else "right",
        "club_length_m": subject.club.length
        if subject.club and capture.on(CLUB_HEAD).any()
        else None,
        "cutoff_hz": swing.cutoff,
        "notes": capture.notes,
        "withheld": withheld,
    }
    return _plain(summary)


def _blank(value: Any) -> Any:
    return {key: _blank(each) for key, each in value.items()} if isinstance(value, dict) else None


def is_summary(path: Path) -> bool:
    keys = {"club_head_speed_mps", "x_factor_definition", "weakest_link_estimate"}
    return keys <= json.loads(path.read_bytes()).keys()


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, float):
        return float(f"{value:.5g}") if np.isfinite(value) else None
    return value
