"""Finding each event's nearest node: the Voronoi cells of Gachon et al., equation 7."""

from dataclasses import dataclass

import numpy as np
from numba import njit, types

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.atlas.scaling import Scaling
from marrowmap.core.parallel import map_rows

_BLOCK = 256


@dataclass(frozen=True)
class Assignment:
    nodes: Integers
    """Shape (events,): each event's nearest node."""
    errors: Floats
    """Shape (events,): its squared distance from that node."""


def assign(events: Events, centres: Floats, *, scaling: Scaling | None = None) -> Assignment:
    """Assign every one of ``events`` (n, d), after ``scaling``, to one of ``centres`` (K, d).

    >>> assign(np.float32([[0, 1], [9, 9]]), np.array([[8.0, 9.0], [0.0, 0.0]])).nodes
    array([1, 0], dtype=int32)
    """
    count, markers = events.shape
    if centres.shape[1] != markers:
        raise ValueError(f"The events have {markers} markers and the nodes {centres.shape[1]}.")
    scaling = scaling or Scaling.identity(markers)
    # |x − c|² = |x|² − 2 x·c + |c|² cancels badly in float32 far from the origin, so move it.
    middle = np.median(centres, axis=0)
    offset = scaling.invert(middle).astype(np.float32)
    gain = (1 / scaling.spread).astype(np.float32)
    # The kernel takes two nodes and four markers at a time. Padded nodes are never the nearest.
    slopes = np.zeros((-(-len(centres) // 2) * 2, -(-markers // 4) * 4), np.float32)
    slopes[: len(centres), :markers] = -2 * (centres - middle)
    norms = np.full(len(slopes), 1e37, np.float32)
    norms[: len(centres)] = np.square(centres - middle).sum(axis=1)
    events = np.asarray(events, np.float32)
    nodes, errors = np.empty(count, np.int32), np.empty(count, np.float32)
    map_rows(lambda s: _nearest(events[s], offset, gain, slopes, norms, nodes[s], errors[s]), count)
    return Assignment(nodes, errors)


_ANY_EVENTS = types.Array(types.float32, 2, "A", readonly=True)
_ROW, _TABLE = types.float32[::1], types.float32[:, ::1]


@njit(
    types.void(_ANY_EVENTS, _ROW, _ROW, _TABLE, _ROW, types.int32[::1], _ROW),
    cache=True,
    nogil=True,
    fastmath={"contract"},
)
def _nearest(
    events: Events,
    offset: Floats,
    gain: Floats,
    slopes: Floats,
    norms: Floats,
    nodes: Integers,
    errors: Floats,
) -> None:
    # A block of events is transposed into the L1 cache, so every inner loop runs over events,
    # has a fixed length and compiles to vector instructions.
    x = np.zeros((slopes.shape[1], _BLOCK), np.float32)
    first, second = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    least, nearest = np.empty(_BLOCK, np.float32), np.zeros(_BLOCK, np.int32)
    for start in range(0, len(events), _BLOCK):
        size = min(_BLOCK, len(events) - start)
        for j in range(events.shape[1]):
            shift, factor = offset[j], gain[j]
            column = events[start : start + size, j]
            for i in range(size):
                x[j, i] = (column[i] - shift) * factor
        least[:] = np.inf
        for k in range(0, len(slopes), 2):
            first[:] = norms[k]
            second[:] = norms[k + 1]
            for j in range(0, slopes.shape[1], 4):
                a0, a1, a2, a3 = slopes[k, j], slopes[k, j + 1], slopes[k, j + 2], slopes[k, j + 3]
                m = k + 1
                b0, b1, b2, b3 = slopes[m, j], slopes[m, j + 1], slopes[m, j + 2], slopes[m, j + 3]
                for i in range(_BLOCK):
                    x0, x1, x2, x3 = x[j, i], x[j + 1, i], x[j + 2, i], x[j + 3, i]
                    first[i] = first[i] + a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                    second[i] = second[i] + b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
            this, other = np.int32(k), np.int32(k + 1)
            for i in range(_BLOCK):
                low, node = least[i], nearest[i]
                node = this if first[i] < low else node
                low = first[i] if first[i] < low else low
                nearest[i] = other if second[i] < low else node
                least[i] = second[i] if second[i] < low else low
        for j in range(events.shape[1]):
            for i in range(_BLOCK):
                least[i] += x[j, i] * x[j, i]
        for i in range(size):
            nodes[start + i] = nearest[i]
            errors[start + i] = max(least[i], np.float32(0))
