"""Proposing a panel from the files of one tube."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from marrowmap.core.cytometry.compensation import Matrix, plan_compensation
from marrowmap.core.cytometry.markers import Signal, key
from marrowmap.core.cytometry.panel import AUTOMATIC_STEPS, Marker, Panel
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.cytometry.scales import draw, pool_scales
from marrowmap.core.cytometry.transforms import Transform
from marrowmap.core.cytometry.tubes import Tube, describe_tube, match_panel, outline_panel
from marrowmap.core.errors import InputError

TRANSFORMS = ("auto", "none", "logicle", "arcsinh")
_USUAL_RANGES = (1, 2**4, 2**8, 2**10, 2**12, 10**4, 2**16, 2**18, 2**20, 2**22, 2**24, 2**32)


@dataclass(frozen=True)
class _Spread:
    """All that a proposal keeps of one compensated channel of one file."""

    low: float
    high: float
    bright: float
    """The 95th percentile."""
    noise: float
    """How far the negative values reach: their 5th percentile, as a size."""
    top: float | None
    """The stated range, if the values bear it out."""


@dataclass(frozen=True)
class _File:
    name: str
    tube: Tube
    spreads: list[_Spread]


def propose_panel(
    recordings: Iterable[Recording],
    *,
    transform: str = "auto",
    aliases: Mapping[str, str] | None = None,
    ignored: Collection[str] = (),
    compensation: Literal["file", "none"] | Matrix = "file",
) -> Panel:
    """Propose how to prepare these files and others of their tube.

    ``auto`` is logicle for linear data, and ``none`` for data that is already transformed. ``none``
    also switches clean-up off, so that every event is counted. Only a few numbers are kept of each
    recording. Raises ``InputError`` if the files are of several tubes or scales.
    """
    if transform not in TRANSFORMS:
        raise InputError(f"“{transform}” is no transform. Choose among {', '.join(TRANSFORMS)}.")
    files = [_summarise(recording, compensation) for recording in recordings]
    if not files:
        raise InputError("A panel needs at least one file. Add some.")
    outlines = [outline_panel(file.tube, aliases or {}, ignored) for file in files]
    scale = pool_scales([file.tube.scale for file in files])
    outline = _commonest(outlines).edited(scale=scale)
    matches = [match_panel(file.tube, outline) for file in files]
    for file, match in zip(files, matches, strict=True):
        match.require(file.name)

    if transform == "auto":
        transform = "none" if scale.transformed else "logicle"
    spreads = {
        name: [f.spreads[m.signals[name].column] for f, m in zip(files, matches, strict=True)]
        for name in outline.names
    }
    signals = {name: [match.signals[name] for match in matches] for name in outline.names}
    stains = [s for name in spreads if signals[name][0].role != "scatter" for s in spreads[name]]
    markers = []
    for name, own in spreads.items():
        if transform == "none":
            proposed = _left_alone(own)
        elif signals[name][0].role == "scatter":
            proposed = _for_scatter(name, own)
        else:
            proposed = _for_fluorescence(transform, own, _top(stains))
        markers.append(_marker(name, signals[name], proposed))
    panel = outline.edited(
        markers=markers,
        compensation=compensation,
        steps=() if transform == "none" else AUTOMATIC_STEPS,
    )
    for file in files:  # Files that name no markers fit only if the others agree on detectors.
        match_panel(file.tube, panel).require(file.name)
    return panel


def _summarise(recording: Recording, compensation: Literal["file", "none"] | Matrix) -> _File:
    tube = describe_tube(recording)
    _, weights = plan_compensation(
        recording, tube.signals, compensation, transformed=tube.scale.transformed
    )
    spreads = []
    columns = (draw(recording.values) @ weights).T
    for channel, values in zip(recording.channels, columns, strict=True):
        low, bright, high = np.quantile(values, [0.001, 0.95, 0.999]).tolist()
        negatives = values[values < 0]
        noise = -float(np.quantile(negatives, 0.05)) if len(negatives) >= 10 else 0.0
        top = channel.top if channel.top and high <= 1.5 * channel.top else None
        spreads.append(_Spread(low, high, bright, noise, top))
    return _File(recording.name, tube, spreads)


def _commonest(outlines: Sequence[Panel]) -> Panel:
    """The first file with the commonest markers, so that a refusal names the odd file out."""
    named = [outline for outline in outlines if not outline.by_detector] or outlines
    markers = [frozenset(map(key, outline.names)) for outline in named]
    return named[markers.index(Counter(markers).most_common(1)[0][0])]


def _marker(name: str, signals: Sequence[Signal], transform: Transform) -> Marker:
    signals = [signal for signal in signals if signal.marker] or signals
    fluorochromes = Counter(signal.fluorochrome for signal in signals if signal.fluorochrome)
    detectors = {key(signal.detector) for signal in signals}
    return Marker(
        name=name,
        spelling=Counter(signal.spelling for signal in signals).most_common(1)[0][0],
        transform=transform,
        fluorochrome=max(fluorochromes, key=fluorochromes.__getitem__, default=""),
        detector=signals[0].detector if len(detectors) == 1 else "",
    )


def _top(spreads: Sequence[_Spread]) -> float:
    """The stated range or, failing that, the least usual range that holds the values."""
    high = max(spread.high for spread in spreads)
    stated = [spread.top for spread in spreads if spread.top]
    if stated and high <= 1.5 * max(stated):
        return max(stated)
    return float(next((top for top in _USUAL_RANGES if high <= 1.05 * top), _USUAL_RANGES[-1]))


def _left_alone(spreads: Sequence[_Spread]) -> Transform:
    low, high = min(spread.low for spread in spreads), max(spread.high for spread in spreads)
    margin = 0.05 * (high - low) or max(1.0, abs(high))
    return Transform(kind="none", bottom=low - margin, top=high + margin)


def _for_scatter(name: str, spreads: Sequence[_Spread]) -> Transform:
    top = _top(spreads)
    bright = [spread.bright for spread in spreads]
    # Side scatter that was set up for a log display sits at the foot of a linear one.
    if name == "SSC" and np.median(bright) < 0.15 * top:
        return Transform(kind="logicle", top=top, decades=4, width=0.25)
    if 0 < max(bright) < 0.15 * top:  # A run uses a sliver of a range of 22 or 24 bits.
        top = float(f"{3 * max(bright):.2g}")
    return Transform(kind="linear", top=top)


def _for_fluorescence(kind: str, spreads: Sequence[_Spread], top: float) -> Transform:
    """Make the scale linear as far as the negative values reach (Parks et al. 2006)."""
    decades = round(4.5 + max(0.0, math.log10(top / 2**20)), 1)
    noise = max(float(np.median([spread.noise for spread in spreads])), top / 10**decades)
    width = min(max((decades - math.log10(top / noise)) / 2, 0.5), 1.5)
    if kind == "logicle":
        return Transform(kind="logicle", top=top, decades=decades, width=round(width, 2))
    cofactor = max(top / 10 ** (decades - 2 * width), top / 1750)
    return Transform(kind="arcsinh", top=top, cofactor=float(f"{cofactor:.2g}"))
