"""Several samples' masses on one minimum spanning tree (Gachon et al., Figure 4)."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from marrowmap.app.figures import style
from marrowmap.app.figures.style import Figure, plain
from marrowmap.core import wording
from marrowmap.core.arrays import Floats, Integers
from marrowmap.core.atlas.tree import Tree

# The figure has a fixed size, and its axes count pixels. Markers are sized in pixels too, so nodes
# that do not overlap in the layout cannot overlap on any screen.
_WIDTH, _COLUMNS, _KEY_WIDTH, _TITLE_HEIGHT, _WIDEST = 1150, 5, 110, 44, 380
_TALLEST, _SMALLEST = 340, 3
_MASS_KEY = (0.001, 0.01, 0.1)


@dataclass(frozen=True)
class TreePanel:
    key: str
    title: str
    subtitle: str
    counts: Integers
    """Shape (K,): the sample's cells in each node."""
    colours: Floats
    """Shape (K,): each node's value on the colour scale."""


@dataclass(frozen=True)
class ColourScale:
    title: str
    colours: Any
    low: float
    high: float
    ticks: tuple[Sequence[float], Sequence[str]] | None = None
    groups: bool = False
    """The values number groups of nodes, so a node's label gives its own."""


def group_scale(title: str, count: int) -> ColourScale:
    """For the groups 1 to ``count``. Past the palette, its colours come again but paler."""
    pale = [f"rgba{(*bytes.fromhex(colour[1:]), 0.35)}" for colour in style.CATEGORIES]
    colours = [*style.CATEGORIES, *pale]
    steps = [[(i + end) / count, colours[i]] for i in range(count) for end in (0, 1)]
    numbers = range(1, count + 1, 1 + count // 13)
    return ColourScale(title, steps, 0.5, count + 0.5, (numbers, list(map(str, numbers))), True)


def difference_scale(baseline: str) -> ColourScale:
    """For log₂ ratios of mass to that in ``baseline``."""
    ticks = [-4, -2, 0, 2, 4], ["≤ 1/16", "1/4", "same", "4×", "≥ 16×"]
    return ColourScale(f"Mass against {baseline}", style.LESS_TO_MORE, -4, 4, ticks)


def trees_figure(
    tree: Tree,
    panels: Sequence[TreePanel],
    scale: ColourScale,
    *,
    marked: Collection[int] = (),
    caption: str = "",
) -> Figure:
    """The ``panels`` side by side, with rings on the ``marked`` nodes.

    A click on a node gives ``[node's number from 1, panel's key]``.
    """
    columns = -(-len(panels) // -(-len(panels) // _COLUMNS))  # Rows of nearly equal length.
    side = min(_WIDTH // columns, _WIDEST)
    weights = np.array([panel.counts / panel.counts.sum() for panel in panels])
    radii = tree.radii(weights)
    low = (tree.positions - radii.max(axis=0)[:, None]).min(axis=0)
    extent = (tree.positions + radii.max(axis=0)[:, None]).max(axis=0) - low
    pixels = min((side - 20) / extent[0], _TALLEST / extent[1])
    places = (tree.positions - low) * pixels + [(side - extent[0] * pixels) / 2, _TITLE_HEIGHT + 4]
    row_height = int(extent[1] * pixels) + _TITLE_HEIGHT + 20

    traces, annotations = [], []
    for index, panel in enumerate(panels):
        corner = np.array([index % columns * side, index // columns * row_height])
        sizes = 2 * radii[index] * pixels
        notes = [f", {scale.title.lower()} {n}" if scale.groups else "" for n in panel.colours]
        traces += _tree(tree, places + corner, sizes, panel, list(marked), notes)
        title, subtitle = (
            plain(wording.shorten(t, side // 6)) for t in (panel.title, panel.subtitle)
        )
        text = f"<b>{title}</b><br>{subtitle}"
        annotations.append(_text(corner[0] + side / 2, corner[1] + 20, text))

    width, height = columns * side + _KEY_WIDTH, max(-(-len(panels) // columns) * row_height, 320)
    per_root_mass = 2 * pixels * radii.max() / np.sqrt(weights.max())
    key, key_labels = _mass_key(columns * side, per_root_mass)
    bar: dict[str, Any] = {"title": {"text": plain(scale.title), "side": "right"}, "thickness": 10}
    bar |= {"lenmode": "pixels", "len": 180, "y": 1, "yanchor": "top", "outlinewidth": 0}
    bar |= {"x": columns * side / width, "xanchor": "left"}
    if scale.ticks:
        bar |= {"tickvals": list(scale.ticks[0]), "ticktext": list(scale.ticks[1])}
    fixed = {"visible": False, "fixedrange": True}
    return style.figure(
        [*traces, key],
        width=width,
        height=height,
        margin={"l": 0, "r": 0, "t": 0, "b": 0, "autoexpand": False},
        xaxis={"range": [0, width], **fixed},
        yaxis={"range": [height, 0], **fixed},
        coloraxis={
            "colorscale": scale.colours,
            "cmin": scale.low,
            "cmax": scale.high,
            "colorbar": bar,
        },
        annotations=[*annotations, *key_labels, style.corner_note(caption)],
        showlegend=False,
    )


def _tree(
    tree: Tree, places: Floats, sizes: Floats, panel: TreePanel, marked: list[int], notes: list[str]
) -> list[dict[str, Any]]:
    gaps = np.full((len(tree.edges), 1, 2), np.nan)
    x, y = np.concatenate([places[tree.edges], gaps], axis=1).reshape(-1, 2).T
    edges = {"x": x, "y": y, "mode": "lines", "line": {"color": style.LINE, "width": 1}}
    shares = 100 * panel.counts / panel.counts.sum()
    sizes = np.maximum(sizes, _SMALLEST)
    outline = {"color": [style.MUTED if n else style.LINE for n in panel.counts], "width": 0.6}
    nodes = {
        "x": places[:, 0].tolist(),
        "y": places[:, 1].tolist(),
        "mode": "markers",
        "marker": {
            "size": sizes.tolist(),
            "color": panel.colours.tolist(),
            "coloraxis": "coloraxis",
            "opacity": 1,
            "line": outline,
        },
        "customdata": [[node + 1, panel.key] for node in range(len(sizes))],
        "text": [
            f"<b>Node {node + 1}</b>{notes[node]}<br>"
            f"{wording.percent(share)}: {wording.count(cells, 'cell')}"
            for node, (share, cells) in enumerate(zip(shares, panel.counts, strict=True))
        ],
        "hoverinfo": "text",
    }
    ring = {"symbol": "circle-open", "size": (sizes[marked] + 8).tolist(), "color": style.INK}
    rings = {
        "x": places[marked, 0].tolist(),
        "y": places[marked, 1].tolist(),
        "mode": "markers",
        "marker": ring | {"line": {"width": 2}, "opacity": 1},
    }
    return [edges | {"hoverinfo": "skip"}, nodes, rings | {"hoverinfo": "skip"}]


def _mass_key(left: float, per_root_mass: float) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    masses = [mass for mass in _MASS_KEY if _SMALLEST <= per_root_mass * mass**0.5 <= 46]
    sizes = [per_root_mass * mass**0.5 for mass in masses]
    heights = 214 + np.cumsum([max(size, 14) + 4 for size in sizes]) - np.divide(sizes, 2)
    marker = {"size": sizes, "color": "white", "line": {"color": style.MUTED, "width": 1}}
    key = {"x": [left + 28] * len(sizes), "y": heights, "mode": "markers", "marker": marker}
    labels = [
        _text(left + 72, y, wording.percent(100 * mass))
        for y, mass in zip(heights, masses, strict=True)
    ]
    return key | {"hoverinfo": "skip"}, [_text(left + 50, 202, "Share of cells"), *labels]


def _text(x: float, y: float, text: str) -> dict[str, Any]:
    return {"x": float(x), "y": float(y), "text": text, "showarrow": False, "font": {"size": 11}}
