"""A swing's HTML report."""

import functools
from typing import Any

import numpy as np

from golf_swing.analysis import energy
from golf_swing.analysis.summary import body_weight, frames_after_peak, is_estimate, lead_share
from golf_swing.analysis.swing import Swing
from panda_core.render.html_report import Page, page_titled, panels, trace

_TITLE = "Golf swing: "
is_report = page_titled(_TITLE)

_MILES_AN_HOUR = 2.23694
_SHOWN_JOINTS = "lumbar", "thoracic", "hip", "shoulder", "wrist"


def _range(summary: dict[str, Any], *path: str) -> list[float]:
    """The figure; or if that is withheld, its least and most, if those are known."""
    if (value := functools.reduce(dict.__getitem__, path, summary)) is not None:
        return [value]  # type: ignore[list-item]
    doubt = summary["withheld"].get(".".join(path), {})
    return [doubt[end] for end in ("least", "most") if doubt.get(end) is not None]


def _shown(summary: dict[str, Any], *path: str, form: str = ".0f", unit: str = "") -> str:
    values = _range(summary, *path)
    return " to ".join(f"{value:{form}}" for value in values) + unit if values else "not measured"


def _plot(page: Page, swing: Swing, plots: dict[str, dict[str, np.ndarray]]) -> None:
    figure, all_axes = panels(list(plots))
    for axes, lines in zip(all_axes, plots.values(), strict=True):
        for label, values in lines.items():
            trace(axes, swing.time, values, label=label.replace("_", " "))
        for frame in swing.events:
            axes.axvline(swing.time[frame], color="0.5", linestyle=":", linewidth=1)
        if len(lines) > 1:
            axes.legend(loc="upper left", fontsize=8, ncols=2)
    names = all_axes[0].secondary_xaxis("top")
    names.set_xticks(swing.time[list(swing.events)], swing.events._fields)
    page.plot(figure, "; ".join(plots))


def _overview(page: Page, swing: Swing, summary: dict[str, Any]) -> None:
    speed, length = summary["club_head_speed_mps"], summary["club_length_m"]
    rows = [
        (
            "Club-head speed at impact",
            f"{speed:.1f} m/s, {speed * _MILES_AN_HOUR:.0f} mph" if speed else "not measured",
        ),
        (
            "X-factor at the top; its peak",
            "; ".join(_shown(summary, f"x_factor_{at}_deg", unit="°") for at in ("top", "peak")),
        ),
        (
            "Address; top; impact",
            "; ".join(
                _shown(summary, f"{event}_s", form=".3f", unit=" s")
                for event in swing.events._fields
            ),
        ),
        ("Golfer", "{height_m:.2f} m, {mass_kg:.0f} kg, {handedness}-handed"),
        ("Club's length, as fitted", f"{length:.2f} m" if length else "not measured"),
        (
            "Distance of the body's markers from the fit",
            f"{summary['marker_rms_m'] * 1000:.0f} mm RMS",
        ),
        ("Arms smoothed above", "{cutoff_hz:g} Hz"),
    ]
    page.table(["", "Value"], [(name, text.format(**summary)) for name, text in rows])
    page.text(f"X-factor: {summary['x_factor_definition']}")
    plots = {"head speed, m/s": {"head": swing.head_speed}} if speed else {}
    _plot(page, swing, plots | {"X-factor, °": {"x": np.degrees(swing.mechanics.x_factor)}})


def _sequence(page: Page, swing: Swing, summary: dict[str, Any]) -> None:
    page.text(
        "The pelvis and thorax turn about their long axes; "
        "for the arm and club, it is that axis which turns."
    )
    peaks = sorted(
        summary["kinematic_sequence"].items(),
        key=lambda item: -frames_after_peak(swing.mechanics.turning[item[0]][swing.downswing]),
    )
    rows = (
        [
            name.replace("_", " "),
            *(_shown(summary, "kinematic_sequence", name, key) for key in peak),
        ]
        for name, peak in peaks
    )
    page.table(["In the order of their peaks", "Peak, °/s", "Before impact, ms"], rows)
    _plot(
        page,
        swing,
        {
            "turning, °/s": {
                name: np.degrees(rate) for name, rate in swing.mechanics.turning.items()
            }
        },
    )


