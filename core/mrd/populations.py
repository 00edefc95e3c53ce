"""Telling which components of a sample's mixture normal marrow lacks.

The one measure is enrichment: how many times fuller a component's core is in the sample than in
the normals that fill it most. It serves the diagnosis and the different-from-normal search alike.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri

from marrowmap.core.arrays import Floats, Integers
from marrowmap.core.mrd.mixture import Mixture
from marrowmap.core.mrd.normals import Normals
from marrowmap.core.mrd.sample import Sample

APART = 4.0
"""The Mahalanobis distance from which two components are separate populations."""
STRAYS = 3
"""Events that a normal is taken to have anywhere, so that enrichment is finite."""
ABOVE_NORMAL = 2.0
"""The excess of log density over normal marrow's at which a cell stands out."""
_CORE = 0.9  # of a component's cells
_LOOSENESS = 1.5  # in units of the pool's wander


def enrichment(components: Mixture, sample: Sample, normals: Normals) -> Floats:
    """Two rows, for a tight core and a loose one, with a column a component.

    The tight core keeps only the cells that stand out from normal, so it sees a small population
    beside a large one. The loose core allows for wander, so a normal population that has merely
    moved does not pass for a new one.
    """
    k, d = components.means.shape
    both = components + widen(components, _LOOSENESS * normals.wander)
    edges = (both.peaks[:, None] - reach(d, _CORE) / 2).astype(np.float32)

    def cores(cells: Sample) -> Iterator[Integers]:
        terms = both.terms(cells.events)
        inside = terms > edges
        inside[:k] &= terms[:k] > cells.density + ABOVE_NORMAL
        return map(np.flatnonzero, inside)

    found = np.array([sample.weights[rows].sum() for rows in cores(sample)]) / sample.size
    usual = np.array([normals.shares(rows) for rows in cores(normals.digest)])
    fullest = np.sort(usual)[:, -math.ceil(len(normals.donors) / 7) :].mean(axis=1)
    strays = STRAYS / min(sample.size, normals.typical_size)
    return (found / (fullest + strays)).reshape(2, k)


def widen(mixture: Mixture, wander: Floats) -> Mixture:
    """Where the mixture's cells may lie in another sample."""
    return replace(mixture, covariances=mixture.covariances + np.diag(wander**2))


def reach(markers: int, share: float) -> float:
    """The squared Mahalanobis distance within which ``share`` of a Gaussian lies."""
    return float(chdtri(markers, 1 - share))


def distances(first: Mixture, second: Mixture) -> Floats:
    """The Mahalanobis distance of each pair of components, under their mean covariance."""
    gaps = first.means[:, None] - second.means
    shared = (first.covariances[:, None] + second.covariances) / 2
    return np.sqrt((gaps * np.linalg.solve(shared, gaps[..., None])[..., 0]).sum(axis=-1))


def group(components: Mixture) -> Integers:
    """Join components that run into one another, and number the groups by size."""
    labels = connected_components(distances(components, components) < APART, directed=False)[1]
    return by_size(labels, components.weights)


def by_size(labels: Integers, weights: Floats) -> Integers:
    """The same groups, numbered from 0 for the heaviest."""
    return np.argsort(np.argsort(-np.bincount(labels, weights)))[labels]
