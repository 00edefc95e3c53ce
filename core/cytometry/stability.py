"""Finding the stretches of an acquisition in which the flow was disturbed."""

from dataclasses import dataclass

import numpy as np

from marrowmap.core.arrays import Events, Floats, Mask
from marrowmap.core.cytometry.scales import draw

_LEAST_EVENTS = 300
_FEWEST_SLICES, _MOST_SLICES = 8, 250
_RATE_FACTOR = 3.0


@dataclass(frozen=True)
class Stability:
    spans: list[tuple[float, float]]
    """The stable stretches of time. The outer ones are open: they run to infinity."""
    unsettled: bool
    """Whether the signals or the rate also changed in a way that no cut can mend."""


def assess_stability(time: Floats, events: Events) -> Stability | None:
    """Compare slices of time, of about equal counts, with the typical slice.

    A slice is disturbed if a marker's mean is off by six standard errors and by a quarter of the
    marker's spread, or if its event rate is three times too high or low. Standard errors spare a
    small stable run, and the spread a large one. None if there is too little to compare.
    """
    if np.any(time[1:] < time[:-1]):
        order = np.argsort(time, kind="stable")
        time, events = time[order], events[order]
    slices = min(_MOST_SLICES, len(time) // _LEAST_EVENTS)
    # A coarse clock gives many events one time, and a slice never splits them.
    starts = np.unique(np.searchsorted(time, time[np.arange(slices) * len(time) // max(slices, 1)]))
    if len(starts) < _FEWEST_SLICES:
        return None
    counts = np.diff(starts, append=len(time))

    means = np.array([np.add.reduceat(column, starts) for column in events.T]).T / counts[:, None]
    spread = np.maximum(draw(events).std(axis=0, dtype=np.float64), 1e-12)
    shifts = (means - np.median(means, axis=0)) / spread
    # A slow drift widens the scatter of the slices, and is no reason to cut either end.
    errors = np.maximum(1.4826 * np.median(np.abs(shifts), axis=0), counts[:, None] ** -0.5)
    excess = (np.abs(shifts) / np.maximum(6 * errors, 0.25)).max(axis=1)
    disturbed = _grow(excess > 1, excess > 0.6)

    # The first and last ticks of the clock are incomplete, so the outer slices have no rate.
    rates = counts[1:-1] / np.diff(time[starts[1:]].astype(np.float64))
    surges = np.pad(np.abs(np.log(rates / np.median(rates))) > np.log(_RATE_FACTOR), 1)
    # Steady signals at another rate for so long mean that the operator changed the flow setting.
    two_rates = counts[surges & ~disturbed].sum() > 0.1 * len(time)
    if not two_rates:
        disturbed |= surges
    # A disturbance that lasts begins and ends part of the way through the slices beside it.
    lasting = np.pad(disturbed[1:] & disturbed[:-1], 2)
    disturbed |= lasting[:-3] | lasting[3:]
    if counts[disturbed].sum() > len(time) / 2:
        return Stability([(-np.inf, np.inf)], unsettled=True)

    first, *_, last = np.array_split(shifts[~disturbed], 4)
    drifted = np.abs(np.median(first, axis=0) - np.median(last, axis=0)).max() > 0.4
    cuts = (time[starts[1:]].astype(np.float64) + time[starts[1:] - 1]) / 2
    edges = np.array([-np.inf, *cuts, np.inf])
    changes = np.flatnonzero(np.diff(~disturbed, prepend=False, append=False))
    spans = [(start, stop) for start, stop in edges[changes].reshape(-1, 2).tolist()]
    return Stability(spans, unsettled=bool(two_rates or drifted))


def _grow(seeds: Mask, allowed: Mask) -> Mask:
    """The runs of ``allowed`` that hold a seed: a disturbance with its onset and its tail."""
    runs = np.cumsum(~allowed)
    return allowed & np.isin(runs, runs[seeds])
