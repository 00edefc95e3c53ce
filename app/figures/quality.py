"""Figures of a cohort's acquisitions, and of a panel's scales."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from marrowmap.app.figures import style
from marrowmap.app.figures.dot_plot import axis_layout
from marrowmap.app.figures.style import Figure, plain
from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry.density import bin_numbers, frame
from marrowmap.core.cytometry.drift import Run
from marrowmap.core.cytometry.gates import Axis

_BINS = 80


def runs_figure(
    runs: Sequence[Run],
    titles: dict[int, str],
    values: Floats,
    y_axis: dict[str, Any],
    *,
    band: tuple[float, float] | None = None,
) -> Figure:
    """One value a run, by date if they have dates. ``titles`` are by sample number, in order."""
    dated = all(run.date for run in runs) and len({run.date for run in runs}) > 1
    numbers = list(titles)
    looks = zip(cycle(style.CATEGORIES), cycle(style.SYMBOLS))
    traces = []
    for name, (colour, symbol) in zip(sorted({r.instrument for r in runs}), looks, strict=False):
        rows = [row for row, run in enumerate(runs) if run.instrument == name]
        traces.append(
            {
                "x": [str(runs[row].date) if dated else numbers[row] for row in rows],
                "y": values[rows].tolist(),
                "customdata": [numbers[row] for row in rows],
                "text": [plain(titles[numbers[row]]) for row in rows],
                "hoverinfo": "text",
                "name": plain(name),
                "mode": "markers",
                "marker": {"color": colour, "symbol": symbol, "size": 8, "opacity": 0.85},
            }
        )
    shade = {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
    shade |= {"fillcolor": style.FAINT, "line": {"width": 0}}
    return style.figure(
        traces,
        xaxis={"title": {"text": "Date acquired" if dated else "Sample (no dates to compare)"}},
        yaxis=y_axis,
        shapes=[shade | {"y0": band[0], "y1": band[1]}] if band else [],
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )


def level_axis(axis: Axis, levels: Floats, band: tuple[float, float] | None) -> dict[str, Any]:
    """A marker's axis, narrowed to the ``levels`` but never so far that noise looks like drift."""
    span = float(np.ptp(axis.transform.limits))
    shown = [*levels[~np.isnan(levels)], *(band or ())]
    low, high = min(shown) - 0.08 * span, max(shown) + 0.08 * span
    positions, labels = axis.transform.ticks(low, high)
    return {"title": {"text": plain(axis.name)}, "range": [low, high]} | {
        "tickvals": positions,
        "ticktext": labels,
    }


def histogram_figure(axis: Axis, values: Floats) -> Figure:
    """``values``, in plot units, on their axis."""
    counts = np.bincount(bin_numbers(axis, values, _BINS), minlength=_BINS)
    edges = np.linspace(*frame(axis), _BINS + 1)
    trace = {
        "x": ((edges[1:] + edges[:-1]) / 2).tolist(),
        "y": counts.tolist(),
        "mode": "lines",
        "fill": "tozeroy",
        "line": {"color": style.MUTED, "width": 1},
        "fillcolor": style.LINE,
        "hoverinfo": "skip",
    }
    x_axis = axis_layout(axis) | {"mirror": False}
    return style.figure([trace], xaxis=x_axis, yaxis={"visible": False}, margin={"l": 12, "t": 4})
