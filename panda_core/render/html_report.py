"""A report as one HTML file that needs nothing else. Its plots need Matplotlib."""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from panda_core.files import Recogniser, starts_with

_BUCKETS = 700
# Earlier pages are recognised by this, so it must stay as it is.
_START = (
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1"><title>'
)
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem;
  color: #1c2430; background: white }
h1 { overflow-wrap: anywhere } h2 { margin-top: 2.2rem; border-bottom: 1px solid #d5dae1 }
img { width: 100% } div { overflow-x: auto } table { border-collapse: collapse; margin: .8rem 0 }
th, td { padding: .2rem .8rem; border-bottom: 1px solid #e6e9ee; text-align: right }
th:first-child, td:first-child { text-align: left }
.note { background: #fff6e0; border-left: 4px solid #e0a000; padding: .4rem .8rem }
"""


class Page:
    """Whatever text it is given stays text."""

    def __init__(self, title: str) -> None:
        self._title, self._parts = escape(title), [f"<h1>{escape(title)}</h1>"]

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def text(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def note(self, text: str) -> None:
        self._parts.append(f'<p class="note">{escape(text)}</p>')

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        def line(tag: str, cells: Sequence[object]) -> str:
            return (
                "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"
            )

        body = "".join(line("td", row) for row in rows)
        self._parts.append(f"<div><table>{line('th', header)}{body}</table></div>")

    def plot(self, figure: Figure, description: str) -> None:
        picture = io.BytesIO()
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
            figure.savefig(picture, format="svg", metadata={"Date": None})
        source = "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()
        self._parts.append(f'<img alt="{escape(description)}" src="{source}">')

    def html(self) -> bytes:
        head = f"{_START}{self._title}</title><style>{_STYLE}</style>"
        return "\n".join([head, *self._parts, "</html>"]).encode(errors="replace")


def page_titled(start: str) -> Recogniser:
    """Recognises a `Page` whose title starts so."""
    return starts_with(_START + escape(start))


def panels(labels: Sequence[str], columns: int = 1) -> tuple[Figure, list[Axes]]:
    """One plot over time for each label."""
    rows = -(-len(labels) // columns)
    figure = Figure((10, 0.7 + (2.1 if columns == 1 else 1.6) * rows), layout="constrained")
    grid = figure.subplots(rows, columns, sharex=True, squeeze=False).ravel()
    for axes, label in zip(grid, labels, strict=False):
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
    for axes in grid[len(labels) :]:
        axes.remove()
    for axes in grid[: len(labels)][-columns:]:
        axes.set_xlabel("time, s")
        axes.tick_params(labelbottom=True)
    return figure, list(grid[: len(labels)])


def trace(axes: Axes, time: np.ndarray, values: np.ndarray, **style: object) -> None:
    """A line of any length. A long one is thinned to its highs and lows, so no peak is lost."""
    if len(time) > 2 * _BUCKETS:
        size = -(-len(time) // _BUCKETS)
        buckets = np.pad(values, (0, -len(time) % size), "edge").reshape(-1, size)
        extremes = np.sort([buckets.argmin(axis=1), buckets.argmax(axis=1)], axis=0).T
        kept = (extremes + size * np.arange(len(buckets))[:, None]).ravel().clip(max=len(time) - 1)
        time, values = time[kept], values[kept]
    axes.plot(time, values, **{"linewidth": 1, **style})  # type: ignore[arg-type]


def add_legend(figure: Figure) -> None:
    """Of the first plot, above them all."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=7, frameon=False)
