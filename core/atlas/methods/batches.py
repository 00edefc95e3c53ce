"""How much of a map's variance follows where, on what and when its samples were measured."""

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import orth

from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry.report import Report
from marrowmap.core.cytometry.sample import SampleInfo

Factor: TypeAlias = Sequence[str | None] | Sequence[datetime.date | None]
"""A value for each sample, or None. Text is a level, and dates are a steady drift."""

_TECHNICAL = re.compile(
    r"\b(site|hospital|cent(re|er)|lab|laboratory|clinic|institution|instrument|cytometer|batch)\b"
)
NOTABLE, LEVEL = 0.1, 0.01
"""The share of the variance, and the p-value, at which a factor is worth a caution."""
_SHUFFLES = 499
_FEWEST_SPARE = 3
"""Residual degrees of freedom, under which a share is mostly noise."""


def technical_columns(infos: Sequence[SampleInfo]) -> list[str]:
    """The sheet's columns that are named like a site, an instrument or a batch."""
    columns = dict.fromkeys(column for info in infos for column in info.labels)
    return [name for name in columns if _TECHNICAL.search(name.casefold().replace("_", " "))]


def technical_factors(infos: Sequence[SampleInfo], reports: Sequence[Report]) -> dict[str, Factor]:
    factors: dict[str, Factor] = {
        name: [info.labels.get(name) for info in infos] for name in technical_columns(infos)
    }
    if "instrument" not in map(str.casefold, factors):
        factors["instrument"] = [report.instrument for report in reports]
    dates = [report.acquired or info.date for info, report in zip(infos, reports, strict=True)]
    return factors | {
        "day of acquisition": [date.isoformat() if date else None for date in dates],
        "month of acquisition": [f"{date:%Y-%m}" if date else None for date in dates],
        "drift over time": dates,
    }


@dataclass(frozen=True)
class Effect:
    share: float
    """Adjusted R²: zero on average for a factor unrelated to the map, however many its levels."""
    p_value: float

    @property
    def matters(self) -> bool:
        return self.share >= NOTABLE and self.p_value <= LEVEL


@dataclass(frozen=True)
class Share:
    samples: int
    levels: int
    """Different values among those samples."""
    uncorrected: float
    alone: Effect
    beyond: Effect | None
    """What it adds to the groups, which may hide or account for it. None if it cannot be told."""

    @property
    def effects(self) -> list[Effect]:
        return list(filter(None, [self.alone, self.beyond]))


def variance_shares(
    coordinates: Floats, factors: Mapping[str, Factor], groups: Sequence[str | None]
) -> dict[str, Share | None]:
    """Each factor's share of the variance of ``coordinates`` (samples, components).

    It is None for a factor with one level, or nearly as many levels as samples.
    """
    return {name: _share(coordinates, values, groups) for name, values in factors.items()}


def _share(coordinates: Floats, values: Factor, groups: Sequence[str | None]) -> Share | None:
    rows = [row for row, value in enumerate(values) if value is not None]
    known = [values[row] for row in rows]
    if len(set(known)) < 2:
        return None
    y = coordinates[rows] - coordinates[rows].mean(axis=0)
    design = _design(known)
    alone = _effect(y, design, [""] * len(rows))
    if alone is None:
        return None
    labels = [groups[row] or "" for row in rows]
    beyond = _effect(y, design, labels) if len(set(labels)) > 1 else None
    return Share(len(rows), len(set(known)), _explained(_basis(design), y), alone, beyond)


def _effect(y: Floats, design: Floats, groups: Sequence[str]) -> Effect | None:
    """What ``design`` adds to the groups' adjusted R², tested by shuffling within each group."""
    others = _design(groups)
    basis = _basis(np.hstack([design, others]))
    both, without = _adjusted(basis, y), _adjusted(_basis(others), y)
    if both is None or without is None:
        return None
    codes, rng = others.argmax(axis=1), np.random.default_rng(0)
    basis, seen = basis[np.argsort(codes)], _explained(basis, y)
    shuffles = (np.lexsort([rng.random(len(y)), codes]) for _ in range(_SHUFFLES))
    luck = sum(_explained(basis, y[order]) >= seen - 1e-12 for order in shuffles)
    return Effect(both - without, (luck + 1) / (_SHUFFLES + 1))


def _design(values: Sequence[object]) -> Floats:
    if days := [value.toordinal() for value in values if isinstance(value, datetime.date)]:
        return np.array(days)[:, None] / np.std(days)
    levels, codes = np.unique(list(map(str, values)), return_inverse=True)
    return np.eye(len(levels))[codes]


def _basis(design: Floats) -> Floats:
    return orth(design - design.mean(axis=0), rcond=1e-9)


def _explained(basis: Floats, y: Floats) -> float:
    return float(np.square(basis.T @ y).sum() / np.square(y).sum())


def _adjusted(basis: Floats, y: Floats) -> float | None:
    """Ezekiel's correction of R²."""
    spare = len(y) - 1 - basis.shape[1]
    return 1 - (1 - _explained(basis, y)) * (len(y) - 1) / spare if spare >= _FEWEST_SPARE else None
