"""Automatic gates for debris, doublets and CD45.

Residual disease is counted against normal marrows, so a gate must fall in the same place whatever
a sample is made of. Valleys between populations move with the populations' sizes. These gates are
instead set at fixed ratios to the lymphocytes, which every marrow has and leukaemia leaves alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from marrowmap.core.arrays import Floats, Integers, Mask
from marrowmap.core.cytometry.gates import Axis, Gate, Rescue

BLAST_MARKERS = ("CD34", "CD117", "CD133", "CD33", "CD13", "CD56", "CD7", "CD19", "CD10", "CD123")
"""Red cells and their debris are bright for none of these."""

_FEWEST_LYMPHOCYTES = 5
_BEYOND = 0.03
"""How far a polygon runs past the limits of an axis, as a share of it, to hold the events there."""


@dataclass(frozen=True)
class Plotted:
    """A draw of events along one axis, in instrument units."""

    axis: Axis
    values: Floats


def find_lymphocytes(cd45: Floats, side: Floats) -> Mask | None:
    """The cluster in the corner of bright CD45 and low side scatter, from linear values.

    A window starts on the outermost events and moves to its own median a few times: enough to
    settle on lymphocytes, and too few to wander off to a larger neighbour. With next to no
    lymphocytes it finds dimmer cells, and the CD45 gate only widens. None if CD45 is unstained.
    """
    rows = np.flatnonzero((cd45 > max(float(np.quantile(cd45, 0.99)) / 30, 0)) & (side > 0))
    if len(rows) < _FEWEST_LYMPHOCYTES:
        return None
    x, y = np.log10(cd45[rows]), np.log10(side[rows])
    # Specks with next to no scatter must not lead.
    outward = x - 0.8 * np.maximum(y, np.quantile(y, 0.01))
    for share in (0.005, 0.02, 0.08):
        count = max(_FEWEST_LYMPHOCYTES, int(share * len(rows)))
        window = _settle(x, y, np.argpartition(outward, -count)[-count:])
        if len(window) >= 0.007 * len(rows):  # Fewer may be cells with a speck of dye on them.
            break
    found = np.zeros(len(cd45), dtype=np.bool_)
    found[rows[window]] = True
    return found


def _settle(x: Floats, y: Floats, window: Integers) -> Integers:
    """Move a round window, a quarter of a decade in radius, to its own median four times."""
    for _ in range(4):
        distances = np.hypot(x - np.median(x[window]), y - np.median(y[window]))
        least = np.partition(distances, _FEWEST_LYMPHOCYTES - 1)[_FEWEST_LYMPHOCYTES - 1]
        window = np.flatnonzero(distances <= max(0.25, least))
    return window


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
