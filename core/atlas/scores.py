"""How well a map separates labelled samples (Gachon et al., section 2.6), and how steady it is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import silhouette_samples, silhouette_score

from marrowmap.core.arrays import Floats
from marrowmap.core.atlas.points import Point
from marrowmap.core.cytometry.classes import SampleClass


def silhouette_raw(vectors: Floats, labels: Sequence[str]) -> float:
    """The mean silhouette of ``vectors`` (samples, features), as they are."""
    return float(silhouette_score(vectors, labels))


def silhouette_pca(coordinates: Floats, labels: Sequence[str]) -> float:
    """The paper's kind: on the first three components, each scaled to unit norm."""
    return silhouette_raw(_unit_components(coordinates), labels)


def _unit_components(coordinates: Floats) -> Floats:
    norms = np.linalg.norm(coordinates[:, :3], axis=0)
    # A component that is only rounding error must not be blown up to match the others.
    return coordinates[:, :3] / np.where(norms > 1e-9 * norms.max(), norms, np.inf)


def group_of(point: Point, attribute: str) -> str | None:
    """As in Table 2, a follow-up of unknown status is in no class."""
    value = point.attributes.get(attribute)
    return None if value == SampleClass.UNKNOWN else value


def can_score(groups: Sequence[str | None]) -> bool:
    """A silhouette needs two groups, and two samples in one of them."""
    known = [group for group in groups if group is not None]
    return 2 <= len(set(known)) < len(known)


@dataclass(frozen=True)
class Silhouettes:
    raw: float
    pca: float
    by_group: dict[str, float]
    """After PCA. A group of one sample scores 0."""


def silhouettes(
    distances: Floats, coordinates: Floats, groups: Sequence[str | None]
) -> Silhouettes:
    """Score the samples that have a group. ``distances`` are the embedding's ``pdist``."""
    rows = [row for row, group in enumerate(groups) if group is not None]
    names, labels = np.unique([groups[row] or "" for row in rows], return_inverse=True)
    raw = silhouette_score(squareform(distances)[np.ix_(rows, rows)], labels, metric="precomputed")
    each = silhouette_samples(_unit_components(coordinates)[rows], labels)
    means = np.bincount(labels, each) / np.bincount(labels)
    by_group = dict(zip(names.tolist(), means.tolist(), strict=True))
    return Silhouettes(float(raw), float(each.mean()), by_group)


def nearest_alike(
    coordinates: Floats, groups: Sequence[str | None], patients: Sequence[str | None]
) -> dict[str, tuple[int, int]]:
    """For each group, how many samples lie nearest to one of their own, and out of how many.

    This is on three components. A patient's own samples are passed over: they would flatter it.
    """
    rows = [row for row, group in enumerate(groups) if group is not None]
    labels = np.array([groups[row] for row in rows])
    owners = np.array([patients[row] or f"\0{row}" for row in rows])
    apart = np.where(owners[:, None] == owners, np.inf, squareform(pdist(coordinates[rows, :3])))
    tested = np.isfinite(apart).any(axis=1)
    alike, labels = (labels[apart.argmin(axis=1)] == labels)[tested], labels[tested]
    return {str(g): (int(alike[labels == g].sum()), int(sum(labels == g))) for g in set(labels)}


def elbow(explained: Sequence[float]) -> int:
    """How many components come before the scree's bend: its point furthest under its chord.

    >>> elbow([0.4, 0.3, 0.2, 0.03, 0.02, 0.02, 0.01])
    3
    """
    chord = np.linspace(explained[0], explained[-1], len(explained))
    return int(np.argmax(chord - explained)) or len(explained)


def agreement(first: Floats, second: Floats) -> float:
    """The correlation between two maps' distances on three components. Turning changes nothing."""
    return float(np.corrcoef(pdist(first[:, :3]), pdist(second[:, :3]))[0, 1])
