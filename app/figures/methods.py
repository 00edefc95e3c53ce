"""The figures that compare methods: small maps, screes, and scores against K."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from marrowmap.app.figures import style
from marrowmap.app.figures.style import Figure
from marrowmap.core.atlas.scores import elbow


def without_legend(figure: Figure) -> Figure:
    """A ``map_figure`` that shares the legend of its neighbours."""
    small = {"showlegend": False, "font": {"size": 11}, "margin": {"t": 4, "l": 36, "b": 36}}
    layout = figure["layout"] | small
    for axis in "xaxis", "yaxis":
        layout[axis] = layout[axis] | {"title": layout[axis]["title"] | {"font": {"size": 11}}}
    return {"data": figure["data"], "layout": layout}


def legend_alone(figure: Figure) -> Figure:
    """The legend of a ``map_figure``, in a row."""
    hidden = {"visible": False, "fixedrange": True}
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "top", "traceorder": "normal"}
    return style.figure(
        [trace for trace in figure["data"] if "name" in trace],
        xaxis=hidden,
        yaxis=hidden,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        legend=legend | {"itemclick": False, "itemdoubleclick": False, "maxheight": 1},
    )


def scree_figure(explained: Sequence[float]) -> Figure:
    kept = elbow(explained)
    bars = {
        "type": "bar",
        "x": list(range(1, len(explained) + 1)),
        "y": list(explained),
        "marker": {"color": [style.BLUE] * kept + [style.LINE] * (len(explained) - kept)},
        "hovertemplate": "Component %{x}: %{y:.1%}<extra></extra>",
    }
    at = {"x": kept + 0.5, "yref": "paper", "y": 1, "xanchor": "left", "showarrow": False}
    line = {"x0": kept + 0.5, "x1": kept + 0.5, "yref": "paper", "y0": 0, "y1": 1}
    return style.figure(
        [bars],
        xaxis={"title": {"text": "Component"}, "dtick": 1, "showgrid": False, "fixedrange": True},
        yaxis={"title": {"text": "Variance"}, "tickformat": ".0%", "fixedrange": True},
        shapes=[{"type": "line", **line, "line": {"dash": "dot", "width": 1}}],
        annotations=[{"text": f"Elbow after {kept}", **at}],
        margin={"t": 4, "b": 36},
        font={"size": 11},
    )


def sweep_figure(
    lines: Mapping[str, Mapping[int, float]], title: str, *, own_k: int, caption: str = ""
) -> Figure:
    """One line of values against K for each name (Gachon et al., Figure 1)."""
    traces: list[dict[str, Any]] = [
        {
            "name": name,
            "x": sorted(values),
            "y": [values[k] for k in sorted(values)],
            "mode": "lines+markers",
            "marker": {"symbol": symbol, "size": 8},
            "hovertemplate": "K = %{x}: %{y:.2f}",
        }
        for (name, values), symbol in zip(lines.items(), cycle(style.SYMBOLS))
    ]
    ks = sorted({k for values in lines.values() for k in values})
    line = {"x0": own_k, "x1": own_k, "yref": "paper", "y0": 0, "y1": 1}
    across = {"type": "log", "tickvals": ks, "fixedrange": True}
    return style.figure(
        traces,
        xaxis={"title": {"text": "Nodes (K); the atlas's is dotted"}, **across},
        yaxis={"title": {"text": title}, "rangemode": "tozero", "fixedrange": True},
        shapes=[{"type": "line", **line, "line": {"dash": "dot", "width": 1}}],
        annotations=[style.corner_note(caption)],
        showlegend=True,
    )
