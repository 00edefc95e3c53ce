"""The figures of a population: its frequency in each sample, and the Bayes decision on a limit."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from marrowmap.app.figures import style
from marrowmap.app.figures.dot_plot import axis_layout
from marrowmap.app.figures.style import Figure, plain
from marrowmap.core import wording
from marrowmap.core.alpods.conditions import Condition
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.alpods.vispanel import BayesCurves
from marrowmap.core.arrays import Floats


def class_colours(classes: Sequence[str]) -> list[str]:
    """Red is the population's. Normal marrow is blue, as it is everywhere else."""
    colours = [colour for colour in style.CATEGORIES if colour != style.VERMILION]
    order = sorted(classes, key=lambda name: name.casefold() not in ("normal", "marrow"))
    return [colours[order.index(name)] for name in classes]


def jitter(count: int) -> Floats:
    """Offsets that keep dots apart, and are the same each time."""
    return (np.arange(count) * 0.618034 % 1 - 0.5) * 0.55


def frequency_strip(rules: RuleSet, place: int, titles: Sequence[str]) -> Figure:
    """A dot for each sample, with a row for each class. ``titles`` name the samples."""
    labels, colours = np.array(rules.labels), class_colours(rules.classes)
    percent = 100 * rules.frequencies([place])[0]
    dots = {
        "x": percent.tolist(),
        "y": (labels + jitter(len(labels))).tolist(),
        "text": [
            f"{plain(t)}: {wording.percent(p, 3)}" for t, p in zip(titles, percent, strict=True)
        ],
        "hoverinfo": "text",
        "mode": "markers",
        "marker": {"color": [colours[c] for c in labels], "size": 6, "opacity": 0.8},
        "cliponaxis": False,
    }
    fixed = {"fixedrange": True, "automargin": False}
    return style.figure(
        [dots],
        xaxis={"range": [0, 1.05 * percent.max()], "nticks": 5, "ticksuffix": "%", **fixed},
        yaxis={"range": [len(rules.classes) - 0.4, -0.6], "visible": False, **fixed},
        margin={"l": 10, "r": 14, "t": 0, "b": 18},
        font={"size": 10},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
    )


def bayes_figure(rules: RuleSet, curves: BayesCurves, bayes: Condition, own: Condition) -> Figure:
    """Densities over memberships. The Bayes limits are dotted; the rule's own are red shapes."""
    colours = class_colours(rules.classes)
    traces: list[dict[str, Any]] = [
        {
            "x": curves.values.tolist(),
            "y": [None if np.isnan(value) else round(value, 4) for value in rows[c].tolist()],
            "yaxis": axis,
            "name": plain(name),
            "mode": "lines",
            "line": {"color": colours[c], "width": 1.8},
            "hovertemplate": "%{y:.2f}",
        }
        for c, name in enumerate(rules.classes)
        for axis, rows in (("y", curves.densities), ("y2", curves.memberships))
    ]
    dotted = {"mode": "lines", "line": {"color": style.INK, "width": 1, "dash": "dot"}}
    traces += [
        {"x": [x, x], "y": [0, 1], "yaxis": axis, "hoverinfo": "skip", **dotted}
        for x in _ends(bayes)
        for axis in ("y", "y2")
    ]
    red = {"type": "line", "yref": "paper", "line": {"color": style.VERMILION, "width": 2}}
    along = {"anchor": "y2", "mirror": False, "fixedrange": True}
    return style.figure(
        traces,
        xaxis=axis_layout(rules.axis(own.marker)) | along,
        yaxis=_upright("Density", [0.52, 1], []),
        yaxis2=_upright("Membership", [0, 0.44], [0, 0.5, 1]),
        shapes=[{"x0": x, "x1": x, "y0": 0, "y1": 1, **red} for x in _ends(own)],
        margin={"t": 6, "b": 36},
        showlegend=False,
    )


def _upright(title: str, domain: list[float], ticks: list[float]) -> dict[str, Any]:
    return {
        "title": {"text": title, "font": {"size": 11}},
        "domain": domain,
        "range": [-0.04, 1.04],
        "tickvals": ticks,
        "tickfont": {"size": 10},
        "fixedrange": True,
    }


def _ends(condition: Condition) -> list[float]:
    return [x for x in (condition.low, condition.high) if x is not None]
