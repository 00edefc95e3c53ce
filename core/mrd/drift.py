"""How far a sample's normal populations lie from where the reference normals have them."""

from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.mrd.mixture import moments
from marrowmap.core.mrd.normals import Normals
from marrowmap.core.mrd.populations import reach

DRAWN = 3000
_ROUNDS = 6


@dataclass(frozen=True)
class Drift:
    marker: str
    shift: float
    """In standard deviations of a typical population; positive is brighter."""
    tolerance: float

    @property
    def excessive(self) -> bool:
        return abs(self.shift) > self.tolerance


def offsets(events: Events, normals: Normals) -> Floats:
    """The move of the normal mixture that best fits ``events``, in units of its spread.

    The proportions are free and cells unlike any normal one are ignored, so that neither
    regeneration nor leukaemia passes for drift.
    """
    n, d = events.shape
    mixture, origin = normals.mixture, normals.mixture.centre
    offset = np.zeros(d, np.float32)
    for _ in range(_ROUNDS):
        moved = events - offset
        alike = mixture.distance(moved) < reach(d, 0.999)
        if alike.sum() < n / 100:
            break
        sums = moments(mixture, moved, alike.astype(np.float32), origin)
        counts = sums[:, 0]
        gaps = sums[:, 1 : d + 1] - counts[:, None] * (mixture.means - origin)
        information = np.tensordot(counts, mixture.precisions, 1)
        offset += np.linalg.solve(information, np.einsum("kij,kj->i", mixture.precisions, gaps))
        mixture = replace(mixture, weights=normals.plausible(counts / counts.sum()))
    return offset / normals.spread


def tolerances(normal_offsets: Floats) -> Floats:
    """From the normals' own offsets: four times their scatter, and a whole spread at least."""
    n = len(normal_offsets)
    return np.maximum(1, 4 * np.sqrt((normal_offsets**2).sum(axis=0) / max(1, n - 1)))
