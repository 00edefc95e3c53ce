"""The atlas: a cohort's frozen map, on which new samples are placed (Gachon et al., 2.5.2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.atlas.barycenter import barycenter
from marrowmap.core.atlas.projection import Projection, fit_projection
from marrowmap.core.atlas.quantization import Quantization, Sample, quantize
from marrowmap.core.atlas.settings import AtlasSettings
from marrowmap.core.atlas.transport import lot_vectors, squared_distances
from marrowmap.core.atlas.tree import Tree, spanning_tree
from marrowmap.core.errors import InputError
from marrowmap.core.progress import Progress, silent

_UNLIKE = 1.25
"""A sample is unlike the atlas when it is this many times stranger than its strangest member."""


@dataclass(frozen=True)
class Placement:
    """A sample's place on an atlas."""

    coordinates: Floats
    """Shape (components,)."""
    counts: Integers
    """Shape (K,): its cells in each node."""
    distances: Floats
    """Shape (samples,): its LOT distance from each of the atlas's samples."""
    unlike: bool
    """It lies far from every sample, or its cells from every node: its place means little."""


@dataclass(frozen=True)
class Atlas:
    settings: AtlasSettings
    quantization: Quantization
    reference: Floats
    """Shape (K,): the barycenter's weights."""
    vectors: Floats
    """Shape (samples, K × markers): the LOT embedding."""
    projection: Projection
    tree: Tree

    @cached_property
    def coordinates(self) -> Floats:
        """Shape (samples, components). Unscaled, so distances approximate Wasserstein's."""
        return self.projection.apply(self.vectors)

    def place(self, events: Events) -> Placement:
        """Place a sample, prepared as the atlas's own were. Nothing is refitted."""
        quantizer = self.quantization.quantizer
        counts, error = quantizer.count(events)
        vector = lot_vectors(self.reference, counts[None] / counts.sum(), quantizer.centres)
        distances = cdist(vector, self.vectors)[0]
        unlike = bool(
            error > _UNLIKE**2 * self.quantization.errors.max()
            or distances.min() > _UNLIKE * self._widest_gap
        )
        return Placement(self.projection.apply(vector)[0], counts, distances, unlike)

    def neighbours(self, most: int) -> Integers:
        """For each of the atlas's samples, the rows of the nearest others, the nearest first."""
        search = NearestNeighbors(n_neighbors=min(most, len(self.vectors) - 1))
        return search.fit(self.vectors).kneighbors(return_distance=False)

    @cached_property
    def _widest_gap(self) -> float:
        """The furthest that any of the atlas's samples is from its nearest neighbour."""
        gaps = self.vectors - self.vectors[self.neighbours(1)[:, 0]]
        return float(np.linalg.norm(gaps, axis=1).max())


def build_atlas(
    samples: Sequence[Sample], settings: AtlasSettings, *, progress: Progress = silent
) -> Atlas:
    """Quantize, take the barycenter, transport it to each sample, and project."""
    if len(samples) < 2:
        raise InputError(f"A map needs at least two samples, and there are {len(samples)}.")
    quantization = quantize(
        samples, k=settings.k, scaling=settings.scaling, seed=settings.seed, progress=progress
    )
    weights, centres = quantization.weights, quantization.quantizer.centres
    progress("Finding the barycenter", 0)
    reference = barycenter(weights, squared_distances(centres))
    progress("Transporting the samples", 0)
    vectors = lot_vectors(reference, weights, centres)
    progress("Drawing the map", 0)
    tree = spanning_tree(centres, masses=weights)
    return Atlas(settings, quantization, reference, vectors, fit_projection(vectors), tree)
