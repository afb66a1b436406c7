"""Keeps only the figures that hold when the same swing is smoothed or sampled in another way."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_SHARE = 0.13  # Of the smallest value. It leaves some room to the 15% that the docs promise.
# By a word in a figure's path: differences that count as none.
_SMALL = {"share": 0.08, "before_impact_ms": 10.0, "energy": 1.0}


def steady(
    figures: Mapping[str, Any], others: Sequence[Mapping[str, Any]], path: str = ""
) -> tuple[dict[str, Any], dict[str, Any]]:
    """With None for those that the `others` do not bear out; and by path, the reasons."""
    kept: dict[str, Any] = {}
    reasons: dict[str, Any] = {}
    for key, value in figures.items():
        values = [value, *(each[key] for each in others)]
        if isinstance(value, Mapping):
            kept[key], inner = steady(value, values[1:], f"{path}{key}.")
            reasons |= inner
        elif reason := _doubt(path + key, values):
            kept[key], reasons[path + key] = None, reason
        else:
            kept[key] = value
    return kept, reasons


def _doubt(path: str, values: list[Any]) -> dict[str, Any]:
    doubt = {"reason": "It depends on the smoothing.", "least": min(values), "most": max(values)}
    if isinstance(values[0], str):
        return doubt if len(set(values)) > 1 else {}
    if not np.isfinite(values[0]):
        return {}
    small = next((size for word, size in _SMALL.items() if word in path), 0.0)
    allowed = small if "share" in path else max(small, _SHARE * np.abs(values).min())
    return {} if np.ptp(values) <= allowed else doubt
