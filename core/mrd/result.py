"""From findings and decisions to a percentage, its limits and a status."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from scipy.special import gammaincinv

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.cytometry.report import Report
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.cluster import Cluster, Origin
from marrowmap.core.mrd.findings import Findings
from marrowmap.core.mrd.review import Decisions, counted_rows
from marrowmap.core.mrd.status import Settings, Status, format_percent

_GATING = 0.05
"""The 95% relative error that the clean-up gates add, through the denominator and doublets."""
_BLIND = (
    "With no phenotype from a diagnosis, only cells unlike normal marrow can be found: a leukaemia "
    "that resembles normal precursors could be missed, even above the cut-off."
)


class Quality(BaseModel):
    """What is known of a sample besides its events."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    unstable: bool = False
    blood_percent: float | None = Field(None, ge=0, le=100)
    """An estimate of haemodilution."""

    @classmethod
    def from_report(cls, report: Report, *, blood_percent: float | None = None) -> Self:
        unstable = any(flag.code == "unstable-flow" for flag in report.warnings)
        return cls(unstable=unstable, blood_percent=blood_percent)


class Limit(BaseModel):
    model_config = ConfigDict(frozen=True)

    events: int
    percent: float
    """What a sample with that many events would be reported as."""


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)

    status: Status
    percent: float
    """Of the denominator: the events less their background, over the gate's recovery."""
    interval: tuple[float, float]
    """95%."""
    events: int
    denominator: int
    limit_of_blank: Limit
    limit_of_detection: Limit
    limit_of_quantification: Limit
    quantifiable: bool
    """If not, ``percent`` is only an estimate."""
    cutoff: float
    background_events: float
    recovery: float
    cluster_events: dict[int, int]
    """By number, for the clusters that count."""
    explanation: str
    problems: tuple[str, ...]
    """Whatever could hide a positive. With nothing found, any of them makes it inadequate."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Tally:
    events: int
    background: float
    recovery: float
    cells: Floats
    """The estimated number of leukaemic cells, and the two ends of its interval."""


def conclude(
    findings: Findings,
    events: Events,
    decisions: Decisions | None = None,
    *,
    settings: Settings | None = None,
    quality: Quality | None = None,
) -> Result:
    """The result as the reviewer's decisions leave it. ``events`` are the follow-up's."""
    settings, n = settings or Settings(), findings.denominator
    counted = counted_rows(findings, events, decisions)
    background = _governing_background(findings, counted, settings)
    tally = _tally(findings, counted)

    def limit(count: float) -> Limit:
        cells = max(0, math.ceil(count) - tally.background) / tally.recovery
        return Limit(events=math.ceil(count), percent=min(100, 100 * cells / n))

    least = max(settings.detection_events, settings.quantification_events)
    detection = limit(background.limit_of_detection(n, least=settings.detection_events))
    quantification = limit(background.limit_of_quantification(n, least=least))
    percent, low, high = np.clip(100 * tally.cells / n, 0, 100).tolist()
    problems = _problems(
        findings, decisions or {}, percent, detection, settings, quality or Quality()
    )

    quantifiable = tally.events >= quantification.events
    if tally.events < detection.events:
        status = Status.INADEQUATE if problems else Status.NOT_DETECTED
    elif percent >= settings.cutoff:
        status = Status.POSITIVE
    else:
        status = Status.BELOW_CUTOFF if quantifiable else Status.DETECTED

    notes = list(findings.notes)
    if findings.basis is Origin.DIFFERENT and settings.negative_without_diagnosis:
        notes.append(_BLIND)
    if n < settings.advised_events:
        notes.append(f"{n:,} cells were analysed, and {settings.advised_events:,} are advised.")
    if tally.events >= detection.events and low < settings.cutoff <= high:
        notes.append("The interval includes the cut-off.")
    return Result(
        status=status,
        percent=percent,
        interval=(low, high),
        events=tally.events,
        denominator=n,
        limit_of_blank=limit(background.limit_of_blank(n)),
        limit_of_detection=detection,
        limit_of_quantification=quantification,
        quantifiable=quantifiable,
        cutoff=settings.cutoff,
        background_events=tally.background,
        recovery=tally.recovery,
        cluster_events={number: len(rows) for number, rows in counted.items()},
        explanation=_explain(status, percent, quantifiable, detection, problems),
        problems=problems,
        notes=tuple(notes),
    )


def _governing_background(
    findings: Findings, counted: Mapping[int, Integers], settings: Settings
) -> Background:
    """The patient's gate sets the limits, unless only a different-from-normal cluster is seen."""

    def seen(events: int, background: Background) -> bool:
        n = findings.denominator
        return events >= background.limit_of_detection(n, least=settings.detection_events)

    clusters = [c for c in findings.clusters if c.number in counted]
    tracked = sum(len(counted[c.number]) for c in clusters if c.origin is Origin.DIAGNOSIS)
    different = [c for c in clusters if c.origin is Origin.DIFFERENT]
    if not seen(tracked, findings.background):
        for cluster in different:
            if seen(len(counted[cluster.number]), cluster.background):
                return cluster.background
    return findings.background


