"""The four embeddings of Gachon et al., Figure 2, fitted to a cohort and then frozen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from time import perf_counter

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.atlas.methods.kme import FourierFeatures, draw_frequencies, median_bandwidth
from marrowmap.core.atlas.methods.recipes import Recipe
from marrowmap.core.atlas.methods.references import reference_measures
from marrowmap.core.atlas.projection import Projection, fit_projection
from marrowmap.core.atlas.quantization import (
    Quantization,
    Sample,
    draw_mean_measure,
    fit_centres,
    quantize,
)
from marrowmap.core.atlas.som import fit_som
from marrowmap.core.atlas.transport import lot_vectors, squared_distances
from marrowmap.core.parallel import map_threads
from marrowmap.core.progress import Progress, silent


def centred_log_ratios(counts: Integers) -> Floats:
    """Aitchison's transform of ``counts`` (N, K). Half a cell is added, as nodes may be empty."""
    logs = np.log(counts + 0.5)
    return logs - logs.mean(axis=1, keepdims=True)


@dataclass(frozen=True)
class NodeFeatures:
    """Embeds a sample by its cells in each node."""

    quantization: Quantization
    references: Floats | None
    """Shape (references, K), for LOT from each of them, side by side. None for log-ratios."""

    def vectors(self, counts: Integers) -> Floats:
        if self.references is None:
            return centred_log_ratios(counts)
        weights = counts / counts.sum(axis=1, keepdims=True)
        centres = self.quantization.quantizer.centres
        parts = [lot_vectors(reference, weights, centres) for reference in self.references]
        return np.hstack(parts) / np.sqrt(len(parts))


@dataclass(frozen=True)
class Embedding:
    features: NodeFeatures | FourierFeatures
    vectors: Floats
    """Shape (samples, features)."""
    projection: Projection

    @cached_property
    def coordinates(self) -> Floats:
        return self.projection.apply(self.vectors)

    def embed(self, events: Events) -> tuple[Floats, Integers]:
        """A new sample's vector, and its cells in each node, of which KME has none."""
        if isinstance(self.features, FourierFeatures):
            return self.features.mean(events), np.zeros(0, int)
        counts, _ = self.features.quantization.quantizer.count(events)
        return self.features.vectors(counts[None])[0], counts


@dataclass
class Embedder:
    """Fits any number of recipes to one cohort. Those with the same nodes share the work."""

    samples: Sequence[Sample]
    normals: Sequence[int] = ()
    """Which of them are normal marrows."""
    bandwidth: float | None = None
    """KME's σ in the scaled space, if it is not to come from the data."""
    _known: dict[object, tuple[Quantization, float]] = field(default_factory=dict, init=False)

    def fit(self, recipe: Recipe, *, progress: Progress = silent) -> tuple[Embedding, float]:
        """The embedding, and the seconds that it would take from the prepared cells on its own."""
        features: NodeFeatures | FourierFeatures
        if recipe.method == "kme":
            start = perf_counter()
            features, vectors = self._kernel_means(recipe, progress)
        else:
            quantization, seconds = self._quantize(recipe, progress)
            progress("Embedding the samples", 0)
            start = perf_counter() - seconds
            features = NodeFeatures(quantization, self._references(recipe, quantization))
            vectors = features.vectors(quantization.counts)
        return Embedding(features, vectors, fit_projection(vectors)), perf_counter() - start

    def _quantize(self, recipe: Recipe, progress: Progress) -> tuple[Quantization, float]:
        fit = fit_som if recipe.method == "flowsom-lot" else fit_centres
        k, scaling, seed = recipe.k, recipe.scaling, recipe.seed
        if (key := (fit, k, scaling, seed)) not in self._known:
            start = perf_counter()
            made = quantize(
                self.samples, k=k, scaling=scaling, seed=seed, fit=fit, progress=progress
            )
            self._known[key] = made, perf_counter() - start
        return self._known[key]

    def _references(self, recipe: Recipe, quantization: Quantization) -> Floats | None:
        if recipe.method == "kmeans-logratio":
            return None
        costs = squared_distances(quantization.quantizer.centres)
        return reference_measures(
            recipe.reference, quantization.weights, costs, normals=self.normals, seed=recipe.seed
        )

    def _kernel_means(self, recipe: Recipe, progress: Progress) -> tuple[FourierFeatures, Floats]:
        seed = recipe.seed
        cells, scaling = draw_mean_measure(
            self.samples, scaling=recipe.scaling, seed=seed, progress=progress
        )
        markers, bandwidth = cells.shape[1], self.bandwidth or median_bandwidth(cells, seed=seed)
        frequencies = draw_frequencies(recipe.k * markers, markers, bandwidth=bandwidth, seed=seed)
        features = FourierFeatures(frequencies, scaling)
        means: list[Floats] = []
        for mean in map_threads(lambda sample: features.mean(sample()), self.samples):
            means.append(mean)
            progress("Embedding the samples", len(means) / len(self.samples))
        return features, np.array(means)
