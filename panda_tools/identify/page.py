"""The result of a fit, as a table for the terminal and as a page with plots."""

from collections.abc import Sequence

import numpy as np

from panda_core.joints import JointParameters
from panda_core.render.html_report import Page, add_legend, panels, trace
from panda_tools.identify.fit import SENSORS, Comparison, Result

TITLE = "Panda joints: "
_HEADER = ["", *(f"joint {number}" for number in range(1, 8))]
_MASSES_MATTER = 0.5  # If less than this share of the error remains with fitted masses.
_SMALL_ERROR = 0.1  # N·m RMS.


def summary(result: Result) -> str:
    rows = [_HEADER, *_rows(result)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join([*table, *map(_score, result.comparisons), *result.notes])


def page_of(name: str, sentences: Sequence[str], result: Result) -> Page:
    page = Page(TITLE + name)
    for sentence in sentences:
        page.text(sentence)
    for note in result.notes:
        page.note(note)
    page.heading("Values")
    page.table(_HEADER, _rows(result))
    page.text(
        "The bounds are 95% confidence intervals. A value in brackets is the default, which the "
        "recording could not improve."
    )
    for each in result.comparisons:
        page.heading(f"Torques of the {each.kind}")
        page.text(_score(each))
        curves = {"before, with the defaults": each.usual, "after the fit": each.explained}
        errors = ([label, *map(_short, each.error(curve, 0))] for label, curve in curves.items())
        page.table(["error, N·m RMS", *_HEADER[1:]], errors)
        page.text(
            "The plots show each turning joint's torque, less what the links and any load need. "
            "The shaded stretches were left out of the fit."
        )
        figure, plots = panels([f"{joint}, N·m" for joint in _HEADER[1:]], columns=2)
        if each.kind == SENSORS:
            curves["with fitted masses too"] = each.whole
        for joint, axes in enumerate(plots):
            recorded = each.measured[:, joint]
            trace(axes, each.time, recorded, label="recorded", color="0.65", linewidth=4)
            for (label, curve), colour in zip(curves.items(), ("C1", "C0", "C2"), strict=False):
                trace(axes, each.time, curve[:, joint], label=label, color=colour)
            whole_height = axes.get_xaxis_transform()
            axes.fill_between(
                each.time, 0, 1, each.is_left_out, color="0.93", lw=0, transform=whole_height
            )
        add_legend(figure)
        page.plot(figure, f"The torques of the {each.kind}, before and after the fit")
    return page


def _rows(result: Result) -> list[list[str]]:
    def cell(value: float, bound: float) -> str:
        return f"({value:.2f})" if np.isnan(bound) else f"{value:.3f} ±{max(bound, 0.001):.3f}"

    return [
        [
            f"{name.replace('_', ' ')}, {rule.description}",
            *map(cell, getattr(result.joints, name), result.uncertainty[name]),
        ]
        for name, rule in JointParameters.rules().items()
    ]


def _score(comparison: Comparison) -> str:
    before, after, rest = map(comparison.error, comparison[-3:])
    text = (
        f"The torques of the {comparison.kind} are {comparison.source}. On the part that the fit "
        f"left out, their error is {after:.3f} N·m RMS, against {before:.3f} with the defaults."
    )
    if after > _SMALL_ERROR and rest < _MASSES_MATTER * after:
        text += (
            f" All but {rest:.3f} of that comes from masses that differ from ours, which the file "
            "does not hold."
        )
    return text


def _short(value: float) -> str:
    return "-" if np.isnan(value) else f"{value:.3f}"
