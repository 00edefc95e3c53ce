"""Normal marrow, blood and debris as mixtures, and how they vary between people and days."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from marrowmap.core.arrays import Floats, Integers
from marrowmap.core.simulation.mixture import Mixture
from marrowmap.core.simulation.populations import (
    DEBRIS,
    LOG_MEDIANS,
    MARKERS,
    NAMES,
    POPULATIONS,
    SPREADS,
)

_LINEAGES, _LINEAGE = np.unique([p.lineage for p in POPULATIONS], return_inverse=True)
_MARROW = np.array([p.marrow for p in POPULATIONS])
_BLOOD = np.array([p.blood for p in POPULATIONS])
_REGENERATION = np.array([p.regeneration for p in POPULATIONS])

MARKER_VARIATION = np.array([0.3, 0.4, 0.8, 1.4, 1, 1, 1.5, 1, 1, 1.3, 0.9])
"""How much each marker's brightness varies, relative to the others: CD33 most, scatter least."""
_SHARE_VARIATION = np.array(
    [{"myeloid": 0.6, "precursor": 0.9, "haematogone": 2, "mast": 2}.get(n, 1.2) for n in _LINEAGES]
)
# Regenerating precursors are a little larger, and brighter for CD33 and CD38.
_REGENERATING_SHIFT = np.outer(
    [p.lineage in ("precursor", "myeloid") for p in POPULATIONS],
    [{"FSC": 0.03, "CD33": 0.25, "CD38": 0.15, "CD13": -0.15}.get(m, 0) for m in MARKERS],
)


def _continua() -> tuple[Integers, Integers, Floats]:
    """Each component's population, the one it is turning into or from, and how far it has got."""
    steps = (np.arange(8) + 0.5) / 16
    rows = [(i, i, 0.0) for i in range(len(NAMES))]
    for child, population in enumerate(POPULATIONS):
        if population.parent is not None:
            parent = NAMES.index(population.parent)
            rows += [(a, b, step) for a, b in ((child, parent), (parent, child)) for step in steps]
    own, neighbour, way = map(np.array, zip(*rows, strict=True))
    return own, neighbour, way


_OWN, _NEIGHBOUR, _WAY = _continua()
# Cells linger at a stage, and most of all at the end of a lineage. In steps of a continuum.
_MATURE = ("neutrophils", "monocytes", "erythroblasts", "B cells", "T cells", "NK cells", "pDC")
_LINGERING = np.array([30 if name in _MATURE else 6 for name in NAMES])


@dataclass(frozen=True)
class Variation:
    """A departure from the typical adult, as logs of factors. Each person and day has one."""

    markers: Floats
    """On every cell alike, shape (markers,): genotype in a person, staining on a day."""
    brightness: Floats
    """Shape (populations, markers)."""
    shares: Floats
    """Shape (populations,)."""

    @classmethod
    def draw(cls, rng: np.random.Generator, *, brightness: float, shares: float) -> Self:
        """A random one. The arguments are standard deviations for an average marker and lineage."""
        by_lineage = rng.normal(0, 0.7, (len(_LINEAGES), len(MARKERS)))[_LINEAGE]
        by_population = rng.normal(0, 0.4, LOG_MEDIANS.shape)
        lineage_shares = rng.normal(0, _SHARE_VARIATION)[_LINEAGE]
        return cls(
            brightness * MARKER_VARIATION * rng.standard_normal(len(MARKERS)),
            brightness * MARKER_VARIATION * (by_lineage + by_population),
            shares * (lineage_shares + rng.normal(0, 0.7, len(NAMES))),
        )

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.markers + other.markers,
            self.brightness + other.brightness,
            self.shares + other.shares,
        )


TYPICAL = Variation(np.zeros(len(MARKERS)), np.zeros(LOG_MEDIANS.shape), np.zeros(len(NAMES)))


def marrow(variation: Variation, *, regeneration: float = 0) -> Mixture:
    """Marrow with no blood in it. ``regeneration`` is 0 at rest and about 1 after chemotherapy."""
    tissue = _tissue(_MARROW * _REGENERATION**regeneration, variation)
    return tissue.shifted(regeneration * _along_continua(_REGENERATING_SHIFT))


def blood(variation: Variation) -> Mixture:
    return _tissue(_BLOOD, variation)


def _tissue(typical_shares: Floats, variation: Variation) -> Mixture:
    shares = typical_shares * np.exp(variation.shares)
    own, neighbour = shares[_OWN], shares[_NEIGHBOUR]
    # A continuum thins out geometrically towards a rarer neighbour.
    thinning = np.divide(neighbour, own, out=np.ones_like(own), where=neighbour < own) ** _WAY
    density = np.where(_WAY == 0, _LINGERING[_OWN], thinning)
    return Mixture(
        _along_continua(LOG_MEDIANS + variation.brightness) + variation.markers,
        _along_continua(SPREADS),
        _OWN,
        own * density / np.bincount(_OWN, density)[_OWN],
    )


def _along_continua(by_population: Floats) -> Floats:
    return by_population[_OWN] + _WAY[:, None] * (by_population[_NEIGHBOUR] - by_population[_OWN])


def debris(weight: float) -> Mixture:
    """Red-cell ghosts and platelets, and a streak of dead fragments that bind every antibody."""
    ghosts = np.log([[14_000, 4_000, 20, 40, 30, 20, 20, 20, 20, 20, 30]])
    fragments = np.log([22_000, 18_000, 250, 300, 250, 60, 120, 60, 120, 250, 350])
    stickiness = np.linspace(-2, 3, 12)
    streak = fragments + np.outer(stickiness, [0.08, 0.3] + [1] * 8 + [0.7])
    streak_weights = np.exp(-0.9 * stickiness)
    return Mixture(
        np.concatenate([ghosts, streak]),
        np.tile([0.35, 0.55] + [0.6] * 9, (1 + len(streak), 1)),
        np.full(1 + len(streak), DEBRIS),
        weight * np.append(0.65, 0.35 * streak_weights / streak_weights.sum()),
    )
