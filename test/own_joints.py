"""Seeded joints that `panda-identify` does not know, and what it makes of them."""

import numpy as np
import yaml

RANGES = {
    "dry_friction": (0.15, [1.6] * 4 + [0.9] * 3),
    "damping": (0, [2] * 4 + [0.8] * 3),
    "armature": ([0.1] * 4 + [0.03] * 3, [0.3] * 4 + [0.12] * 3),
    "sensor_offset": (-0.5, 0.5),
    "sensor_friction": (0.05, 0.6),
}


def write_unknown_joints(path, seed):
    random = np.random.default_rng(seed)
    values = {name: random.uniform(*ends, 7).round(3).tolist() for name, ends in RANGES.items()}
    # As on a real arm, friction holds a free joint against its offset.
    most = 0.8 * np.array(values["dry_friction"])
    values["sensor_offset"] = np.clip(values["sensor_offset"], -most, most).tolist()
    path.write_text(yaml.safe_dump({"version": 1, **values}))
    return path


def read(path):
    """By PyYAML alone: each name's values, and their bounds with NaN for a default."""
    fields = yaml.safe_load(path.read_text())
    bounds = {name: np.array(row, float) for name, row in fields.get("uncertainty", {}).items()}
    return {name: np.array(fields[name]) for name in RANGES}, bounds


def errors(found, truth):
    (values, _), (true, _) = read(found), read(truth)
    return {name: np.abs(values[name] - true[name]) for name in RANGES}
