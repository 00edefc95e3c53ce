"""Whether a label goes with something else that changes how cells look."""

import datetime
from collections.abc import Mapping, Sequence

import numpy as np

from marrowmap.core.alpods.wording import join_words
from marrowmap.core.arrays import Floats, Integers
from marrowmap.core.atlas.methods.batches import technical_columns
from marrowmap.core.cytometry.report import Report
from marrowmap.core.cytometry.sample import SampleInfo

_STRONG = 0.25
"""The share of a factor's variation between samples that the classes must account for."""
_SHUFFLES = 2000


def confounders(
    label: str, labels: Integers, infos: Sequence[SampleInfo], reports: Sequence[Report]
) -> tuple[str, ...]:
    """A caution, if the classes are tied to the instrument, the site or the date."""
    factors: dict[str, Sequence[object]] = {
        f"the sheet's “{column}”": [info.labels.get(column) for info in infos]
        for column in technical_columns(infos)
        if column != label
    }
    factors["the instrument"] = [report.instrument for report in reports]
    dates = [r.acquired or info.date for info, r in zip(infos, reports, strict=True)]
    if not (tied := tied_factors(labels, factors, dates)):
        return ()
    return (
        f"The label is confounded with {join_words(tied)}, so the rules may recognise that and "
        "not the biology. Add samples that break the link.",
    )


def tied_factors(
    labels: Integers,
    factors: Mapping[str, Sequence[object]],
    dates: Sequence[datetime.date | None],
) -> list[str]:
    """Dates count both as batches and as a drift. None is unknown."""
    tied = [name for name, values in factors.items() if _tied_to_groups(labels, values)]
    known = [i for i, date in enumerate(dates) if date is not None]
    days = np.array([date.toordinal() for date in dates if date is not None])
    ranks = np.searchsorted(np.sort(days), days) + np.searchsorted(np.sort(days), days, "right")
    if _tied_to_groups(labels, dates) or _tied(labels[known], ranks[:, None].astype(float)):
        tied.append("the date")
    return tied


def _tied_to_groups(labels: Integers, values: Sequence[object]) -> bool:
    known = [i for i, value in enumerate(values) if value is not None]
    _, groups = np.unique([str(values[i]) for i in known], return_inverse=True)
    return _tied(labels[known], np.eye(groups.max(initial=0) + 1)[groups])


def _tied(labels: Integers, design: Floats) -> bool:
    """Whether the columns of ``design`` predict the class well, and better than they do shuffles.

    For groups the statistic is Goodman and Kruskal's τ, and for ranks the R² of Kruskal and Wallis.
    """
    if len(set(labels)) < 2 or not np.ptp(design, axis=0).any():
        return False
    vectors, sizes, _ = np.linalg.svd(design - design.mean(axis=0), full_matrices=False)
    basis = vectors[:, sizes > 1e-9 * sizes[0]]
    classes = np.eye(labels.max() + 1)[labels]
    classes -= classes.mean(axis=0)

    def explained(rows: Floats) -> float:
        return np.square(basis.T @ rows).sum() / np.square(rows).sum()

    rng, seen = np.random.default_rng(0), explained(classes)
    if seen < _STRONG:
        return False
    if seen > 0.999 and 3 * (basis.shape[1] + 1) <= len(labels):
        return True  # A perfect link matters even in a cohort too small to prove it.
    luck = [explained(rng.permutation(classes)) >= seen - 1e-9 for _ in range(_SHUFFLES)]
    return bool(np.mean(luck) < 0.02)
