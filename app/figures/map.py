"""The map: one point a sample (Gachon et al., Figures 5 to 7)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from marrowmap.app.figures import style
from marrowmap.app.figures.style import Figure, plain
from marrowmap.core import wording
from marrowmap.core.atlas.points import MEASURES, Point, attribute_titles, path, same_patient
from marrowmap.core.cytometry.sample import Kind, LabValue

_NOT_GIVEN = "Not given"
_PLAIN_SIZE = 10
_LONGEST_LEGEND = 40
_SIZE_KEY = (0, 0.01, 0.1, 1, 10, 100)


@dataclass(frozen=True)
class MapView:
    """The user's choices. ``colour`` and ``symbol`` are attributes, and ``size`` a measure."""

    x: int = 0
    y: int = 1
    colour: str | None = None
    symbol: str | None = None
    size: str | None = None
    chosen: str | None = None


def diameter(percent: float) -> float:
    """Pixels for an MRD value: rising throughout, linear near zero and logarithmic from 0.01%."""
    return 8 + 4.5 * math.log10(1 + percent / 0.01)


def map_figure(
    points: Sequence[Point],
    explained: Sequence[float],
    view: MapView,
    *,
    shown: Sequence[Point] | None = None,
    caption: str = "",
) -> Figure:
    """Draw ``shown`` in colour over the rest of ``points`` in grey."""
    shown = points if shown is None else shown
    titles = attribute_titles(points)
    keys = {point.key for point in shown}
    others = [point for point in points if point.key not in keys]
    traces = [_trace(others, view, {"color": style.FAINT, "size": 7}, hoverinfo="skip")]
    traces += _coloured(points, shown, view, titles)
    traces += patient_traces(points, view)
    shapes, annotations = _size_key(view.size) if view.size else ([], [])

    def axis(component: int) -> dict[str, Any]:
        share = wording.percent(100 * explained[component])
        return {"title": {"text": f"Component {component + 1} ({share} of the variance)"}}

    return style.figure(
        traces,
        xaxis=axis(view.x),
        # One scale on both axes, so that distances on the map can be trusted.
        yaxis=axis(view.y) | {"scaleanchor": "x"},
        shapes=shapes,
        annotations=[*annotations, style.corner_note(caption)],
        showlegend=True,
        legend={"tracegroupgap": 0, "itemdoubleclick": False},
        margin={"t": 40 if view.size else 16},
        uirevision=f"{view.x} {view.y}",
    )


