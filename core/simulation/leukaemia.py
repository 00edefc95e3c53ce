"""Leukaemic clones: a normal precursor's phenotype, gone wrong in a few markers."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from marrowmap.core.arrays import Floats
from marrowmap.core.simulation.mixture import Mixture
from marrowmap.core.simulation.populations import LOG_MEDIANS, MARKERS, NAMES, SPREADS
from marrowmap.core.simulation.separation import measure, nearest_normal, separation
from marrowmap.core.simulation.tissue import MARKER_VARIATION

Difficulty: TypeAlias = Literal["distinct", "intermediate", "overlapping", "near-normal"]

SEPARATIONS: dict[Difficulty, tuple[float, float]] = {
    "distinct": (5.5, math.inf),
    "intermediate": (4, 5.5),
    "overlapping": (2.5, 4),
    "near-normal": (1, 2.5),
}
"""The range of a clone's separation from the nearest normal population."""
DIFFICULTY_SHARES = (0.35, 0.3, 0.3, 0.05)
"""How often each comes up when none is asked for."""

_ORIGINS = {
    "stem cells": 0.15,
    "myeloid progenitors": 0.45,
    "myeloblasts": 0.15,
    "promyelocytes": 0.05,
    "monoblasts": 0.2,
}
# The marker, the intensity that it tends to, and how common that is.
_ABERRANCIES = (
    ("CD7", 5_000, 3),
    ("CD56", 6_000, 2.5),
    ("CD34", 50, 2),
    ("CD34", 50_000, 1),
    ("CD13", 80, 1.5),
    ("CD13", 30_000, 1),
    ("CD33", 50, 1.5),
    ("CD33", 16_000, 1.5),
    ("CD38", 200, 1.5),
    ("CD117", 100, 0.7),
    ("CD117", 20_000, 1),
    ("HLA-DR", 100, 2.5),
)
# Blasts still mature a little: they lose CD34 and CD117, and gain granules, CD33, CD38 and CD45.
_MATURATION = np.array([0.05, 0.15, -0.9, 0.1, 0.4, -0.3, 0.35, 0, -0.4, 0, 0.15])
_STEPS = np.linspace(-1.5, 1.5, 13)
_CD45 = MARKERS.index("CD45")
_DIMMEST_CD45 = math.log(700)
_SUBCLONE_GAP, _SHIFT_GAP = 1.5, 3


@dataclass(frozen=True, eq=False)
class Phenotype:
    """Log intensities by marker, before the patient's own variation."""

    centre: Floats
    spread: Floats
    gradient: Floats
    """The direction in which the clone is drawn out."""

    def mixture(self, label: int = 0) -> Mixture:
        weights = np.exp(-(_STEPS**2) / 2)
        return Mixture(
            self.centre + np.outer(_STEPS, self.gradient),
            np.tile(self.spread, (len(_STEPS), 1)),
            np.full(len(_STEPS), label),
            weights / weights.sum(),
        )


@dataclass(frozen=True, eq=False)
class Clone:
    origin: str
    """The normal precursor that it derives from."""
    phenotype: Phenotype
    nearest: str
    """The normal population that it is least separated from."""
    separation: float
    """From ``nearest``, in pooled standard deviations."""

    @property
    def aberrancies(self) -> dict[str, float]:
        """The markers that are at least twice or at most half its origin's, with the factor."""
        factors = np.exp(self.phenotype.centre - LOG_MEDIANS[NAMES.index(self.origin)])
        return {m: float(f) for m, f in zip(MARKERS, factors, strict=True) if not 0.5 < f < 2}


def draw_clones(count: int, difficulty: Difficulty, rng: np.random.Generator) -> tuple[Clone, ...]:
    """A founding clone and its subclones, each of them as difficult as asked."""
    reach = 0.4 if difficulty == "near-normal" else 1
    clones: list[Clone] = []
    while len(clones) < count:
        # Some founders have no subclone of their own difficulty within reach: start again.
        origin = str(rng.choice(list(_ORIGINS), p=list(_ORIGINS.values())))
        founder = _clone(origin, _transformed(origin, reach, rng))
        clones = [founder] if _fits(founder, difficulty) else []
        for _ in range(12):
            if 0 < len(clones) < count:
                subclone = _clone(origin, _mutated(founder.phenotype, 1, reach, rng))
                if _fits(subclone, difficulty) and all(
                    _gap(subclone, other) >= _SUBCLONE_GAP for other in clones
                ):
                    clones.append(subclone)
    return tuple(clones)


def shift_clone(clone: Clone, difficulty: Difficulty, rng: np.random.Generator) -> Clone:
    """The clone after a shift: its strongest aberrancy fades, and one or two others appear.

    It ends at least 3 from its old self, and no nearer to normal than its difficulty allows.
    """
    old = clone.phenotype
    departure = old.centre - LOG_MEDIANS[NAMES.index(clone.origin)]
    strongest = np.arange(len(MARKERS)) == np.abs(departure).argmax()
    while True:
        centre = old.centre - rng.uniform(0.5, 1) * departure * strongest
        faded = Phenotype(centre, old.spread, old.gradient)
        shifted = _clone(clone.origin, _mutated(faded, int(rng.integers(1, 3)), 1, rng))
        if shifted.separation >= SEPARATIONS[difficulty][0] and _gap(shifted, clone) >= _SHIFT_GAP:
            return shifted


def _transformed(origin: str, reach: float, rng: np.random.Generator) -> Phenotype:
    row = NAMES.index(origin)
    centre = LOG_MEDIANS[row] + rng.normal(0, 0.35 * MARKER_VARIATION)
    centre[_CD45] = max(centre[_CD45], _DIMMEST_CD45)
    spread = SPREADS[row] * rng.uniform(0.8, 1.2, len(MARKERS))
    gradient = rng.uniform(0.2, 1) * (_MATURATION + rng.normal(0, 0.15 * MARKER_VARIATION))
    return _mutated(Phenotype(centre, spread, gradient), int(rng.integers(1, 5)), reach, rng)


def _mutated(
    phenotype: Phenotype, changes: int, reach: float, rng: np.random.Generator
) -> Phenotype:
    """With ``changes`` aberrancies more, each going up to ``reach`` of the way."""
    centre, spread = phenotype.centre.copy(), phenotype.spread.copy()
    odds = np.array([odds for _, _, odds in _ABERRANCIES])
    for choice in rng.choice(len(odds), changes, replace=False, p=odds / odds.sum()):
        marker, intensity, _ = _ABERRANCIES[choice]
        column = MARKERS.index(marker)
        centre[column] += reach * rng.uniform(0.45, 1.05) * (math.log(intensity) - centre[column])
        # Aberrant expression is often a smear rather than a peak.
        spread[column] = rng.uniform(0.45, 0.95)
    return Phenotype(centre, spread, phenotype.gradient)


def _clone(origin: str, phenotype: Phenotype) -> Clone:
    return Clone(origin, phenotype, *nearest_normal(measure(phenotype.mixture())))


def _fits(clone: Clone, difficulty: Difficulty) -> bool:
    low, high = SEPARATIONS[difficulty]
    # Overlap with a rare subset would hide next to nothing, so it must be with a common precursor.
    needs_precursor = high <= SEPARATIONS["overlapping"][1]
    return low <= clone.separation < high and (not needs_precursor or clone.nearest in _ORIGINS)


def _gap(first: Clone, second: Clone) -> float:
    return float(separation(*(measure(clone.phenotype.mixture()) for clone in (first, second))))
