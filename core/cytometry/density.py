"""Dot plots as plain data, binned here so that neither a browser nor a PDF draws every event."""

from collections.abc import Sequence

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.cytometry.gates import Axis
from marrowmap.core.cytometry.panel import Panel

BINS = 160
_MARGIN = 0.03


def frame(axis: Axis) -> tuple[float, float]:
    """The ends of a plot's axis: past the limits, so that a gate can be drawn round them."""
    low, high = axis.transform.limits
    return low - _MARGIN * (high - low), high + _MARGIN * (high - low)


def pile(axis: Axis, values: Floats) -> Floats:
    """``values`` for drawing: as on any cytometer, those off the scale pile up at its limits."""
    return np.clip(values, *axis.transform.limits)


def bin_numbers(axis: Axis, values: Floats, bins: int = BINS) -> Integers:
    low, high = frame(axis)
    return ((pile(axis, values) - low) * (bins / (high - low))).astype(np.int32)


def marker_axis(panel: Panel, name: str) -> Axis:
    return Axis(name=name, transform=panel.markers[panel.names.index(name)].transform)


def marker_pair(panel: Panel, events: Events, x: str, y: str) -> tuple[Floats, Floats]:
    """Two markers' columns of prepared ``events``."""
    return events[:, panel.names.index(x)], events[:, panel.names.index(y)]


def density(x_axis: Axis, y_axis: Axis, x: Floats, y: Floats, bins: int = BINS) -> Integers:
    """Every event counted on a grid (bins, bins), whose rows go up the y axis."""
    cells = bin_numbers(y_axis, y, bins) * bins + bin_numbers(x_axis, x, bins)
    return np.bincount(cells, minlength=bins * bins).reshape(bins, bins)


def usual_pairs(names: Sequence[str], count: int) -> list[tuple[str, str]]:
    """CD45 against side scatter, where both are among ``names``, then the rest two by two."""
    first = ["CD45", "SSC"] if {"CD45", "SSC"} <= set(names) else []
    ordered = (first + [name for name in names if name not in first]) * 2 * count
    return [(ordered[2 * i], ordered[2 * i + 1]) for i in range(count)]
