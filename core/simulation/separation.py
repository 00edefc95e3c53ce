"""How far a clone lies from normal marrow: the measure behind "distinct" and "overlapping"."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.simulation import tissue
from marrowmap.core.simulation.instrument import INSTRUMENTS
from marrowmap.core.simulation.mixture import Mixture
from marrowmap.core.simulation.populations import NAMES, STAINS

_COFACTOR = 150
_CELLS = 1_500


class Moments(NamedTuple):
    """Mean and covariance of arcsinh(compensated / 150), for one population or a stack of them."""

    mean: Floats
    covariance: Floats

    @classmethod
    def of(cls, compensated: Events) -> "Moments":
        shown = np.arcsinh(compensated / _COFACTOR)
        return cls(shown.mean(axis=0), np.cov(shown, rowvar=False))


def separation(first: Moments, second: Moments) -> Floats:
    """The Mahalanobis distance between two populations, under the mean of their covariances.

    Two equally wide Gaussians at distance d share 2Φ(−d/2) of their mass.
    """
    gap = (first.mean - second.mean)[..., None]
    pooled = (first.covariance + second.covariance) / 2
    return np.sqrt((gap * np.linalg.solve(pooled, gap)).sum(axis=(-2, -1)))


def measure(mixture: Mixture) -> Moments:
    """A mixture as the first instrument shows it, after exact compensation."""
    rng, instrument = np.random.default_rng(0), INSTRUMENTS[0]
    cells = mixture.light(mixture.choose(_CELLS, rng), rng)
    cells[:, STAINS] = instrument.detect(cells[:, STAINS], rng) @ np.linalg.inv(
        instrument.spillover
    )
    return Moments.of(cells)


def nearest_normal(clone: Moments) -> tuple[str, float]:
    """The population of typical marrow that is least separated from a clone, and by how much."""
    distances = separation(clone, _typical_marrow())
    return NAMES[distances.argmin()], float(distances.min())


@cache
def _typical_marrow() -> Moments:
    marrow = tissue.marrow(tissue.TYPICAL)
    populations = [
        measure(replace(marrow, weights=marrow.weights * (marrow.labels == label)))
        for label in range(len(NAMES))
    ]
    return Moments(*map(np.stack, zip(*populations, strict=True)))
