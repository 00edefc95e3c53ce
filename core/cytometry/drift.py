"""How a marker's level moves between a cohort's samples, by date and by instrument."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from marrowmap.core.arrays import Floats, Mask
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.report import Report

_FEWEST = 5
"""Fewer samples than this have no usual range."""
_USUAL_SPREAD = 3 * 1.4826  # Three standard deviations, from the median absolute deviation.
_SMALLEST_SHIFT = 0.03
"""A shift under this share of the axis is never remarked on, however steady the other samples."""


@dataclass(frozen=True)
class Run:
    """One sample's acquisition."""

    date: datetime.date | None
    instrument: str
    report: Report


@dataclass(frozen=True)
class Drift:
    """One marker over the runs, in plot units."""

    levels: Floats
    """NaN for a run in which the reference cells were not found."""
    usual: tuple[float, float] | None
    instrument_gap: float
    """The largest difference between two instruments' medians, as a share of the axis."""

    @property
    def unusual(self) -> Mask:
        low, high = self.usual or (-np.inf, np.inf)
        return (self.levels < low) | (self.levels > high)


def has_lymphocytes(runs: Sequence[Run]) -> bool:
    """Whether most runs have lymphocytes, which disease hardly moves, to measure drift on."""
    return 2 * sum(run.report.markers[0].lymphocytes is not None for run in runs) > len(runs)


def measure_drift(runs: Sequence[Run], panel: Panel, marker: str) -> Drift:
    """The median of each run's lymphocytes or, in a tube that shows none, of all its cells."""
    column = panel.names.index(marker)
    summaries = [run.report.markers[column] for run in runs]
    by_lymphocytes = has_lymphocytes(runs)
    levels = np.array(
        [s.lymphocytes if by_lymphocytes else s.percentiles[2] for s in summaries], float
    )
    known = ~np.isnan(levels)
    span = float(np.ptp(panel.markers[column].transform.limits))
    usual = None
    if known.sum() >= _FEWEST:
        middle = float(np.median(levels[known]))
        spread = _USUAL_SPREAD * float(np.median(np.abs(levels[known] - middle)))
        reach = max(spread, _SMALLEST_SHIFT * span)
        usual = middle - reach, middle + reach
    instruments = np.array([run.instrument for run in runs])[known]
    medians = [np.median(levels[known][instruments == name]) for name in set(instruments)]
    return Drift(levels, usual, float(np.ptp(medians)) / span)
