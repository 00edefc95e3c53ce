"""The patient's gate: a likelihood ratio of their leukaemia to the normal cells beside it."""

from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.mixture import Mixture, moments, refine, seed_mixture
from marrowmap.core.mrd.normals import Normals, leave_each_out
from marrowmap.core.mrd.populations import widen
from marrowmap.core.mrd.sample import Sample, join

_NEIGHBOURS = 36  # components for the normal cells beside the leukaemia
_FITTED = 30_000
_SKIRT = 3  # of log density past the floor, lest the neighbours' mixture fall away just there
_RECOVERIES = np.linspace(0.15, 0.99, 43)  # of the gates that are tried
_MARGIN = 5  # of log ratio, over the number of normals: how much further a new donor may reach
_FRINGE = 4  # of log ratio


@dataclass(frozen=True)
class Gate:
    leukaemic: Mixture
    floor: float
    """The least leukaemic log density that a counted event may have."""
    neighbours: Mixture
    threshold: float

    def ratio(self, events: Events) -> Floats:
        """Each event's log likelihood ratio, or −∞ if it is nothing like the leukaemia."""
        rows = np.flatnonzero(self.leukaemic.height(events) > self.floor)
        near = events[rows]
        ratio = np.full(len(events), -np.inf, np.float32)
        ratio[rows] = self.leukaemic.log_density(near) - self.neighbours.log_density(near)
        return ratio

    def count(self, events: Events) -> tuple[Integers, int]:
        """The rows in the gate, and how many events lie in the fringe just outside it."""
        ratio = self.ratio(events)
        rows = np.flatnonzero(ratio > self.threshold)
        return rows, int((ratio > self.threshold - _FRINGE).sum()) - len(rows)


@dataclass(frozen=True)
class Blanks:
    """A gate tried on each normal, left out in turn."""

    caught: list[Sample]
    background: Background
    leak: float
    """Normal events in the gate for each one in its fringe."""


def fit_gate(
    leukaemic: Mixture, cells: Events, wander: Floats, normals: Normals, rng: np.random.Generator
) -> tuple[Gate, Blanks]:
    """The gate with the lowest limit of detection, for ``cells`` that may move by ``wander``.

    A mixture of all normal cells misses the tails of the few precursors that make the background,
    so the ratio is taken to one fitted on the normal events near the leukaemia.
    """
    leukaemic = widen(leukaemic, wander)
    moved = cells + (rng.standard_normal(cells.shape) * wander).astype(np.float32)
    floor = float(np.quantile(leukaemic.height(moved), 0.01))
    near = [donor[leukaemic.height(donor.events) > floor - _SKIRT] for donor in normals.donors]
    neighbours, left_out = _fit_neighbours(near, normals, rng)
    gate = Gate(leukaemic, floor, neighbours, -np.inf)
    ratios = [
        replace(gate, neighbours=others).ratio(part.events)
        for part, others in zip(near, left_out, strict=True)
    ]

    def counts(threshold: float) -> Floats:
        return np.array([p.weights @ (r > threshold) for p, r in zip(near, ratios, strict=True)])

    def background(threshold: float) -> Background:
        upper = normals.background(counts(threshold - _MARGIN / len(near))).upper
        return replace(normals.background(counts(threshold)), upper=upper)

    size = normals.typical_size
    thresholds = np.quantile(gate.ratio(moved), 1 - _RECOVERIES, method="higher")
    # With a little of the limit of blank added, the cleaner of two gates at 20 events wins.
    costs = [
        b.limit_of_detection(size) + b.limit_of_blank(size) / 5 for b in map(background, thresholds)
    ]
    threshold = float(thresholds[np.argmin(costs / _RECOVERIES)])
    inside, around = counts(threshold).sum(), counts(threshold - _FRINGE).sum()
    blanks = Blanks(
        caught=[part[ratio > threshold] for part, ratio in zip(near, ratios, strict=True)],
        background=background(threshold),
        leak=float((inside + 3) / (around - inside + 20)),  # a typical tail, where events are few
    )
    return replace(gate, threshold=threshold), blanks


def _fit_neighbours(
    near: list[Sample], normals: Normals, rng: np.random.Generator
) -> tuple[Mixture, list[Mixture]]:
    """A mixture of the ``near`` events of every normal, and the same with each left out."""
    if sum(len(part.events) >= 40 for part in near) < min(2, len(near)):
        return normals.mixture, [normals.mixture] * len(near)
    size, spread, everyone = normals.typical_size, normals.spread, join(near)
    draw = everyone[rng.permutation(len(everyone.events))[:_FITTED]]
    k = int(np.clip(len(draw.events) // 300, 1, _NEIGHBOURS))
    # Flattened weights spend the components on the tails, where the gate is.
    mixture = seed_mixture(draw.events, k, spread, rng)
    mixture = refine(mixture, draw.events, draw.weights**0.4, spread, rounds=16)
    origin = mixture.centre
    sums = np.array([moments(mixture, p.events, p.weights * size / p.size, origin) for p in near])
    return leave_each_out(sums, origin, spread, size)
