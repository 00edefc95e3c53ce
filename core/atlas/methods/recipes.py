"""The embeddings and reference measures that can be tried, and the sets of them to compare."""

from collections.abc import Iterable
from typing import Literal, Self, TypeAlias

from marrowmap.core.atlas.settings import AtlasSettings

Method: TypeAlias = Literal["kmeans-lot", "flowsom-lot", "kmeans-logratio", "kme"]
Reference: TypeAlias = Literal[
    "barycenter", "exact-barycenter", "uniform", "one-sample", "two-samples", "mean", "normals"
]

OWN: Method = "kmeans-lot"
"""The atlas's own method."""
METHODS: dict[Method, str] = {
    "kmeans-lot": "K-means + LOT",
    "flowsom-lot": "FlowSOM + LOT",
    "kmeans-logratio": "K-means + log-ratio",
    "kme": "Kernel mean embedding",
}
REFERENCES: dict[Reference, str] = {
    "barycenter": "Barycenter",
    "exact-barycenter": "Exact barycenter",
    "uniform": "Uniform",
    "one-sample": "One sample",
    "two-samples": "Two samples",
    "mean": "Mean measure",
    "normals": "Pooled normals",
}
SEEDS = 5
_MOST_ROUTES = 300_000


class Recipe(AtlasSettings, frozen=True):
    """One way to embed a cohort. Under KME, which has no nodes, there are K × markers features."""

    method: Method = OWN
    reference: Reference = "barycenter"
    """Only LOT has one."""

    def but(self, **changes: object) -> Self:
        return self.model_validate(self.model_dump() | changes)


def each_method(settings: AtlasSettings, **changes: object) -> list[Recipe]:
    recipe = Recipe(**settings.model_dump()).but(**changes)
    return [recipe.but(method=method) for method in METHODS]


def k_sweep(
    settings: AtlasSettings, ks: Iterable[int], references: Iterable[Reference], *, samples: int
) -> list[Recipe]:
    """Each method at each K, and the atlas's own with the ``references`` that are affordable."""
    recipes, references = [], list(references)
    for k in sorted({*ks, settings.k}):
        own, *others = each_method(settings, k=k)
        usable = [r for r in references if r != "exact-barycenter" or k <= most_exact(samples)]
        recipes += [own, *others, *(own.but(reference=reference) for reference in usable)]
    return list(dict.fromkeys(recipes))


def other_seeds(settings: AtlasSettings) -> list[Recipe]:
    seeds = ((settings.seed + step) % 2**32 for step in range(1, SEEDS))
    return [recipe for seed in seeds for recipe in each_method(settings, seed=seed)]


def most_exact(samples: int) -> int:
    """The largest K for the exact barycenter: a linear programme in samples × K² unknowns."""
    return int((_MOST_ROUTES / samples) ** 0.5)
