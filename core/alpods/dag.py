"""Algorithm 1 of Ultsch et al.: a directed acyclic graph of Bayes decisions.

A node is a box of events. Each marker offers the Bayes limits of its class densities there, and
those that lower the Simpson index of the classes most all branch from the node. Two routes to one
box meet in one node.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from marrowmap.core.alpods.grid import BINS, Bits, Box, Grid, Span, narrow
from marrowmap.core.alpods.smoothing import smoother
from marrowmap.core.arrays import Floats, Integers

BRANCHES = (6, 3, 2, 2)
"""The most markers that branch from a node, at each depth. Its length is the depth limit."""
SMALLEST_NODE = 0.01
"""A node with less of the events' weight than this is a leaf."""
SMALLEST_LEAF = 0.002
SMOOTHING = 2.0
LEAST_GAIN = 0.005
"""The share of a node's Simpson index that a significant condition removes, at least."""
NOISE = 12.0
"""The χ², for each degree of freedom, that the best of a marker's limits rarely has by chance."""


@dataclass(eq=False)
class Node:
    box: Box
    mass: Floats
    """The weight of each class. At the root each has 1 / classes."""
    frequencies: Floats
    """The share of each sample's events."""
    parent: "Node | None" = None
    """On the first route that reached it, which is a shortest one."""
    span: Span | None = None
    """The condition on the edge from ``parent``."""
    even_priors: bool = False
    """Whether that limit takes the classes as equally likely, and not as ``parent`` holds them."""
    routes: int = 1
    branches: list[int] = field(default_factory=list)
    """The markers that branch from here."""


class _Decision(NamedTuple):
    marker: int
    limits: list[int]
    even_priors: bool


def simpson_index(mass: Floats) -> float:
    """The probability that two events drawn from a population are of different classes."""
    return float(1 - np.square(mass / mass.sum()).sum())


def class_densities(histograms: Floats) -> Floats:
    """Smooth along the last axis, keeping each class's weight."""
    smooth = histograms.reshape(-1, BINS) @ smoother(BINS, SMOOTHING)
    return np.maximum(smooth, 0).reshape(histograms.shape)


def grow_dag(grid: Grid) -> list[Node]:
    """Every node, the root first, level by level."""
    histograms = grid.histograms(grid.everything)
    root = Node((), histograms[0].sum(axis=1), grid.frequencies(grid.everything))
    nodes = {frozenset(root.box): root}
    level = [(root, grid.everything, histograms)]
    for depth, branches in enumerate(BRANCHES, 1):
        below = []
        for node, bits, histograms in level:
            if node.mass.sum() < SMALLEST_NODE:
                continue
            for decision in _decisions(histograms, node.frequencies @ grid.sizes)[:branches]:
                node.branches.append(decision.marker)
                children = _children(grid, bits, histograms, decision, depth < len(BRANCHES))
                for span, mass, child_bits, child_histograms in children:
                    box = narrow(node.box, span)
                    if known := nodes.get(frozenset(box)):
                        known.routes += 1
                        continue
                    frequencies = grid.frequencies(child_bits)
                    child = Node(box, mass, frequencies, node, span, decision.even_priors)
                    nodes[frozenset(box)] = child
                    if child_histograms is not None:
                        below.append((child, child_bits, child_histograms))
        level = below
    return list(nodes.values())


def _decisions(histograms: Floats, events: float) -> list[_Decision]:
    """The significant markers, best first. There are none where only one class is left."""
    mass = histograms[0].sum(axis=1)
    simpson = simpson_index(mass)
    if simpson < 1e-6:
        return []
    least = simpson * mass.sum() * max(LEAST_GAIN, NOISE / events)
    gains, limits, even = _bayes_limits(histograms, class_densities(histograms), least)
    return [
        _Decision(marker, sorted(set(limits[marker].tolist())), bool(even[marker]))
        for marker in np.argsort(-gains, kind="stable").tolist()
        if gains[marker] > 0
    ]


def _children(
    grid: Grid, bits: Bits, histograms: Floats, decision: _Decision, recurse: bool
) -> Iterator[tuple[Span, Floats, Bits, Floats | None]]:
    spans = [Span(decision.marker, *ends) for ends in pairwise([0, *decision.limits, BINS])]
    masses = [histograms[marker, :, start:stop].sum(axis=1) for marker, start, stop in spans]
    order = sorted(range(len(spans)), key=lambda i: masses[i].sum())
    rest = histograms
    for i in order:
        child_bits, own = grid.bits((spans[i],), bits), None
        if recurse:
            # The largest child is what its siblings leave, which saves most of the counting.
            own = np.maximum(rest, 0) if i == order[-1] else grid.histograms(child_bits)
            rest = rest - own
        yield spans[i], masses[i], child_bits, own


@njit(cache=True, nogil=True)
def _bayes_limits(
    histograms: Floats, densities: Floats, least: float
) -> tuple[Floats, Integers, Integers]:
    """Each marker's best one or two Bayes limits, and how much they lower the Simpson index.

    A limit is a bin edge at which the most probable class changes. The priors are the node's own
    shares of the classes, or else even, which lets a node that one class dominates be refined.
    """
    markers, classes, _ = histograms.shape
    gains, even = np.zeros(markers), np.zeros(markers, np.int64)
    limits = np.zeros((markers, 2), np.int64)
    below, crossings = np.zeros((BINS + 1, classes)), np.zeros(BINS, np.int64)
    for marker in range(markers):
        for edge in range(BINS):
            for c in range(classes):
                below[edge + 1, c] = below[edge, c] + histograms[marker, c, edge]
        total = below[BINS].sum()
        for evenly in range(2):
            found, previous = 0, -1
            for edge in range(BINS):
                winner, highest = previous, 0.0
                for c in range(classes):
                    if below[BINS, c] > 1e-3 * total:
                        density = densities[marker, c, edge] / (below[BINS, c] if evenly else 1.0)
                        if density > highest:
                            winner, highest = c, density
                if previous >= 0 and winner != previous:
                    crossings[found] = edge
                    found += 1
                previous = winner
            first, gain = _best_limit(below, crossings[:found], np.int64(0), np.int64(BINS))
            if gain < least:
                continue
            lower = _best_limit(below, crossings[:found], np.int64(0), first)
            upper = _best_limit(below, crossings[:found], first, np.int64(BINS))
            second, extra = lower if lower[1] > upper[1] else upper
            if extra < max(least, gain / 4):
                second, extra = first, 0.0
            if gain + extra > gains[marker]:
                gains[marker], even[marker] = gain + extra, evenly
                limits[marker, 0], limits[marker, 1] = first, second
    return gains, limits, even


@njit(cache=True, nogil=True)
def _best_limit(below: Floats, edges: Integers, start: int, stop: int) -> tuple[int, float]:
    """The edge inside ``start`` to ``stop`` that most lowers weight × Simpson index."""
    best, most = 0, 0.0
    for edge in edges:
        left = right = left_squares = right_squares = squares = 0.0
        for c in range(below.shape[1]):
            a, b = below[edge, c] - below[start, c], below[stop, c] - below[edge, c]
            left, right = left + a, right + b
            left_squares, right_squares = left_squares + a * a, right_squares + b * b
            squares += (a + b) ** 2
        if min(left, right) >= SMALLEST_LEAF:
            gain = left_squares / left + right_squares / right - squares / (left + right)
            if gain > most:
                best, most = edge, gain
    return best, most
