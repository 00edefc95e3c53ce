"""Principal components of embedded samples, with a settled orientation."""

from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA

from marrowmap.core.arrays import Floats
from marrowmap.core.errors import InputError

_FEWEST, _MOST = 3, 10


@dataclass(frozen=True)
class Projection:
    mean: Floats
    """Shape (features,)."""
    axes: Floats
    """Shape (components, features). Axes that a very small cohort cannot span are zero."""
    explained: Floats
    """Shape (components,): each one's share of the total variance."""

    def apply(self, vectors: Floats) -> Floats:
        return (vectors - self.mean) @ self.axes.T


def fit_projection(vectors: Floats) -> Projection:
    """PCA of ``vectors`` (samples, features), keeping three to ten components.

    Each axis points towards its longer tail, which, unlike the sign of a loading, stays put when
    the seed or K changes.
    """
    if not np.ptp(vectors, axis=0).any():
        raise InputError("The samples are all the same, so there is nothing to map.")
    spanned = min(_MOST, len(vectors) - 1, vectors.shape[1])
    solver = "full" if min(vectors.shape) < 200 else "arpack"
    pca = PCA(spanned, svd_solver=solver, random_state=0)
    cubes = pca.fit_transform(vectors) ** 3
    signs = np.where(cubes.sum(axis=0) < -1e-9 * np.abs(cubes).sum(axis=0), -1, 1)
    missing = (0, max(0, _FEWEST - spanned))
    axes = np.pad(signs[:, None] * pca.components_, [missing, (0, 0)])
    return Projection(pca.mean_, axes, np.pad(pca.explained_variance_ratio_, missing))
