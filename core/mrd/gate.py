"""The patient's gate: a likelihood ratio of their leukaemic cells to the normal cells beside them."""

from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.mrd.mixture import Mixture, from_moments, moments, refine, seed_mixture
from marrowmap.core.mrd.normals import Normals, leave_each_out
from marrowmap.core.mrd.populations import widen

_NEIGHBOURS = 16  # components for the normal cells beside the leukaemia
_FITTED = 20_000
_RECOVERIES = np.linspace(0.2, 0.99, 40)  # the gates that are tried


@dataclass(frozen=True)
class Gate:
    leukaemic: Mixture
    floor: float
    """The least leukaemic log density that a counted event may have."""
    neighbours: Mixture
    threshold: float

    def ratio(self, events: Events) -> Floats:
        """Each event's log likelihood ratio, or −∞ if it is nothing like the leukaemia."""
        like = self.leukaemic.log_density(events)
        rows = np.flatnonzero(like > self.floor)
        ratio = np.full(len(events), -np.inf, np.float32)
        ratio[rows] = like[rows] - self.neighbours.log_density(events[rows])
        return ratio

    def rows(self, events: Events) -> Integers:
        return np.flatnonzero(self.ratio(events) > self.threshold)


def fit_gate(
    leukaemic: Mixture, cells: Events, normals: Normals, rng: np.random.Generator
) -> tuple[Gate, list[Integers]]:
    """The gate with the lowest limit of detection, and its rows in each normal, left out in turn.

    A mixture of all normal cells misses the tails of the few precursors that make the background,
    so the ratio is taken to one fitted on the normal events near the leukaemia.
    """
    leukaemic = widen(leukaemic, normals.wander)
    moved = cells + (rng.standard_normal(cells.shape) * normals.wander).astype(np.float32)
    floor = float(np.quantile(leukaemic.log_density(moved), 0.01))
    likes = [leukaemic.log_density(donor.events) for donor in normals.donors]
    # A margin beyond the floor, so that the mixture does not fall away just where it is needed.
    near = [np.flatnonzero(like > floor - 3) for like in likes]
    neighbours, left_out = _fit_neighbours(near, normals, rng)
    gate = Gate(leukaemic, floor, neighbours, -np.inf)

    near = [rows[like[rows] > floor] for rows, like in zip(near, likes, strict=True)]
    ratios = [
        like[rows] - others.log_density(donor.events[rows])
        for donor, like, rows, others in zip(normals.donors, likes, near, left_out, strict=True)
    ]
    thresholds = np.quantile(gate.ratio(moved), 1 - _RECOVERIES, method="higher")
    counts = np.transpose(
        [
            (ratio > thresholds[:, None]) @ donor.weights[rows]
            for donor, rows, ratio in zip(normals.donors, near, ratios, strict=True)
        ]
    )
    size = np.median(normals.sizes)
    limits = [normals.background(row).limit_of_detection(size) for row in counts]
    threshold = float(thresholds[np.argmin(limits / _RECOVERIES)])
    passed = [rows[ratio > threshold] for rows, ratio in zip(near, ratios, strict=True)]
    return replace(gate, threshold=threshold), passed


def _fit_neighbours(
    near: list[Integers], normals: Normals, rng: np.random.Generator
) -> tuple[Mixture, list[Mixture]]:
    """A mixture of the ``near`` rows of every normal, and the same with each left out."""
    size, spread = float(np.median(normals.sizes)), normals.spread
    parts = [
        (donor.events[rows], donor.weights[rows] * np.float32(size / donor.size))
        for donor, rows in zip(normals.donors, near, strict=True)
    ]
    if sum(len(rows) >= 10 for rows in near) < min(2, len(near)):
        return normals.mixture, [normals.mixture] * len(near)
    events, weights = map(np.concatenate, zip(*parts, strict=True))
    rows = rng.permutation(len(events))[:_FITTED]
    k = int(np.clip(len(rows) // 300, 1, _NEIGHBOURS))
    mixture = seed_mixture(events[rows], k, spread, rng)
    mixture = refine(mixture, events[rows], weights[rows], spread, rounds=12)
    origin = mixture.centre
    sums = np.array([moments(mixture, *part, origin) for part in parts])
    whole = from_moments(sums.sum(axis=0), origin, spread, total=size * len(parts))
    return whole, leave_each_out(sums, origin, spread, size)
