"""How well a map separates labelled samples (Gachon et al., section 2.6)."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import silhouette_score

from marrowmap.core.arrays import Floats


def silhouette_raw(vectors: Floats, labels: Sequence[str]) -> float:
    """The mean silhouette of ``vectors`` (samples, features), as they are."""
    return float(silhouette_score(vectors, labels))


def silhouette_pca(coordinates: Floats, labels: Sequence[str]) -> float:
    """The paper's kind: on the first three components, each scaled to unit norm."""
    norms = np.linalg.norm(coordinates[:, :3], axis=0)
    return silhouette_raw(coordinates[:, :3] / np.where(norms > 0, norms, 1), labels)
