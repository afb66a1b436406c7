"""A swing's series, as CSV files. An empty cell is what the input cannot show."""

import csv
from pathlib import Path

import numpy as np

from golf_swing.analysis.energy import flows
from golf_swing.analysis.summary import is_estimate, lead_share
from golf_swing.analysis.swing import Swing
from golf_swing.model.skeleton import ROOT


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
        "joint_torques": loaded("nm", loads.torques),
        "joint_power": loaded("w", swing.power),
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
            "lead_foot_share_estimate": lead_share(swing),
            **_by_axis("residual_force_{}_n", loads.residual[:, :3]),
            **_by_axis("residual_moment_{}_nm", loads.residual[:, 3:]),
        },
    }


def write_tables(swing: Swing, folder: Path) -> None:
    for name, columns in series(swing).items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["time_s", *columns])
            for row in zip(swing.time, *columns.values(), strict=True):
                writer.writerow(f"{value:.7g}" if np.isfinite(value) else "" for value in row)
