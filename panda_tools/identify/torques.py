"""Which torques a recording has: those that drove the joints, and those that sensors felt."""

from typing import NamedTuple

import numpy as np
from scipy import interpolate, ndimage

from panda_control.hardware.gains import holding_gains
from panda_tools.report.run import Run, Signal
from panda_tools.report.windows import Windows, are_powered, gaps_around

_LONGEST_GAP = 0.11  # Seconds between two commands, or two reports of a driver's trajectory.
# The bridge passes on a driver's reports at 20 to 50 Hz. Our controller has one for each state.
_SHORTEST_REPORT_GAP = 0.0095
_AROUND_A_TRAJECTORY = 0.3  # Seconds.
_IDLE = 0.1  # N·m. While torque is disabled, the controller sends gravity alone.


class Torques(NamedTuple):
    """Those of each window on top of our model's gravity, (n, 7), or NaN where there are none."""

    source: str
    values: np.ndarray
    rates: np.ndarray | None = None


def efforts(run: Run, windows: Windows, gravity: np.ndarray) -> Torques | None:
    if not run.effort or not run.effort.values[:, :7].any():
        return None
    samples = windows.sampled(run.effort)
    samples[~are_powered(samples)] = np.nan
    values, rates = windows.mean(samples) - gravity, windows.mean(windows.rate(samples))
    return Torques("the efforts of the joint states", values, rates)


def commands(run: Run, windows: Windows, gravity: np.ndarray) -> Torques | None:
    """What was asked of the motors on top of `gravity`, by a sender or by the driver's own law."""
    values, sources = np.full_like(gravity, np.nan), []
    is_the_drivers = np.zeros(len(gravity), bool)
    if reports := _drivers_reports(run):
        values = windows.mean(_drivers_law(run, windows, *reports))
        sources += ["the driver's springs and dampers"] * bool(np.isfinite(values).any())
        is_the_drivers = windows.are_near(reports[0].time, _AROUND_A_TRAJECTORY)
    if run.command:
        sent = windows.mean(windows.sampled(run.command))
        is_sent = (gaps_around(windows.times, run.command.time) <= _LONGEST_GAP).all(axis=1)
        is_sent &= ~is_the_drivers
        if np.abs(sent - gravity)[is_sent].sum() < np.abs(sent)[is_sent].sum():
            sent -= gravity
        is_sent &= (np.abs(sent) > _IDLE).any(axis=1)
        values[is_sent] = sent[is_sent]
        sources += ["the commanded torques"] * bool(is_sent.any())
    return Torques(" and ".join(sources), values) if sources else None


def _drivers_reports(run: Run) -> tuple[Signal, Signal] | None:
    """The desired angles and velocities of the trajectories that ran in a real driver's loop."""
    angles, velocities = run.desired, run.desired_velocity
    if run.is_real is False or not (angles and velocities):
        return None
    gaps = ndimage.median_filter(np.gradient(angles.time), 5, mode="nearest")
    times = angles.time[gaps > _SHORTEST_REPORT_GAP]
    if len(times) < 2:
        return None
    return Signal(times, angles.at(times)), Signal(times, velocities.at(times))


def _drivers_law(run: Run, windows: Windows, angles: Signal, velocities: Signal) -> np.ndarray:
    assert run.position
    desired = interpolate.CubicHermiteSpline(angles.time, angles.values, velocities.values)
    stiffness, damping = holding_gains()
    samples = stiffness * (desired(windows.times) - windows.sampled(run.position))
    samples += damping * (desired(windows.times, 1) - windows.speeds)
    samples[gaps_around(windows.times, angles.time) > _LONGEST_GAP] = np.nan
    return samples
