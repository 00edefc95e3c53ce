"""Our count against a lab's own values, and against known dilutions. Every axis is logarithmic."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from marrowmap.app.figures import style
from marrowmap.app.figures.style import Figure, plain
from marrowmap.app.figures.timeline import DASHED
from marrowmap.app.results import as_lab_value
from marrowmap.core import wording
from marrowmap.core.cytometry.sample import LabValue
from marrowmap.core.mrd import Result
from marrowmap.core.mrd.agreement import BlandAltman

_LINE = {"color": style.MUTED, "width": 1}


class Comparison(NamedTuple):
    title: str
    result: Result
    value: LabValue


def scatter_figure(
    pairs: Sequence[Comparison], name: str, *, cutoff: float, same_scale: bool, caption: str
) -> Figure | None:
    """Our count up, and the value called ``name`` across, whose own cut-off is ``cutoff``."""
    groups: dict[bool, list[tuple[float, float, str]]] = {True: [], False: []}
    for title, result, theirs in pairs:
        ours = as_lab_value(result)
        if ours and ours.percent and theirs.percent:
            text = plain(f"{title}: {ours} against {theirs}")
            groups[ours.state == theirs.state == "measured"].append(
                (theirs.percent, ours.percent, text)
            )
    if not (points := groups[True] + groups[False]):
        return None
    own_cutoff = pairs[0].result.cutoff
    across, up = [cutoff, *(p[0] for p in points)], [own_cutoff, *(p[1] for p in points)]
    shapes = [_level_line(own_cutoff, "")]
    ends = {"yref": "paper", "y0": 0, "y1": 1, "x0": cutoff, "x1": cutoff}
    shapes.append({"type": "line", "line": DASHED, **ends})
    if same_scale:
        across = up = across + up
        low, high = min(up) / 2, max(up) * 2
        shapes.append({"type": "line", "line": _LINE, "x0": low, "y0": low, "x1": high, "y1": high})
    return style.figure(
        [
            _dots(groups[True], "Both measured", "circle"),
            _dots(groups[False], "Not detected by one or both: drawn at the limit", "circle-open"),
        ],
        xaxis=_percent_axis(name, across),
        yaxis=_percent_axis("Our count", up),
        shapes=shapes,
        annotations=[style.corner_note(caption)],
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        showlegend=True,
    )


def bland_altman_figure(found: BlandAltman, titles: Sequence[str], *, caption: str) -> Figure:
    texts = [
        plain(f"{titles[i]}: {ratio:.2f}×")
        for i, ratio in zip(found.used, found.ratios, strict=True)
    ]
    reach = math.log10(1.5 * max(max(r, 1 / r) for r in (2, *found.ratios, *found.limits)))
    ticks = [
        tick for tick in (0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 100) if abs(math.log10(tick)) < reach
    ]
    levels = zip(("Lower limit", "Upper limit", "Bias"), (*found.limits, found.bias), strict=True)
    return style.figure(
        [_dots(list(zip(found.means, found.ratios, texts, strict=True)), "", "circle")],
        xaxis=_percent_axis("Geometric mean of the two", found.means),
        yaxis={
            "type": "log",
            "title": {"text": "Our count ÷ lab's flow MRD"},
            "range": [-reach, reach],
            "tickvals": ticks,
        },
        shapes=[_level_line(level, f"{name} {level:.2f}×") for name, level in levels],
        annotations=[style.corner_note(caption)],
        showlegend=False,
    )


def _level_line(level: float, text: str) -> dict[str, Any]:
    ends = {"xref": "paper", "x0": 0, "x1": 1, "y0": level, "y1": level}
    label = {"text": text, "textposition": "end", "font": {"size": 11, "color": style.MUTED}}
    return {"type": "line", "line": DASHED, "label": label, **ends}


def _dots(points: Sequence[tuple[float, float, str]], name: str, symbol: str) -> dict[str, Any]:
    x, y, text = ([point[part] for point in points] for part in range(3))
    marker = {"color": style.INK, "symbol": symbol, "size": 7, "opacity": 0.75}
    return {
        "x": x,
        "y": y,
        "text": text,
        "name": name,
        "marker": marker,
        "mode": "markers",
        "hoverinfo": "text",
    }


def _percent_axis(title: str, values: Sequence[float]) -> dict[str, Any]:
    low, high = math.log10(min(values) / 2), math.log10(max(values) * 2)
    ticks = [10.0**power for power in range(math.floor(low), math.ceil(high) + 1)]
    return {
        "type": "log",
        "title": {"text": title},
        "range": [low, high],
        "tickvals": ticks,
        "ticktext": [wording.percent(tick) for tick in ticks],
    }
