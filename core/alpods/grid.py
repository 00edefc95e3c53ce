"""Events binned once, so that a population is a set of bits and a histogram is one pass.

Each sample starts on a new 64-bit word, so a word has one class and one weight.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from marrowmap.core.alpods.cases import Cases, glimpse
from marrowmap.core.arrays import Events, Floats, Integers

BINS = 128
Bits: TypeAlias = NDArray[np.uint64]


class Span(NamedTuple):
    """The bins ``start`` to ``stop - 1`` of one marker."""

    marker: int
    start: int
    stop: int


Box: TypeAlias = tuple[Span, ...]
"""At most one span for each marker, in the order in which they were drawn."""


def narrow(box: Box, span: Span) -> Box:
    """Add a condition. Two on one marker merge into an interval."""
    if all(old.marker != span.marker for old in box):
        return (*box, span)
    return tuple(
        Span(old.marker, max(old.start, span.start), min(old.stop, span.stop))
        if old.marker == span.marker
        else old
        for old in box
    )


def bin_edges(cases: Cases) -> Floats:
    """Even bins over all but the outermost events, shape (markers, BINS + 1)."""
    low, high = np.quantile(glimpse(cases.events), [5e-4, 1 - 5e-4], axis=0)
    width = np.where(high > low, high - low, 1).astype(float)
    # An irrational margin keeps edges off the levels of whole-number data, where rounding in
    # another program would move a whole level across a limit.
    edges = np.linspace(low - width * np.e / 200, high + width * np.pi / 200, BINS + 1, axis=1)
    return edges.astype(np.float32)


class Grid:
    """The binned events of some cases."""

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.edges = bin_edges(cases)
        self.sizes = np.array([len(sample) for sample in cases.events])
        words = -(-self.sizes // 64)
        self._starts = np.cumsum(words) - words
        self._labels = np.repeat(cases.labels, words)
        self._weights = np.repeat(cases.weights(), words)
        self._bins = np.zeros((len(cases.markers), 64 * words.sum()), np.uint8)
        present = np.zeros(64 * words.sum(), bool)
        for sample, start in zip(cases.events, 64 * self._starts, strict=True):
            _bin(_readable(sample), self.edges, self._bins, start)
            present[start : start + len(sample)] = True
        self.everything = pack(present)
        self._above: dict[tuple[int, int], Bits] = {}

    def bits(self, box: Box, within: Bits | None = None) -> Bits:
        bits = self.everything if within is None else within
        for marker, start, stop in box:
            if start > 0:
                bits = bits & self._at_or_above(marker, start)
            if stop < BINS:
                bits = bits & ~self._at_or_above(marker, stop)
        return bits

    def frequencies(self, bits: Bits) -> Floats:
        """The share of each sample's events."""
        return np.add.reduceat(np.bitwise_count(bits), self._starts, dtype=np.int32) / self.sizes

    def histograms(self, bits: Bits) -> Floats:
        """Weighted, with shape (markers, classes, BINS)."""
        counts = np.zeros((len(self._bins), len(self.cases.classes), BINS))
        _count(bits, self._bins, self._labels, self._weights, counts)
        return counts

    def _at_or_above(self, marker: int, edge: int) -> Bits:
        if (marker, edge) not in self._above:
            self._above[marker, edge] = pack(self._bins[marker] >= edge)
        return self._above[marker, edge]


def _readable(events: Events) -> Events:
    """One array type for the kernels, so that each is compiled once."""
    view = np.ascontiguousarray(events, dtype=np.float32).view()
    view.flags.writeable = False
    return view


def pack(mask: NDArray[np.bool_]) -> Bits:
    packed = np.packbits(mask, bitorder="little")
    return (np.pad(packed, (0, -len(packed) % 8)) if len(packed) % 8 else packed).view("<u8")


@njit(cache=True, nogil=True)
def _bin(events: Events, edges: Floats, bins: NDArray[np.uint8], start: int) -> None:
    for marker in range(events.shape[1]):
        low = np.float64(edges[marker, 0])
        scale = BINS / (edges[marker, BINS] - low)
        for row in range(events.shape[0]):
            place = (events[row, marker] - low) * scale
            bins[marker, start + row] = int(min(max(place, 0.0), BINS - 1.0))


@njit(cache=True, nogil=True)
def _count(
    bits: Bits, bins: NDArray[np.uint8], labels: Integers, weights: Floats, counts: Floats
) -> None:
    for word in range(len(bits)):
        remaining, label, weight = bits[word], np.uint64(labels[word]), weights[word]
        while remaining:
            row = np.uint64(64 * word) + trailing_zeros(remaining)
            remaining &= remaining - np.uint64(1)
            for marker in range(len(bins)):
                counts[marker, label, bins[marker, row]] += weight