def _tally(findings: Findings, counted: Mapping[int, Integers]) -> _Tally:
    n = findings.denominator
    clusters = [c for c in findings.clusters if c.number in counted]
    own = {c.number: int(np.isin(counted[c.number], c.rows).sum()) for c in clusters}
    # A narrowed gate keeps a like share of its background.
    expected = {c.number: c.background.typical * n * own[c.number] / len(c.rows) for c in clusters}
    net = {c.number: max(0.0, own[c.number] - expected[c.number]) for c in clusters}
    outside = {c.number: float(len(counted[c.number]) - own[c.number]) for c in clusters}
    for cluster in clusters:
        if cluster.beside in outside:
            outside[cluster.beside] += net.pop(cluster.number) + outside.pop(cluster.number)

    def cells_of(cluster: Cluster, recovery: float) -> float:
        # Events found outside a gate are the very cells that its recovery allows for.
        return max(net[cluster.number] / recovery, net[cluster.number] + outside[cluster.number])

    wholes = [c for c in clusters if c.number in net]
    cells = sum(cells_of(c, c.recovery.share) for c in wholes)
    fewest = sum(cells_of(c, c.recovery.high) for c in wholes)
    most = sum(cells_of(c, c.recovery.low) for c in wholes)
    events = sum(len(rows) for rows in counted.values())
    signal = sum(net.values()) + sum(outside.values())
    recovery = signal / cells if cells else findings.recovery.share

    # The Poisson count (Garwood), the background and the recovery err independently.
    under = events - (gammaincinv(events, 0.025) if events else 0)
    over = gammaincinv(events + 1, 0.975) - events
    more_background = sum(c.background.upper - c.background.typical for c in clusters) * n
    low = cells - math.hypot(
        _GATING * cells, under / recovery, more_background / recovery, cells - fewest
    )
    high = cells + math.hypot(
        _GATING * cells, over / recovery, (events - signal) / recovery, most - cells
    )
    return _Tally(events, events - signal, recovery, np.array([cells, low, high]))


def _problems(
    findings: Findings,
    decisions: Decisions,
    percent: float,
    detection: Limit,
    settings: Settings,
    quality: Quality,
) -> tuple[str, ...]:
    problems, blood = list(findings.doubts), quality.blood_percent or 0
    if findings.basis is Origin.DIFFERENT and not settings.negative_without_diagnosis:
        problems.append(_BLIND)
    if detection.percent > settings.cutoff:
        cause = (
            "There are too few cells"
            if detection.events == settings.detection_events
            else "The background in normal marrow is too high"
        )
        problems.append(
            f"{cause}: the limit of detection, {format_percent(detection.percent)}, is above "
            "the cut-off."
        )
    diluted_cutoff = settings.cutoff * (1 - blood / 100)
    if (
        blood >= settings.most_blood
        or diluted_cutoff < max(percent, detection.percent) <= settings.cutoff
    ):
        problems.append(f"The sample is about {blood:.0f}% blood, which dilutes any disease.")
    if quality.unstable:
        problems.append("The acquisition was unstable.")
    if drifted := [
        f"{d.marker} is {'higher' if d.shift > 0 else 'lower'}"
        for d in findings.drift
        if d.excessive
    ]:
        problems.append(f"The sample has drifted from the normals: {', '.join(drifted)}.")
    problems += [
        f"Cluster {c.number} is large enough to reach the cut-off, and awaits a decision."
        for c in findings.clusters
        if not c.counted
        and c.number not in decisions
        and 100 * len(c.rows) / findings.denominator >= settings.cutoff
    ]
    return tuple(problems)


def _explain(
    status: Status, percent: float, quantifiable: bool, detection: Limit, problems: tuple[str, ...]
) -> str:
    if status is Status.INADEQUATE:
        return " ".join([status.meaning, *problems])
    if status is Status.NOT_DETECTED:
        return f"{status.meaning} That limit is {format_percent(detection.percent)}."
    if quantifiable:
        return f"{status.meaning} It makes up {format_percent(percent)} of the cells."
    return f"{status.meaning} The figure of {format_percent(percent)} is only an estimate."
