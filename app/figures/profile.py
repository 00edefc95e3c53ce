"""A group of cells, marker by marker, against the sample that they come from."""

from typing import Any

import numpy as np

from marrowmap.app.figures import style
from marrowmap.app.figures.style import Figure, plain
from marrowmap.core.arrays import Events, Floats
from marrowmap.core.cytometry.density import bin_numbers, marker_axis
from marrowmap.core.cytometry.gates import Axis
from marrowmap.core.cytometry.panel import Panel

_BINS = 48
_ENOUGH = 50_000
"""A histogram of more events than this looks no different."""


def profile_figure(panel: Panel, events: Events, cells: Events, colour: str) -> Figure:
    """A histogram for each marker of ``cells`` over that of ``events``, each to its own peak."""
    traces = []
    for group, fill in (events, style.LINE), (cells, f"{colour}b0"):
        thinned = group[:: 1 + len(group) // _ENOUGH]
        for row, name in enumerate(panel.names if len(group) else ()):
            traces.append(_ridge(marker_axis(panel, name), thinned[:, row], row, fill))
    rows = len(panel.markers)
    medians = [
        f"{marker.transform.invert(np.median(column)):,.{_decimals(marker.transform.top)}f}"
        for marker, column in zip(panel.markers, cells.T, strict=True)
        if len(cells)
    ]
    at_right = {"xref": "paper", "x": 1, "xanchor": "left", "showarrow": False}
    return style.figure(
        traces,
        xaxis={"tickvals": [3, _BINS - 4], "ticktext": ["low", "high"], "showgrid": False}
        | {"range": [0, _BINS - 1], "fixedrange": True},
        yaxis={"tickvals": list(range(rows)), "ticktext": [plain(name) for name in panel.names]}
        | {"range": [rows - 0.5, -1.3], "showgrid": False, "fixedrange": True},
        annotations=[
            {"text": text, "y": row, **at_right}
            for row, text in enumerate(["<b>Median</b>", *medians] if medians else [], -1)
        ],
        margin={"t": 4, "b": 24, "r": 64},
        showlegend=False,
    )


def _decimals(top: float) -> int:
    return 0 if top > 100 else 2


def _ridge(axis: Axis, values: Floats, row: int, fill: str) -> dict[str, Any]:
    counts = np.bincount(bin_numbers(axis, values, _BINS), minlength=_BINS)
    outline = row + 0.45 - 0.9 * np.r_[0, counts / counts.max(), 0]
    return {
        "x": [0, *range(_BINS), _BINS - 1],
        "y": outline.round(2).tolist(),
        "mode": "none",
        "fill": "toself",
        "fillcolor": fill,
        "hoverinfo": "skip",
    }