def _coloured(
    points: Sequence[Point], shown: Sequence[Point], view: MapView, titles: dict[str, str]
) -> list[dict[str, Any]]:
    """The samples and their legend. Styles come from all ``points``, so filters change none."""
    styles = _styles(points, view.colour)
    symbols = dict(zip(_values(points, view.symbol), cycle(style.SYMBOLS), strict=False))

    def own_colour(point: Point) -> str:
        return styles[_value(point, view.colour)][0]

    def samples(
        group: Sequence[Point], colour: Callable[[Point], Any], scale: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        # The largest first, so that none hides a smaller one.
        group = sorted(group, key=lambda point: -(_size(point, view.size) or _PLAIN_SIZE))
        shapes = [
            symbols[_value(p, view.symbol)] if view.symbol else styles[_value(p, view.colour)][1]
            for p in group
        ]
        sizes = [_size(point, view.size) for point in group]
        marker = {
            "size": [size or _PLAIN_SIZE for size in sizes],
            "symbol": [s if size else _hollow(s) for s, size in zip(shapes, sizes, strict=True)],
            "line": {"color": style.INK, "width": [0.7 if size else 1.5 for size in sizes]},
            "opacity": 0.85,
            "color": list(map(colour, group)),
            **(scale or {}),
        }
        text = [_hover(point, view, titles) for point in group]
        keys = [point.key for point in group]
        return _trace(group, view, marker, text=text, hoverinfo="text", customdata=keys)

    title = titles.get(view.colour or "", "Samples")
    if len(styles) > len(style.CATEGORIES) and (numbers := _numbers(points, view.colour)):
        bar = {"title": {"text": plain(title)}, "len": 0.45, "y": 0, "yanchor": "bottom"}
        scale = {"cmin": min(numbers.values()), "cmax": max(numbers.values()), "colorbar": bar}
        scale |= {"colorscale": "Viridis"}
        known = [point for point in shown if point.key in numbers]
        unknown = [point for point in shown if point.key not in numbers]
        traces = [
            samples(unknown, lambda _: style.GREY),
            samples(known, lambda p: numbers[p.key], scale),
        ]
    elif len(styles) > _LONGEST_LEGEND:
        traces = [samples(shown, own_colour)]
    else:
        traces = [_legend_title(title)]
        for value, (colour, symbol) in styles.items():
            if group := [point for point in shown if _value(point, view.colour) == value]:
                name = f"{value if view.colour else 'All'} ({len(group)})"
                traces += [
                    samples(group, own_colour) | {"legendgroup": value},
                    _legend_entry(name, colour, "circle" if view.symbol else symbol, value),
                ]
    if view.symbol and len(symbols) <= _LONGEST_LEGEND:
        traces.append(_legend_title(titles.get(view.symbol, "")))
        traces += [_legend_entry(value, "white", symbol) for value, symbol in symbols.items()]
    return traces


def _value(point: Point, attribute: str | None) -> str:
    return point.attributes.get(attribute or "", _NOT_GIVEN)


def _values(points: Sequence[Point], attribute: str | None) -> list[str]:
    return sorted({_value(point, attribute) for point in points}, key=wording.natural_order)


def _styles(points: Sequence[Point], attribute: str | None) -> dict[str, tuple[str, str]]:
    """A colour and a symbol for each value, so that colour is never the only signal."""
    missing = {_NOT_GIVEN: (style.MUTED if attribute else style.BLUE, "hexagon")}
    if attribute in {"class", "flow-class", "count-class"}:
        return {str(name): look for name, look in style.CLASS_STYLES.items()} | missing
    if attribute == "kind":
        return {str(name): look for name, look in style.KIND_STYLES.items()} | missing
    looks = zip(cycle(style.CATEGORIES), cycle(style.SYMBOLS))
    values = [value for value in _values(points, attribute) if value != _NOT_GIVEN]
    return dict(zip(values, looks, strict=False)) | missing


def _numbers(points: Sequence[Point], attribute: str | None) -> dict[str, float]:
    """Each point's value of a label, if all that are given are numbers."""
    given = {p.key: _value(p, attribute) for p in points if attribute in p.attributes}
    try:
        numbers = {key: float(text) for key, text in given.items()}
    except ValueError:
        return {}
    return numbers if attribute != "patient" and all(map(math.isfinite, numbers.values())) else {}


def _size(point: Point, measure: str | None) -> float | None:
    """None for a follow-up that the measure gives no number for."""
    if measure is None or point.info.kind is not Kind.FOLLOW_UP:
        return _PLAIN_SIZE
    match point.measures.get(measure):
        case LabValue("negative" | "below"):
            return diameter(0)
        case LabValue(_, percent) if percent is not None:
            return diameter(percent)
    return None


def _hollow(symbol: str) -> str:
    return symbol.replace("-dot", "-open-dot") if symbol.endswith("-dot") else f"{symbol}-open"


def _hover(point: Point, view: MapView, titles: dict[str, str]) -> str:
    lines = [f"{MEASURES[name]}: {value}" for name, value in point.measures.items() if value]
    lines += [
        f"{titles[name]}: {point.attributes[name]}"
        for name in dict.fromkeys([view.colour, view.symbol])
        if name and name in point.attributes
    ]
    details = map(plain, filter(None, [*lines, point.note]))
    return "<br>".join([f"<b>{plain(point.title)}</b>", *details])


def patient_traces(points: Sequence[Point], view: MapView) -> list[dict[str, Any]]:
    """Rings on the samples of the chosen one's patient, and arrows through them in time."""
    chosen = next((point for point in points if point.key == view.chosen), None)
    if chosen is None:
        return []
    own = same_patient(points, chosen)
    ring = {
        "symbol": "circle-open",
        "color": style.INK,
        "size": [(_size(point, view.size) or _PLAIN_SIZE) + 10 for point in own],
        "line": {"width": [2.5 if point is chosen else 1 for point in own]},
    }
    traces = [_trace(own, view, ring, hoverinfo="skip")]
    if len(steps := path(own)) > 1:
        heads = {"symbol": "arrow", "angleref": "previous", "standoff": 8, "color": style.INK}
        heads |= {"size": [0] + [12] * (len(steps) - 1), "opacity": 1}
        line = {"mode": "lines+markers", "line": {"color": style.INK, "width": 1.2}}
        traces.append(_trace(steps, view, heads, hoverinfo="skip", **line))
    return traces


def _trace(
    points: Sequence[Point], view: MapView, marker: dict[str, Any], **trace: Any
) -> dict[str, Any]:
    return {
        "x": [point.coordinates[view.x] for point in points],
        "y": [point.coordinates[view.y] for point in points],
        "mode": "markers",
        "marker": marker,
        "showlegend": False,
        **trace,
    }


def _legend_entry(name: str, colour: str, symbol: str, group: str = "") -> dict[str, Any]:
    marker = {
        "color": colour,
        "symbol": symbol,
        "size": 10,
        "line": {"color": style.INK, "width": 0.7},
    }
    entry = {"name": plain(wording.shorten(name, 40)), "legendgroup": group, "marker": marker}
    return {"x": [None], "y": [None], "mode": "markers", **entry}


def _legend_title(title: str) -> dict[str, Any]:
    name = f"<b>{plain(wording.shorten(title, 40))}</b>"
    return {"x": [None], "y": [None], "mode": "none", "name": name}


def _size_key(measure: str) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Drawn above the plot, since Plotly's own legend caps a symbol's size."""
    corner = {"xref": "paper", "yref": "paper"}
    shapes, labels = [], [(0.0, f"<b>{MEASURES[measure]}</b>")]
    left = 118.0
    for percent in (*_SIZE_KEY, None):
        size = _PLAIN_SIZE if percent is None else diameter(percent)
        text = (
            "no value" if percent is None else wording.percent(percent) if percent else "negative"
        )
        box = {"x0": left, "x1": left + size, "y0": 20 - size / 2, "y1": 20 + size / 2}
        pixels = {"xsizemode": "pixel", "ysizemode": "pixel", "xanchor": 0, "yanchor": 1}
        look = {"fillcolor": "white" if percent is None else style.LINE}
        look_line = {"line": {"color": style.MUTED, "width": 1}}
        shapes.append({"type": "circle", **corner, **pixels, **box, **look, **look_line})
        labels.append((left + size + 2, text))
        left += size + 7 * len(text) + 22
    placed = {"x": 0, "y": 1, "xanchor": "left", "yanchor": "middle", "yshift": 20}
    return shapes, [
        {"text": text, "xshift": x, "showarrow": False, **corner, **placed} for x, text in labels
    ]
