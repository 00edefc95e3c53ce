"""The dot plot: all events as a density, with the cells of interest and gates on top."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from marrowmap.app.figures import style
from marrowmap.app.figures.style import Figure, plain
from marrowmap.core.arrays import Floats, Integers
from marrowmap.core.cytometry.density import density, frame, pile
from marrowmap.core.cytometry.gates import Axis

_MOST_DOTS = 600
"""More cells than this are drawn as a density too, since SVG dots would slow the page."""
_GREYS = ("#d5dbe1", "#9aa6b1", "#3d4b58")
_HEAT = ("#31688e", "#21918c", "#5ec962", "#fde725")


@dataclass(frozen=True)
class Cells:
    """Events to draw in colour, in plot units."""

    name: str
    colour: str
    x: Floats
    y: Floats


def dot_plot(
    x_axis: Axis,
    y_axis: Axis,
    x: Floats,
    y: Floats,
    *,
    cells: Sequence[Cells] = (),
    gates: Sequence[Sequence[Sequence[float]]] = (),
    title: str = "",
    drawable: bool = False,
) -> Figure:
    """Plot the events ``x`` and ``y``: in grey under ``cells``, or as heat if there are none.

    ``gates`` are polygons. A ``drawable`` plot takes a lasso, which ``drawn_polygon`` reads.
    """
    traces = [_density(x_axis, y_axis, density(x_axis, y_axis, x, y), _GREYS if cells else _HEAT)]
    for group in cells:
        if len(group.x) > _MOST_DOTS:
            counts = density(x_axis, y_axis, group.x, group.y)
            traces.append(_density(x_axis, y_axis, counts, (f"{group.colour}8c", group.colour)))
        else:
            dots = {"x": pile(x_axis, group.x).tolist(), "y": pile(y_axis, group.y).tolist()}
            marker = {"color": group.colour, "size": 4}
            traces.append({**dots, "mode": "markers", "marker": marker, "hoverinfo": "skip"})
    for polygon in gates:
        xs, ys = np.transpose([*polygon, polygon[0]])
        corners = {"x": xs.tolist(), "y": ys.tolist(), "hoverinfo": "skip"}
        traces.append({**corners, "mode": "lines", "line": {"color": style.INK, "width": 1.5}})
    if drawable:  # Plotly reports a lasso only on a plot that has something to select.
        point = {"x": [frame(x_axis)[0]], "y": [frame(y_axis)[0]], "hoverinfo": "none"}
        traces.append({**point, "mode": "markers", "marker": {"size": 0.1}})
    return style.figure(
        traces,
        xaxis=axis_layout(x_axis),
        yaxis=axis_layout(y_axis),
        title={"text": plain(title), "font": {"size": 12}},
        margin={"t": 28 if title else 10},
        showlegend=False,
        dragmode="lasso" if drawable else "zoom",
    )


def drawn_polygon(selected: dict[str, Any] | None) -> list[tuple[float, float]] | None:
    """The corners, in plot units, of the lasso in a graph's ``selectedData``."""
    lasso = (selected or {}).get("lassoPoints")
    return list(zip(lasso["x"], lasso["y"], strict=True)) if lasso else None


def axis_layout(axis: Axis) -> dict[str, Any]:
    positions, labels = axis.transform.ticks(*axis.transform.limits)
    return {
        "title": {"text": plain(axis.name)},
        "range": frame(axis),
        "tickvals": positions,
        "ticktext": labels,
        "tickangle": 0,
        "tickfont": {"size": 10},
        "showgrid": False,
        "mirror": True,
    }


def _density(
    x_axis: Axis, y_axis: Axis, counts: Integers, colours: Sequence[str]
) -> dict[str, Any]:
    """One byte a bin: 0 is empty and clear, and the rest follow the logarithm of the count."""
    levels = 1 + 254 * np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 8))
    image = np.where(counts > 0, levels, 0).astype(np.uint8)
    stops = np.linspace(1 / 255, 1, len(colours)).tolist()
    (left, right), (bottom, top) = frame(x_axis), frame(y_axis)
    dx, dy = (right - left) / len(image), (top - bottom) / len(image)
    return {
        "type": "heatmap",
        "z": {
            "dtype": "u1",
            "bdata": base64.b64encode(image.tobytes()).decode(),
            "shape": f"{len(image)}, {len(image)}",
        },
        "x0": left + dx / 2,
        "dx": dx,
        "y0": bottom + dy / 2,
        "dy": dy,
        "zmin": 0,
        "zmax": 255,
        "zsmooth": "fast",
        "colorscale": [[0, "rgba(255,255,255,0)"], *map(list, zip(stops, colours, strict=True))],
        "showscale": False,
        "hoverinfo": "skip",
    }
