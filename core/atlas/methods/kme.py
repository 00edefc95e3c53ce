"""Kernel mean embedding by random Fourier features (Gachon et al., section 2.7)."""

from dataclasses import dataclass

import numpy as np
from numba import njit, types
from scipy.spatial.distance import pdist

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.atlas.scaling import Scaling
from marrowmap.core.errors import InputError
from marrowmap.core.parallel import map_threads

_BANDWIDTH_CELLS = 2000
_PART, _BLOCK = 32_768, 256


@dataclass(frozen=True)
class FourierFeatures:
    """One draw of frequencies, which every cell of every sample shares."""

    frequencies: Floats
    """Shape (s / 2, markers), in the scaled space."""
    scaling: Scaling | None
    """None where each sample is z-scored on its own."""

    def mean(self, events: Events) -> Floats:
        """Equation 15 over every cell, of shape (s,): the sines, then the cosines.

        The inner product of two samples' means tends to their cells' mean kernel value.
        """
        scaling = self.scaling or Scaling.z_score(events)
        turns = np.ascontiguousarray(self.frequencies / scaling.spread / (2 * np.pi), np.float32)
        offset, events = scaling.offset.astype(np.float32), np.asarray(events, np.float32)
        # Parts of a fixed size, so that the rounding does not depend on the number of cores.
        parts = (events[start : start + _PART] for start in range(0, len(events), _PART))
        sums = sum(map_threads(lambda part: _sum_waves(part, offset, turns), parts))
        return np.ravel(sums) / (len(events) * np.sqrt(len(turns)))


def draw_frequencies(features: int, markers: int, *, bandwidth: float, seed: int = 0) -> Floats:
    """For the kernel exp(−|x − y|² / 2σ²). Each gives two features, so an odd number rounds up."""
    return np.random.default_rng(seed).normal(0, 1 / bandwidth, (-(-features // 2), markers))


def median_bandwidth(cells: Events, *, seed: int = 0) -> float:
    """The median distance between two different cells, which needs no labels to choose."""
    distances = pdist(cells[np.random.default_rng(seed).permutation(len(cells))[:_BANDWIDTH_CELLS]])
    if not distances.any():
        raise InputError("The cells are all the same, so there is nothing to map.")
    return float(np.median(distances[distances > 0]))


# Taylor's series of sin(πt) / t and cos(πt) in t², within 4e-6 for |t| ≤ ½.
_SINE = tuple(map(np.float32, [3.14159265, -5.16771278, 2.55016404, -0.59926453, 0.08214589]))
_COSINE = tuple(map(np.float32, [1, -4.9348022, 4.0587121, -1.3352628, 0.23533063, -0.02580689]))


@njit(
    types.float64[:, ::1](
        types.Array(types.float32, 2, "A", readonly=True), types.float32[::1], types.float32[:, ::1]
    ),
    cache=True,
    nogil=True,
    fastmath={"contract", "reassoc", "nsz"},
)
def _sum_waves(events: Events, offset: Floats, turns: Floats) -> Floats:
    # A block of events is transposed into the L1 cache, and its features are summed as they are
    # made. The library's sine is not vectorised here, so polynomials give half the angle.
    sums = np.zeros((2, len(turns)))
    x, phases = np.zeros((events.shape[1], _BLOCK), np.float32), np.empty(_BLOCK, np.float32)
    s0, s1, s2, s3, s4 = _SINE
    c0, c1, c2, c3, c4, c5 = _COSINE
    for start in range(0, len(events), _BLOCK):
        size = min(_BLOCK, len(events) - start)
        for j in range(len(x)):
            for i in range(size):
                x[j, i] = events[start + i, j] - offset[j]
        for f in range(len(turns)):
            phases[:] = 0
            for j in range(len(x)):
                rate = turns[f, j]
                for i in range(_BLOCK):
                    phases[i] += rate * x[j, i]
            products, squares = np.float32(0), np.float32(0)
            for i in range(size):
                t = phases[i] - np.rint(phases[i])
                u = t * t
                sine = t * (s0 + u * (s1 + u * (s2 + u * (s3 + u * s4))))
                cosine = c0 + u * (c1 + u * (c2 + u * (c3 + u * (c4 + u * c5))))
                products += sine * cosine
                squares += sine * sine
            sums[0, f] += 2 * products
            sums[1, f] += size - 2 * squares
    return sums
