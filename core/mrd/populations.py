"""Finding the populations of a sample that normal marrow does not have.

Candidates are Gaussian components of the sample. One is abnormal if its core is far fuller than in
any normal. The same test finds the clones of a diagnosis and what differs from normal in a
follow-up.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtri

from marrowmap.core.arrays import Events, Floats, Integers, Mask
from marrowmap.core.mrd.mixture import Mixture
from marrowmap.core.mrd.normals import Normals

FEWEST = 10
"""Events that can make a population."""
_ENRICHMENT = 5
_APART = 4.0


def widen(mixture: Mixture, wander: Floats) -> Mixture:
    """Where the mixture's cells may lie in another sample."""
    return replace(mixture, covariances=mixture.covariances + np.diag(wander**2))


def reach(markers: int, share: float) -> float:
    """The squared Mahalanobis distance within which ``share`` of a Gaussian lies."""
    return float(chdtri(markers, 1 - share))


def are_abnormal(
    components: Mixture, events: Events, weights: Floats, density: Floats, normals: Normals
) -> Mask:
    """Test each component of a sample, whose ``events`` have this log ``density`` in normals."""
    each = (components[[k]] for k in range(len(components)))
    return np.array([_is_abnormal(one, events, weights, density, normals) for one in each], bool)


def _is_abnormal(
    component: Mixture, events: Events, weights: Floats, density: Floats, normals: Normals
) -> bool:
    limit = reach(events.shape[1], 0.8)
    core = component.distance(events) < limit
    if weights[core].sum() < FEWEST:
        return False
    excess = np.median(component.log_density(events[core]) - density[core])
    if excess < np.log(_ENRICHMENT):
        return False
    highest = np.quantile(density[core], 0.8)
    found = weights[core & (density <= highest)].sum() / weights.sum()
    counts = []
    for donor in normals.donors:
        rows = np.flatnonzero(donor.density <= highest)
        counts.append(donor.weights[rows][component.distance(donor.events[rows]) < limit].sum())
    return bool(found > _ENRICHMENT * normals.background(counts).upper)


def group(components: Mixture) -> Integers:
    """Join components that run into one another, and number the groups by size."""
    gaps = components.means[:, None] - components.means
    shared = (components.covariances[:, None] + components.covariances) / 2
    distances = np.sqrt((gaps * np.linalg.solve(shared, gaps[..., None])[..., 0]).sum(axis=-1))
    labels = connected_components(distances < _APART, directed=False)[1]
    return np.argsort(np.argsort(-np.bincount(labels, components.weights)))[labels]