def _joints(page: Page, swing: Swing, summary: dict[str, Any]) -> None:
    page.note(
        "Motion does not tell how two feet, or two hands, share a load. Leg and arm figures are "
        "estimates, for the sharing that takes the least effort."
    )
    peaks = "downswing_joint_peaks_estimate"
    powers = {name: _range(summary, peaks, name, "power_w") for name in summary[peaks]}
    rows = (
        [
            name.replace("_", " ") + " (estimate)" * is_estimate(name),
            *(_shown(summary, peaks, name, key) for key in ("power_w", "torque_nm")),
        ]
        for name in sorted(filter(powers.get, powers), key=powers.__getitem__, reverse=True)[:12]
    )
    page.table(["The downswing's most powerful", "Peak power, W", "Peak torque, N·m"], rows)
    page.text(
        "Power counts whether a joint drives or brakes. The moments of the impact are left out."
    )
    torques, power = map(swing.away_from_impact, (swing.mechanics.loads.torques, swing.power))
    plots: dict[str, dict[str, np.ndarray]] = {"power, W": {}}
    for part in _SHOWN_JOINTS:
        if motors := {name: motor for name, motor in swing.joints.items() if part in name}:
            label = f"{part}, N·m" + " (est.)" * is_estimate(part)
            plots[label] = {name: torques[:, motor] for name, motor in motors.items()}
            plots["power, W"][part + " (estimate)" * is_estimate(part)] = power[
                :, list(motors.values())
            ].sum(axis=1)
    _plot(page, swing, plots)


def _energy(page: Page, swing: Swing, summary: dict[str, Any]) -> None:
    links = summary["downswing_energy_j_estimate"]
    rows = (
        [name, *(_shown(summary, "downswing_energy_j_estimate", name, key) for key in joules)]
        for name, joules in links.items()
    )
    header = [
        "Top to impact, J",
        "Gained",
        "Produced (est.)",
        "Absorbed (est.)",
        "Passed on",
    ]
    page.table(header, rows)
    if weakest := summary["weakest_link_estimate"]:
        page.text(
            f"The weakest link is the {weakest} (an estimate): it passes on the least of what it "
            "took in, produced or gave up. That describes this swing, and is no measure of "
            "efficiency or of a fault."
        )
    own = {
        name: values - values[swing.events.address]
        for name, values in swing.mechanics.energy.items()
    }
    _plot(page, swing, {"energy since address, J": own, "passed outwards, J": energy.flows(swing)})


def _ground(page: Page, swing: Swing, summary: dict[str, Any]) -> None:
    loads, forward = swing.mechanics.loads, (1, swing.skeleton.subject.forward, 1)
    page.text(
        "From the body's motion, with no force plate. The vertical force averages "
        f"{_shown(summary, 'mean_vertical_ground_force_bw', form='.2f')} body weights. Its peak: "
        f"{_shown(summary, 'peak_vertical_ground_force_bw', form='.2f')}."
    )
    directions = "to the ball", "to the target", "up"
    force = loads.foot_forces.sum(axis=1) * forward / body_weight(swing)
    center = (
        100 * (loads.pressure_center - loads.pressure_center[swing.events.address]) * forward[:2]
    )
    plots = {
        "force, body weights": dict(zip(directions, force.T, strict=True)),
        "centre of pressure, cm": dict(zip(directions, center.T, strict=False)),
        "on the lead foot, % (est.)": {"lead": 100 * swing.away_from_impact(lead_share(swing))},
    }
    _plot(page, swing, plots)


def _residuals(page: Page, swing: Swing, summary: dict[str, Any]) -> None:
    page.text(
        "The motion needs these at the pelvis, beyond what the ground could give: "
        f"{summary['residual_force_rms_n']:.0f} N and {summary['residual_moment_rms_nm']:.0f} N·m "
        f"RMS, for a body weight of {summary['body_weight_n']:.0f} N. Where they are large, "
        "distrust the torques. The joints' work in the downswing, and the rise in energy: "
        f"{_shown(summary, 'downswing_work_j', unit=' J')}; "
        f"{_shown(summary, 'downswing_energy_gain_j', unit=' J')}."
    )
    force, moment = (
        dict(zip("xyz", part, strict=True))
        for part in np.split(swing.mechanics.loads.residual.T, 2)
    )
    _plot(page, swing, {"residual force, N": force, "residual moment, N·m": moment})


_SECTIONS = {
    "The swing": _overview,
    "Kinematic sequence": _sequence,
    "Joint torques and power": _joints,
    "Energy": _energy,
    "Ground force and weight shift": _ground,
    "Residuals": _residuals,
}


def report_html(swing: Swing, summary: dict[str, Any], name: str) -> bytes:
    page = Page(_TITLE + name)
    for note in summary["notes"]:
        page.note(note)
    page.text("Where a figure depends on how the swing is smoothed, its range is given.")
    for title, section in _SECTIONS.items():
        page.heading(title)
        section(page, swing, summary)
    return page.html()
