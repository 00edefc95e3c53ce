"""Cells moving on the tree, and the markers along which they move."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from marrowmap.app.figures import style
from marrowmap.app.figures.style import Figure, plain
from marrowmap.core import wording
from marrowmap.core.arrays import Floats
from marrowmap.core.atlas.methods.movement import Move, Movement
from marrowmap.core.atlas.tree import Tree

# As in trees.py, the size is fixed and the axes count pixels, so that nodes never overlap.
_WIDTH, _HEIGHT, _KEY_WIDTH, _PADDING = 480, 390, 80, 14


def movement_figure(
    tree: Tree, movement: Movement, phenotypes: Sequence[str], *, caption: str = ""
) -> Figure:
    """Each node at the larger of its two masses, coloured by its gain, under the main moves."""
    before, after = 100 * movement.before, 100 * movement.after
    radii = tree.radii(np.maximum(before, after)[None])[0]
    low = (tree.positions - radii[:, None]).min(axis=0)
    extent = (tree.positions + radii[:, None]).max(axis=0) - low
    room = np.array([_WIDTH - _KEY_WIDTH, _HEIGHT])
    pixels = ((room - 2 * _PADDING) / extent).min()
    places = (tree.positions - low) * pixels + (room - extent * pixels) / 2

    gaps = np.full((len(tree.edges), 1, 2), np.nan)
    x, y = np.concatenate([places[tree.edges], gaps], axis=1).reshape(-1, 2).T
    edges = {"x": x, "y": y, "mode": "lines", "line": {"color": style.LINE, "width": 1}}
    most = float(np.abs(after - before).max()) or 1
    bar = {"title": {"text": "Gain, in % of all cells", "side": "right"}, "thickness": 10}
    bar |= {"len": 0.6, "outlinewidth": 0, "x": 1 - _KEY_WIDTH / _WIDTH, "xanchor": "left"}
    colours = {"colorscale": style.LESS_TO_MORE, "cmin": -most, "cmax": most, "colorbar": bar}
    nodes = {
        "x": places[:, 0].tolist(),
        "y": places[:, 1].tolist(),
        "mode": "markers",
        "marker": {
            "size": np.maximum(2 * radii * pixels, 3).tolist(),
            "color": (after - before).tolist(),
            "opacity": 1,
            "line": {"color": style.MUTED, "width": 0.6},
            **colours,
        },
        "text": [
            f"<b>Node {node + 1}</b><br>{plain(text)}<br>"
            f"{wording.percent(before[node])} → {wording.percent(after[node])}"
            for node, text in enumerate(phenotypes)
        ],
        "hoverinfo": "text",
    }
    heaviest = max((move.mass for move in movement.moves), default=1)
    fixed = {"visible": False, "fixedrange": True}
    return style.figure(
        [edges | {"hoverinfo": "skip"}, nodes],
        width=_WIDTH,
        height=_HEIGHT,
        margin={"l": 0, "r": 0, "t": 0, "b": 0, "autoexpand": False},
        xaxis={"range": [0, _WIDTH], **fixed},
        yaxis={"range": [_HEIGHT, 0], **fixed},
        annotations=[
            *(_arrow(places, move, heaviest) for move in movement.moves),
            style.corner_note(caption),
        ],
        showlegend=False,
    )


def _arrow(places: Floats, move: Move, heaviest: float) -> dict[str, Any]:
    (ax, ay), (x, y) = places[[move.source, move.target]].tolist()
    width = 0.8 + 2.2 * move.mass / heaviest
    look = {"arrowcolor": style.INK, "arrowwidth": width, "arrowhead": 2, "opacity": 0.7}
    return {"x": x, "y": y, "ax": ax, "ay": ay, "axref": "x", "ayref": "y", "text": "", **look}


def markers_figure(movement: Movement, markers: Sequence[str]) -> Figure:
    order = np.argsort(movement.efforts)
    bars = {"type": "bar", "orientation": "h", "y": [plain(markers[i]) for i in order]}
    shifts = movement.shifts[order].tolist()
    efforts = {"x": movement.efforts[order].tolist(), "marker": {"color": style.GREY}}
    colours = [style.VERMILION if shift > 0 else style.BLUE for shift in shifts]
    net = {"x": shifts, "xaxis": "x2", "marker": {"color": colours}}
    reach = 1.1 * max(0.5, *map(abs, shifts))
    fixed = {"fixedrange": True, "nticks": 4}
    return style.figure(
        [
            bars | efforts | {"hovertemplate": "%{y}: %{x:.0%}<extra></extra>"},
            bars | net | {"hovertemplate": "%{y}: %{x:+.2f} SD<extra></extra>"},
        ],
        xaxis={"title": {"text": "Share of movement"}, "domain": [0, 0.44], "tickformat": ".0%"}
        | fixed,
        xaxis2={"title": {"text": "Shift of mean (SD)"}, "domain": [0.54, 1], "anchor": "y"}
        | {"range": [-reach, reach], "zeroline": True, "zerolinecolor": style.LINE, **fixed},
        yaxis={"type": "category", "fixedrange": True, "dtick": 1},
        font={"size": 11},
        showlegend=False,
    )
