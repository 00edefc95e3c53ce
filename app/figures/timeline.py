"""A patient's MRD over time. Shares of cells and transcript ratios never share a scale."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from marrowmap.app.figures import style
from marrowmap.app.figures.style import Figure, plain
from marrowmap.app.results import found_disease, headline
from marrowmap.core import wording
from marrowmap.core.cytometry.sample import LabValue
from marrowmap.core.mrd import Status
from marrowmap.core.store.summaries import Timepoint

DASHED = {"color": style.MUTED, "width": 1, "dash": "dash"}


class Mark(NamedTuple):
    date: datetime.date
    percent: float
    text: str
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    symbol: Literal[
        "circle",
        "square",
        "square-open",
        "triangle-down-open",
        "triangle-up",
        "x-thin-open",
        "line-ew-open",
    ]
    marks: list[Mark]


@dataclass(frozen=True)
class Scale:
    """One panel of the timeline, as plain data for the page and the report."""

    title: str
    cutoff: float
    series: list[Series]
    course: list[list[Mark]]
    """The marks to join with a line: a list for each tube, broken at an inadequate sample."""

    @property
    def ticks(self) -> list[float]:
        """Whole decades that span the marks and the cut-off."""
        values = [self.cutoff, *(m.percent for series in self.series for m in series.marks)]
        low, high = (
            math.floor(math.log10(min(values) / 1.3)),
            math.ceil(math.log10(max(values) * 1.3)),
        )
        return [10.0**power for power in range(low, high + 1)]


def scales(points: Sequence[Timepoint], *, flow: float, molecular: float) -> list[Scale]:
    """Those that have something to show, given the two cut-offs. Undated samples are left out."""
    found, none, inadequate, detection, quantification = (list[Mark]() for _ in range(5))
    course: dict[tuple[str, int], list[Mark]] = {}
    for point in points:
        if (result := point.result) is None or point.date is None:
            continue
        limit = Mark(point.date, result.limit_of_detection.percent, headline(result))
        if found_disease(result):
            mark = Mark(point.date, result.percent, headline(result), result.interval)
            found.append(mark)
            detection.append(limit._replace(text=wording.percent(limit.percent)))
        else:
            mark = limit
            (inadequate if result.status is Status.INADEQUATE else none).append(mark)
        percent = result.limit_of_quantification.percent
        quantification.append(Mark(point.date, percent, wording.percent(percent)))
        if result.status is not Status.INADEQUATE:
            course.setdefault((point.tube, len(inadequate)), []).append(mark)
    cells = [
        Series("Our count", style.VERMILION, "circle", found),
        Series("Not detected, at its limit", style.GREEN, "triangle-down-open", none),
        Series("Inadequate, at its limit", style.INK, "x-thin-open", inadequate),
        Series("Limit of quantification", style.SKY, "line-ew-open", quantification),
        Series("Limit of detection", style.INK, "line-ew-open", detection),
        *_lab("Lab's flow MRD", style.MUTED, [(p.date, p.mrd_flow) for p in points], flow),
    ]
    transcripts = _lab(
        "Molecular MRD", style.PINK, [(p.date, p.mrd_molecular) for p in points], molecular
    )
    joined = sorted({mark for series in transcripts for mark in series.marks})
    both = [
        Scale("Share of cells", flow, _drawable(cells), list(course.values())),
        Scale("Transcript ratio", molecular, _drawable(transcripts), [joined]),
    ]
    return [scale for scale in both if scale.series]


def timeline_figure(panels: Sequence[Scale], *, caption: str = "") -> Figure:
    traces: list[dict[str, Any]] = []
    layout: dict[str, Any] = {
        "annotations": [style.corner_note(caption) | {"y": 1, "yanchor": "bottom"}]
    }
    first, last = span(panels)
    domains = [(0.42, 1.0), (0.0, 0.34)] if len(panels) > 1 else [(0.0, 1.0)]
    for scale, suffix, domain in zip(panels, ("", "2"), domains, strict=False):
        axis, ticks = f"y{suffix}", scale.ticks
        line = {"mode": "lines", "line": {"color": style.LINE}, "hoverinfo": "skip"}
        traces += [_trace(marks, axis) | line | {"showlegend": False} for marks in scale.course]
        traces += [_series(series, axis) for series in scale.series]
        layout[f"yaxis{suffix}"] = {
            "type": "log",
            "domain": domain,
            "title": {"text": scale.title},
            "range": [math.log10(ticks[0]), math.log10(ticks[-1])],
            "tickvals": ticks,
            "ticktext": [wording.percent(tick) for tick in ticks],
        }
        level = [Mark(date, scale.cutoff, "") for date in (first, last)]
        name = f"Cut-off {wording.percent(scale.cutoff, 6)}"
        traces.append(_trace(level, axis) | line | {"line": DASHED, "name": name})
    dates = {"type": "date", "anchor": axis, "range": [str(first), str(last)]}
    return style.figure(
        traces, xaxis=dates | {"hoverformat": "%Y-%m-%d"}, showlegend=True, **layout
    )


def span(panels: Sequence[Scale]) -> tuple[datetime.date, datetime.date]:
    dates = [mark.date for scale in panels for series in scale.series for mark in series.marks]
    margin = max((max(dates) - min(dates)) / 12, datetime.timedelta(days=14))
    return min(dates) - margin, max(dates) + margin


def _lab(
    name: str,
    colour: str,
    values: Sequence[tuple[datetime.date | None, LabValue | None]],
    cutoff: float,
) -> list[Series]:
    dated = [(date, value) for date, value in values if date and value]
    # A log scale has no zero, so a negative goes under everything else.
    floor = min([cutoff, *(value.percent for _, value in dated if value.percent)]) / 5
    zeros = LabValue("negative"), LabValue("measured", 0)

    def marks(state: str) -> list[Mark]:
        return [Mark(d, v.percent, str(v)) for d, v in dated if v.state == state and v.percent]

    negatives = [Mark(date, floor, str(value)) for date, value in dated if value in zeros]
    return [
        Series(name, colour, "square", marks("measured")),
        Series(f"{name}: less than", colour, "triangle-down-open", marks("below")),
        Series(f"{name}: more than", colour, "triangle-up", marks("above")),
        Series(f"{name}: negative (off the scale)", colour, "square-open", negatives),
    ]


def _drawable(series: list[Series]) -> list[Series]:
    """A log scale has no place for a zero."""
    kept = [
        Series(s.name, s.colour, s.symbol, [m for m in s.marks if m.percent > 0]) for s in series
    ]
    return [one for one in kept if one.marks]


def _trace(marks: Sequence[Mark], axis: str) -> dict[str, Any]:
    return {"x": [str(m.date) for m in marks], "y": [m.percent for m in marks], "yaxis": axis}


def _series(series: Series, axis: str) -> dict[str, Any]:
    size = {"square": 7, "square-open": 7, "line-ew-open": 14}.get(series.symbol, 10)
    marker = {"color": series.colour, "symbol": series.symbol, "size": size}
    trace = _trace(series.marks, axis) | {
        "name": series.name,
        "mode": "markers",
        "marker": marker | {"line": {"width": 1.5, "color": series.colour}},
        "text": [plain(f"{series.name}, {m.date}. {m.text}") for m in series.marks],
        "hoverinfo": "text",
    }
    if spans := [
        (m.percent - m.interval[0], m.interval[1] - m.percent) for m in series.marks if m.interval
    ]:
        below, above = zip(*spans, strict=True)
        trace["error_y"] = {
            "array": above,
            "arrayminus": below,
            "color": series.colour,
            "thickness": 1,
        }
    return trace
