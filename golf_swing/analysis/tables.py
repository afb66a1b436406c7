"""A swing's series, as CSV files. An empty cell is what the input cannot show."""

import csv
import io

import numpy as np

from golf_swing.analysis.energy import flows
from golf_swing.analysis.summary import is_estimate, lead_share
from golf_swing.analysis.swing import Swing
from golf_swing.model.skeleton import ROOT

# How each table starts, whatever the input shows. An earlier one is recognised by this.
FIRST_COLUMNS = {
    "joint_angles": "time_s,lumbar_flexion_deg,lumbar_bend_deg,lumbar_rotation_deg,thoracic_",
    "joint_torques": "time_s,lumbar_flexion_nm,lumbar_bend_nm,lumbar_rotation_nm,thoracic_",
    "joint_power": "time_s,lumbar_flexion_w,lumbar_bend_w,lumbar_rotation_w,thoracic_",
    "speeds": "time_s,club_head_speed_mps,x_factor_deg,pelvis_deg_per_s,thorax_deg_per_s,",
    "energy": "time_s,legs_j,pelvis_j,trunk_j,arms_j,",
    "ground": "time_s,force_x_n,force_y_n,force_z_n,pressure_center_x_m,pressure_center_y_m,lead_",
}


def _by_axis(pattern: str, values: np.ndarray) -> dict[str, np.ndarray]:
    return {pattern.format(axis): column for axis, column in zip("xyz", values.T, strict=False)}


def series(swing: Swing) -> dict[str, dict[str, np.ndarray]]:
    mechanics, loads, joints = swing.mechanics, swing.mechanics.loads, swing.joints

    def loaded(unit: str, values: np.ndarray) -> dict[str, np.ndarray]:
        return {
            f"{name}_{unit}{'_estimate' * is_estimate(name)}": values[:, motor]
            for name, motor in joints.items()
        }

    return {
        "joint_angles": {
            f"{name}_deg": np.degrees(swing.motion.q[:, ROOT + motor])
            for name, motor in joints.items()
        },
        "joint_torques": loaded("nm", swing.away_from_impact(loads.torques)),
        "joint_power": loaded("w", swing.away_from_impact(swing.power)),
        "speeds": {
            "club_head_speed_mps": swing.head_speed,
            "x_factor_deg": np.degrees(mechanics.x_factor),
            **{f"{name}_deg_per_s": np.degrees(rate) for name, rate in mechanics.turning.items()},
        },
        "energy": {
            **{f"{name}_j": values for name, values in mechanics.energy.items()},
            **{f"passed_on_by_{name}_j": values for name, values in flows(swing).items()},
        },
        "ground": {
            **_by_axis("force_{}_n", loads.foot_forces.sum(axis=1)),
            **_by_axis("pressure_center_{}_m", loads.pressure_center),
            **_by_axis("lead_foot_{}_n_estimate", loads.foot_forces[:, 0]),
            **_by_axis("trail_foot_{}_n_estimate", loads.foot_forces[:, 1]),
            "lead_foot_share_estimate": swing.away_from_impact(lead_share(swing)),
            **_by_axis("residual_force_{}_n", loads.residual[:, :3]),
            **_by_axis("residual_moment_{}_nm", loads.residual[:, 3:]),
        },
    }


def table_csv(time: np.ndarray, columns: dict[str, np.ndarray]) -> bytes:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["time_s", *columns])
    for row in zip(time, *columns.values(), strict=True):
        writer.writerow(f"{value:.7g}" if np.isfinite(value) else "" for value in row)
    return text.getvalue().encode()
