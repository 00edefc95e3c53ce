"""Scores for docs/comparing-methods.md: the methods on HIPC, and the baselines done unsoundly."""

from collections import defaultdict
from itertools import product

import numpy as np

from benchmarks.embeddings import HIPC
from marrowmap.api.cohort import open_cohort
from marrowmap.core.arrays import Events, Floats
from marrowmap.core.atlas.methods.embedding import Embedder, NodeFeatures
from marrowmap.core.atlas.methods.recipes import METHODS, Recipe
from marrowmap.core.atlas.projection import fit_projection
from marrowmap.core.atlas.scaling import Scaling
from marrowmap.core.atlas.scores import silhouette_pca, silhouette_raw

KS, SEEDS, PAPERS_BANDWIDTH = (16, 32, 64, 128, 256), range(5), 5


def with_epsilon(weights: Floats) -> Floats:
    logs = np.log(np.where(weights > 0, weights, np.finfo(float).eps))
    return logs - logs.mean(axis=1, keepdims=True)


def with_fresh_frequencies(events: Events, features: int, rng: np.random.Generator) -> Floats:
    """With its own normal frequencies, a cell's phases are normal with spread |x| / σ."""
    spreads = np.linalg.norm(Scaling.z_score(events).apply(events), axis=1) / PAPERS_BANDWIDTH
    phases = spreads[:, None] * rng.standard_normal((len(events), features // 2), np.float32)
    return np.concatenate([np.sin(phases).mean(axis=0), np.cos(phases).mean(axis=0)])


def main() -> None:
    found: dict[tuple[str, int], list[tuple[float, float]]] = defaultdict(list)
    with open_cohort(HIPC) as cohort:
        samples = [sample.events for sample in cohort.samples]
        patients = [sample.info.patient or "" for sample in cohort.samples]

        def note(name: str, k: int, vectors: Floats) -> None:
            coordinates = fit_projection(vectors).apply(vectors)
            scores = silhouette_raw(vectors, patients), silhouette_pca(coordinates, patients)
            found[name, k].append(scores)

        embedder = Embedder(samples)
        for method, k, seed in product(METHODS, KS, SEEDS):
            recipe = Recipe(method=method, k=k, seed=seed, scaling="per-sample")
            fitted, _ = embedder.fit(recipe)
            note(method, k, fitted.vectors)
            if method == "kmeans-logratio" and isinstance(fitted.features, NodeFeatures):
                note("log-ratio, epsilon", k, with_epsilon(fitted.features.quantization.weights))
            if k == 64:
                shared, _ = embedder.fit(recipe.but(scaling="cohort"))
                note(f"{method}, cohort scaling", k, shared.vectors)
            if (method, k) == ("kme", 64):
                wide, _ = Embedder(samples, bandwidth=PAPERS_BANDWIDTH).fit(recipe)
                note("kme, σ = 5", k, wide.vectors)
                rng, size = np.random.default_rng(seed), fitted.vectors.shape[1]
                fresh = [with_fresh_frequencies(sample(), size, rng) for sample in samples]
                note("kme, σ = 5, fresh frequencies", k, np.array(fresh))
    print(f"The patients' silhouette over {len(SEEDS)} seeds: median raw, and after PCA (range)")
    for (name, k), scores in sorted(found.items()):
        raw, pca = np.transpose(scores)
        medians = f"{np.median(raw):5.2f} {np.median(pca):5.2f}"
        print(f"{name:32} K = {k:3} {medians} ({pca.min():.2f} to {pca.max():.2f})")


if __name__ == "__main__":
    main()
