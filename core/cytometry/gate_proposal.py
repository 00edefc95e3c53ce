"""Automatic gates for debris, doublets and CD45.

Residual disease is counted against normal marrows, so a gate must fall in the same place whatever
a sample is made of. Valleys between populations move with the populations' sizes. These gates are
instead set at fixed ratios to the lymphocytes, which every marrow has and leukaemia leaves alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from marrowmap.core.arrays import Floats, Mask
from marrowmap.core.cytometry.gates import Axis, Gate, Rescue

BLAST_MARKERS = ("CD34", "CD117", "CD133", "CD33", "CD13", "CD56", "CD7", "CD19", "CD10", "CD123")
"""Red cells and their debris are bright for none of these."""

_BEYOND = 0.03
"""How far a polygon runs past the limits of an axis, as a share of it, to hold the events there."""


@dataclass(frozen=True)
class Plotted:
    """A draw of events along one axis, in instrument units."""

    axis: Axis
    values: Floats


def find_lymphocytes(cd45: Floats, side: Floats) -> Mask | None:
    """The brightest CD45 peak of low side scatter, in linear values. None if CD45 is unstained.

    In a sample with no lymphocytes this is a dimmer population, and the CD45 gate only widens.
    """
    high = np.quantile(cd45, 0.995)
    if high <= 0:
        return None
    bright = cd45 > high / 10
    candidates = bright & (side <= np.quantile(side[bright], 0.4))
    decades = np.log10(np.maximum(cd45, high / 100) / high)
    counts, edges = np.histogram(decades[candidates], bins=75, range=(-1, 0.5))
    density = np.convolve(counts, np.exp(-0.5 * (np.arange(-12, 13) / 3) ** 2), "same")
    padded = np.pad(density, 1)
    peaks = np.flatnonzero((density >= padded[:-2]) & (density > padded[2:]))
    members = [candidates & (np.abs(decades - edges[peak] - 0.01) < 0.15) for peak in peaks]
    largest = max(members, key=np.count_nonzero)
    for cells in reversed(members):
        if cells.sum() < max(5, 0.002 * len(cells)):
            continue
        # A brighter peak that is more granular is monocytes or doublets, and not lymphocytes.
        allowance = 2 if cells.sum() >= 0.2 * largest.sum() else 1.3
        if np.median(side[cells]) <= allowance * np.median(side[largest]):
            return cells & (side <= 2 * abs(np.quantile(side[cells], 0.1)))
    return None


def propose_debris_gate(forward: Plotted, side: Plotted, lymphocytes: Mask | None) -> Gate:
    """Keep what is not much smaller than a lymphocyte. Granular events must be a little larger."""
    if lymphocytes is None:
        sizes = np.full(2, 0.2 * np.median(forward.values))
        heights = np.median(side.values) * np.array([1, 2])
    else:
        sizes = np.median(forward.values[lymphocytes]) * np.array([0.39, 0.6])
        heights = np.median(side.values[lymphocytes]) * np.array([1.5, 4])
    right, (bottom, top) = _ends(forward.axis)[1], _ends(side.axis)
    x0, x1 = forward.axis.transform.apply(sizes)
    y0, y1 = np.clip(side.axis.transform.apply(heights), bottom, top)
    corners = [(x0, bottom), (x0, y0), (x1, y1), (x1, top), (right, top), (right, bottom)]
    return Gate(x=forward.axis, y=side.axis, polygons=(_polygon(corners),))


def propose_doublet_gate(area: Plotted, pulse: Plotted) -> Gate | None:
    """Keep the events whose pulse is not too long for its height. ``pulse`` is FSC-H or FSC-W.

    Large cells give longer pulses too, so the limit follows the ridge of single cells. Its margin
    is set by the ridge's short side, which no doublet reaches.
    """
    usable = (area.values > 0) & (pulse.values > 0) & (area.values < 0.99 * area.values.max())
    if usable.sum() < 100:
        return None
    by_width = pulse.axis.name == "FSC-W"
    ratio = area.values[usable] / pulse.values[usable]
    height, length = (ratio, pulse.values[usable]) if by_width else (pulse.values[usable], ratio)
    order = np.argsort(height)
    height, length = height[order], np.log(length[order])

    parts = min(6, len(height) // 100)
    heights = np.array([np.median(part) for part in np.array_split(height, parts)])
    ridge = np.maximum.accumulate([np.median(part) for part in np.array_split(length, parts)])
    spread = -np.quantile(length - np.interp(height, heights, ridge), 0.16)
    longest = np.exp(ridge + max(4 * spread, np.log(1.2)))
    # Beyond the outer parts the limit stays level, as far as the edge of the plot.
    heights = np.array([0, *heights, 1.03 * area.axis.transform.top / longest[-1]])
    heights[-1] = max(heights[-2:])
    longest = np.pad(longest, 1, mode="edge")

    x = area.axis.transform.apply(heights * longest)
    y = pulse.axis.transform.apply(longest if by_width else heights)
    (left, right), (bottom, top) = _ends(area.axis), _ends(pulse.axis)
    right, edge = max(right, x[-1]), bottom if by_width else max(top, y[-1])
    corners = [*zip(x, y, strict=True), (right, y[-1]), (right, edge), (left, edge), (left, y[0])]
    return Gate(x=area.axis, y=pulse.axis, polygons=(_polygon(corners),))


def propose_cd45_gate(cd45: Plotted, side: Axis, lymphocytes: Mask, others: Sequence[Axis]) -> Gate:
    """Keep what has a twenty-fifth of a lymphocyte's CD45, or is bright for a marker of blasts.

    Blasts can be as dim for CD45 as red cells, so CD45 and scatter alone cannot keep them all.
    """
    limit = float(cd45.axis.transform.apply(np.median(cd45.values[lymphocytes]) / 25))
    right, (bottom, top) = _ends(cd45.axis)[1], _ends(side)
    corners = [(limit, bottom), (limit, top), (right, top), (right, bottom)]
    rescues = [
        Rescue(axis=axis, level=float(axis.transform.apply(axis.transform.top / 100)))
        for axis in others
        if axis.name in BLAST_MARKERS
    ]
    return Gate(x=cd45.axis, y=side, polygons=(_polygon(corners),), rescues=tuple(rescues))


def band(x: Axis, y: Axis, spans: Sequence[tuple[float, float]]) -> Gate:
    """The gate that keeps these spans of ``x``, in plot units, at any ``y``."""
    (left, right), (bottom, top) = _ends(x), _ends(y)
    spans = [(max(start, left), min(stop, right)) for start, stop in spans]
    polygons = [((a, bottom), (a, top), (b, top), (b, bottom)) for a, b in spans]
    return Gate(x=x, y=y, polygons=tuple(polygons))


def _ends(axis: Axis) -> tuple[float, float]:
    low, high = axis.transform.limits
    return low - _BEYOND * (high - low), high + _BEYOND * (high - low)


def _polygon(corners: Sequence[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
    return tuple(dict.fromkeys((float(x), float(y)) for x, y in corners))
