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

_DASHES = ("solid", "dash", "dot")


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
    )


def bayes_figure(
    rules: RuleSet, curves: BayesCurves, learnt: Condition, moved: Condition | None = None
) -> Figure:
    """Densities over memberships, with the Bayes limit in black and a ``moved`` one in red."""
    traces = [
        {
            "x": curves.values.tolist(),
            "y": [None if np.isnan(value) else round(value, 4) for value in rows[c].tolist()],
            "yaxis": axis,
            "name": plain(name),
            "mode": "lines",
            "line": {"color": colour, "width": 1.8, "dash": _DASHES[c % len(_DASHES)]},
            "hovertemplate": "%{y:.2f}",
        }
        for c, (name, colour) in enumerate(
            zip(rules.classes, class_colours(rules.classes), strict=True)
        )
        for axis, rows in (("y", curves.densities), ("y2", curves.memberships))
    ]
    small = {
        "tickfont": {"size": 10},
        "fixedrange": True,
        "showline": True,
        "linecolor": style.LINE,
    }
    return style.figure(
        traces,
        xaxis={**axis_layout(rules.axis(learnt.marker)), "anchor": "y2", "mirror": False},
        yaxis={
            "domain": [0.5, 1],
            "range": [0, 1.05],
            "tickvals": [],
            **_titled("Density"),
            **small,
        },
        yaxis2={
            "domain": [0, 0.42],
            "range": [-0.05, 1.05],
            "tickvals": [0, 0.5, 1],
            **_titled("Membership"),
            **small,
        },
        shapes=[*_limits(learnt, style.INK), *(_limits(moved, style.VERMILION) if moved else [])],
        margin={"t": 6},
        showlegend=False,
    )


def _titled(text: str) -> dict[str, Any]:
    return {"title": {"text": text, "font": {"size": 11}}}


def _limits(condition: Condition, colour: str) -> list[dict[str, Any]]:
    line = {
        "type": "line",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": colour, "width": 1.5},
    }
    return [{**line, "x0": x, "x1": x} for x in (condition.low, condition.high) if x is not None]
