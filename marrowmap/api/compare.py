"""Comparing the four embeddings on the cohort that a sheet lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from os import PathLike
from pathlib import Path

from scipy.spatial.distance import pdist

from marrowmap.api.cohort import open_cohort
from marrowmap.core import wording
from marrowmap.core.atlas.methods.embedding import Embedder
from marrowmap.core.atlas.methods.recipes import METHODS, Method, Recipe, Reference
from marrowmap.core.atlas.methods.references import check_affordable
from marrowmap.core.atlas.points import describe
from marrowmap.core.atlas.scaling import ScalingMode
from marrowmap.core.atlas.scores import can_score, elbow, group_of, silhouettes
from marrowmap.core.cytometry.classes import Cutoffs
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.cytometry.sheet_cells import Meaning
from marrowmap.core.cytometry.sheets import Sheet, read_sheet
from marrowmap.core.errors import InputError
from marrowmap.core.progress import Progress, silent


@dataclass(frozen=True)
class MethodScore:
    method: Method
    k: int
    silhouette_raw: float
    silhouette_pca: float
    seconds: float
    """From the prepared cells to the components, as if no other method had been run."""
    seed: int
    reference: Reference | None
    elbow: int
    """The number of components before the bend of the scree."""


@dataclass(frozen=True)
class Comparison:
    scores: Sequence[MethodScore]
    warnings: Sequence[str]


def compare(
    sheet: str | PathLike[str],
    label: str,
    *,
    ks: Iterable[int] = (64,),
    seeds: Iterable[int] = (0,),
    reference: Reference = "barycenter",
    bandwidth: float | None = None,
    scaling: ScalingMode = "cohort",
    transform: str = "auto",
    day_first: bool | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Score each method by how well it separates the groups of the sheet's column ``label``.

    ``class`` and ``flow-class`` stand for diagnosis, normal, positive and negative. A sample with
    no group is mapped but not scored.
    """
    listed = read_sheet(Path(sheet), day_first=day_first)
    groups = _groups(listed, label)
    recipes = [
        Recipe(k=k, seed=seed, scaling=scaling, method=method, reference=reference)
        for k, seed, method in product(dict.fromkeys(ks), dict.fromkeys(seeds), METHODS)
    ]
    if reference == "exact-barycenter":
        check_affordable(len(groups), max(recipe.k for recipe in recipes))
    if bandwidth is not None and not 0 < bandwidth < float("inf"):
        raise InputError("The bandwidth must be a number above 0.")
    normals = [row for row, info in enumerate(listed.samples) if info.kind is Kind.NORMAL]

    def score(embedder: Embedder, recipe: Recipe) -> MethodScore:
        progress(f"{METHODS[recipe.method]}, K = {recipe.k}", 0)
        embedding, seconds = embedder.fit(recipe)
        found = silhouettes(pdist(embedding.vectors), embedding.coordinates, groups)
        used = reference if recipe.method.endswith("-lot") else None
        bend = elbow(embedding.projection.explained.tolist())
        return MethodScore(
            recipe.method, recipe.k, found.raw, found.pca, seconds, recipe.seed, used, bend
        )

    with open_cohort(
        Path(sheet), transform=transform, day_first=day_first, progress=progress
    ) as cohort:
        embedder = Embedder([sample.events for sample in cohort.samples], normals, bandwidth)
        scores = [score(embedder, recipe) for recipe in recipes]
    warnings = cohort.warnings
    if blank := groups.count(None):
        warnings.append(f"Not scored, for want of a {label}: {wording.count(blank, 'sample')}.")
    return Comparison(scores, warnings)


def _groups(sheet: Sheet, label: str) -> list[str | None]:
    points = [describe(info.file, info.file, info, (), Cutoffs()) for info in sheet.samples]
    wanted = label.strip().casefold()
    column = next((c for c in sheet.columns if c.header.casefold() == wanted), None)
    meaning = column.meaning if column else None
    read_as = {
        Meaning.PATIENT: "patient",
        Meaning.KIND: "kind",
        Meaning.MRD_MOLECULAR: "class",
        Meaning.MRD_FLOW: "flow-class",
    }
    if meaning in read_as or (column is None and wanted in read_as.values()):
        groups = [group_of(point, read_as[meaning] if meaning else wanted) for point in points]
    elif column:
        groups = [row[sheet.columns.index(column)] or None for row in sheet.cells]
    else:
        names = wording.listing([column.header for column in sheet.columns], 20)
        raise InputError(f"{sheet.name} has no column “{label}”. Choose one of: {names}.")
    if not can_score(groups):
        raise InputError(
            f"“{label}” in {sheet.name} cannot be scored: that takes two groups or more, one of "
            "them with two samples. Choose another label."
        )
    return groups
