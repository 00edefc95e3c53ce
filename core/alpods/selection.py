"""From the DAG's many nodes to a few relevant populations with short descriptions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from marrowmap.core.alpods.abc_analysis import set_a
from marrowmap.core.alpods.dag import Node
from marrowmap.core.alpods.experts import cohens_d, frequency_floor, logits
from marrowmap.core.alpods.grid import BINS, Bits, Box, Grid, Span
from marrowmap.core.arrays import Floats, Mask

FEWEST_POPULATIONS, MOST_POPULATIONS = 5, 9
"""Miller's 7 ± 2. Fewer remain only where fewer are relevant."""
LARGE_EFFECT = 0.8
LARGEST = 2 / 3
"""A box with more of the events than this is no population, but all that is left beside one."""
SAME_EVENTS = 0.5
"""The correlation of membership from which two populations are near-duplicates."""
COMPLEMENTS = -0.8
NESTED = 0.8
"""A population that lies this far inside another, or round it, is the same cells again."""
BARELY_CHANGED = 0.9
"""A limit is dropped if the population keeps this much of its purity and effect without it."""


@dataclass(frozen=True)
class Selected:
    node: Node
    box: Box
    """The node's box, less the limits that barely change it."""
    label: int
    """The class that has many of these events."""
    effect: float
    frequencies: Floats


class Overlaps:
    """A growing set of boxes, none of which holds much the same events as another."""

    def __init__(self, grid: Grid, boxes: Sequence[Box] = (), *, nested: float = np.inf) -> None:
        self._grid, self._nested = grid, nested
        # Overlaps need no more precision than some 65,000 events give.
        self._thin = slice(None, None, max(1, len(grid.everything) // 1024))
        self._total = int(np.bitwise_count(self._bits(())).sum())
        self._known = np.array([self._bits(box) for box in ((), *boxes)])[1:]

    def is_new(self, box: Box) -> bool:
        likeness, nesting = overlap(self._bits(box), self._known, self._total)
        distinct = (likeness > COMPLEMENTS) & (likeness < SAME_EVENTS) & (nesting < self._nested)
        return bool(distinct.all())

    def admit(self, box: Box, *, most: float = np.inf) -> bool:
        """Add the box if it is new and there is room, and say whether it was."""
        if admitted := len(self._known) < most and self.is_new(box):
            self._known = np.vstack([self._known, self._bits(box)])
        return admitted

    def _bits(self, box: Box) -> Bits:
        return self._grid.bits(box)[self._thin]


def overlap(bits: Bits, others: Bits, total: int) -> tuple[Floats, Floats]:
    """One population against each of some others.

    Gives the correlation of membership, and the share of the smaller that lies in the larger.
    """
    own = np.bitwise_count(bits).sum() / total
    theirs = np.bitwise_count(others).sum(axis=1) / total
    both = np.bitwise_count(others & bits).sum(axis=1) / total
    spread = np.sqrt(own * (1 - own) * theirs * (1 - theirs) + 1e-18)
    return (both - own * theirs) / spread, both / np.maximum(np.minimum(own, theirs), 1e-9)


def select_populations(grid: Grid, nodes: list[Node]) -> list[Selected]:
    """At most nine populations, by falling Cohen's d of their frequency in each sample.

    Each class has an equal share of the places, so that the easiest one cannot take them all.
    """
    labels, classes = grid.cases.labels, len(grid.cases.classes)
    nodes = [node for node in nodes if node.mass.sum() <= LARGEST]
    if not nodes:
        return []
    scores = logits(np.array([node.frequencies for node in nodes]), frequency_floor(grid.sizes))
    effects = np.array([cohens_d(scores, labels == c) for c in range(classes)])
    most, fewest = MOST_POPULATIONS // classes, -(-FEWEST_POPULATIONS // classes)
    selected: list[Selected] = []
    for label in np.argsort(-effects.max(axis=1), kind="stable").tolist():
        own = (effects.argmax(axis=0) == label) & (effects[label] >= _least_effect(labels == label))
        relevant = np.flatnonzero(own)[set_a(effects[label, own])]
        distinct = _distinct(grid, [nodes[i] for i in relevant], label, selected)
        while len(distinct) > most:
            keep = len(set_a([population.effect for population in distinct]))
            distinct = distinct[: max(keep, min(fewest, most))]
        selected += distinct
    return sorted(selected, key=lambda population: -population.effect)


def _least_effect(chosen: Mask) -> float:
    """Large, and more than these many samples would show by chance one time in twenty."""
    error = np.sqrt(1 / chosen.sum() + 1 / (~chosen).sum())
    return max(LARGE_EFFECT, float(stdtrit(len(chosen) - 2, 0.975) * error))


def _distinct(grid: Grid, ranked: list[Node], label: int, taken: list[Selected]) -> list[Selected]:
    """The simplified populations that repeat no better one, best first."""
    overlaps = Overlaps(grid, [population.box for population in taken], nested=NESTED)
    # Simplifying is the dear part, so a node that already repeats another is passed over first.
    simple = (_simplify(grid, node, label) for node in ranked if overlaps.is_new(node.box))
    distinct = [population for population in simple if overlaps.admit(population.box)]
    return sorted(distinct, key=lambda population: -population.effect)


def _simplify(grid: Grid, node: Node, label: int) -> Selected:
    """Drop limits, the idlest first, while the population stays much the same."""
    floor, chosen = frequency_floor(grid.sizes), grid.cases.labels == label

    def measure(box: Box) -> Selected:
        frequencies = grid.frequencies(grid.bits(box))
        effect = float(cohens_d(logits(frequencies, floor), chosen))
        return Selected(node, box, label, effect, frequencies)

    whole = current = measure(node.box)
    while True:
        alike = [
            wider
            for wider in map(measure, _with_one_limit_less(current.box))
            if whole.frequencies.sum() >= BARELY_CHANGED * wider.frequencies.sum()
            and wider.effect >= BARELY_CHANGED * whole.effect
        ]
        if not alike:
            return current
        current = max(alike, key=lambda wider: wider.effect)


def _with_one_limit_less(box: Box) -> list[Box]:
    return [
        tuple(s for s in (*box[:i], wider, *box[i + 1 :]) if (s.start, s.stop) != (0, BINS))
        for i, span in enumerate(box)
        for wider in (Span(span.marker, 0, span.stop), Span(span.marker, span.start, BINS))
        if wider != span
    ]
