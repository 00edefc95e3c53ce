"""What shows a population best: its marker pairs, and the Bayes decision behind each limit."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from marrowmap.core.alpods.abc_analysis import set_a
from marrowmap.core.alpods.cases import Cases
from marrowmap.core.alpods.conditions import select
from marrowmap.core.alpods.dag import class_densities
from marrowmap.core.alpods.grid import BINS, bin_edges
from marrowmap.core.alpods.model import Population, RuleSet
from marrowmap.core.alpods.smoothing import smoother
from marrowmap.core.arrays import Events, Floats, Integers, Mask

PAIR_BINS, PAIR_SMOOTHING = 200, 10.0
"""As the ALPODS group sets them."""


@dataclass(frozen=True)
class Pair:
    x: str
    y: str
    prob_diff: float
    """From 0, where the population lies just as the other cells do, to 2, where it lies apart."""


@dataclass(frozen=True)
class BayesCurves:
    """Figure 3 of the paper, for one edge of a population's path."""

    values: Floats
    """Bin centres, in plot units."""
    densities: Floats
    """Shape (classes, bins): each class's density times its prior, so they cross at a limit."""
    memberships: Floats
    """The posteriors, in the same shape. NaN where there are next to no events."""


def prob_diffs(events: Events, inside: Mask, markers: tuple[str, ...]) -> list[Pair]:
    """For every pair, the L1 distance between the smoothed densities in and out of a population."""
    low, high = np.quantile(events, [5e-4, 1 - 5e-4], axis=0)
    bins = np.array([_bins(events[:, m], low[m], high[m], PAIR_BINS) for m in range(len(markers))])
    weights = np.where(inside, 1 / max(1, inside.sum()), -1 / max(1, (~inside).sum()))
    smooth = smoother(PAIR_BINS, PAIR_SMOOTHING).astype(np.float32)
    pairs = []
    for x, y in combinations(range(len(markers)), 2):
        # Smoothing is linear, so the difference of the histograms can be smoothed at once.
        difference = np.bincount(bins[x] * PAIR_BINS + bins[y], weights, PAIR_BINS**2)
        smoothed = smooth @ difference.reshape(PAIR_BINS, -1).astype(np.float32) @ smooth
        pairs.append(Pair(markers[x], markers[y], float(np.abs(smoothed).sum())))
    return pairs


def vis_panel(events: Events, inside: Mask, markers: tuple[str, ...]) -> list[Pair]:
    """The pairs in set A of the computed ABC analysis of ProbDiff, best first."""
    pairs = prob_diffs(events, inside, markers)
    return [pairs[i] for i in set_a([pair.prob_diff for pair in pairs])]


def outline(rules: RuleSet, place: int, x: str, y: str) -> list[list[tuple[float, float]]]:
    """The population's limits on a plot of ``x`` and ``y``: one rectangle, or none.

    A side with no limit lies outside the plot.
    """
    conditions = {c.marker: c for c in rules.populations[place].conditions}
    if x not in conditions and y not in conditions:
        return []

    def ends(marker: str) -> tuple[float, float]:
        first, last = rules.axis(marker).transform.limits
        own = conditions.get(marker)
        low, high = (own.low, own.high) if own else (None, None)
        return 2 * first - last if low is None else low, 2 * last - first if high is None else high

    (left, right), (bottom, top) = ends(x), ends(y)
    return [[(left, bottom), (right, bottom), (right, top), (left, top)]]


def bayes_curves(drawn: Cases, population: Population) -> list[BayesCurves]:
    """One for each edge of the path, from the draw that the DAG was grown on."""
    events, labels, weights = drawn.pooled()
    edges, curves = bin_edges(drawn), []
    for edge in population.path:
        marker = drawn.markers.index(edge.condition.marker)
        bins = _bins(events[:, marker], edges[marker, 0], edges[marker, -1], BINS)
        counts = np.bincount(labels * BINS + bins, weights, len(drawn.classes) * BINS)
        densities = class_densities(counts.reshape(-1, BINS).astype(float))
        if edge.even_priors:
            mass = densities.sum(axis=1, keepdims=True)
            densities = densities / np.where(mass > 1e-3 * mass.sum(), mass, np.inf)
        total = densities.sum(axis=0)
        memberships = densities / np.where(total > 2e-3 * total.max(), total, np.nan)
        centres = (edges[marker, 1:] + edges[marker, :-1]) / 2
        curves.append(BayesCurves(centres, densities / densities.max(), memberships))
        inside = select([edge.condition], drawn.markers, events)
        events, labels, weights = events[inside], labels[inside], weights[inside]
    return curves


def _bins(values: Floats, low: float, high: float, count: int) -> Integers:
    return np.clip((values - low) * (count / ((high - low) or 1)), 0, count - 1).astype(int)
