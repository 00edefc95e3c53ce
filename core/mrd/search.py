"""The different-from-normal search, which needs no diagnosis.

The sample is modelled as the normal mixture, with its shapes fixed and its proportions free, plus
new components that start on its unusual cells. The new components that prove abnormal are the find.
"""

from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.mrd.mixture import (
    Mixture,
    from_moments,
    products,
    refine,
    seed_mixture,
    share_out,
    thin,
)
from marrowmap.core.mrd.normals import Donor, Normals
from marrowmap.core.mrd.populations import FEWEST, are_abnormal, group, reach

_LOOKED_AT = 5000  # events, chosen by importance
_SEEDS, _ROUNDS = 10, 12


@dataclass(frozen=True)
class Find:
    """A population that differs from normal."""

    rows: Integers
    shape: Mixture
    """Its weights are shares of the sample."""
    strangeness: float
    """How far from normal its typical cell lies, in something like standard deviations."""

    def counts_in(self, normals: Normals) -> list[float]:
        """How many events of each normal its gate holds."""
        return [d.weights[_gate(self.shape, d)].sum() for d in normals.donors]


def search(sample: Donor, normals: Normals, rng: np.random.Generator) -> list[Find]:
    """The populations of ``sample`` that differ from normal, largest first, with no shared event."""
    rows, weights = thin(sample.density, sample.weights, _LOOKED_AT, rng)
    events, density = sample.events[rows], sample.density[rows]
    unusual = density < normals.rare
    if unusual.sum() < FEWEST:
        return []
    new = seed_mixture(events[unusual], _SEEDS, normals.spread, rng)
    new = refine(new, events[unusual], weights[unusual], normals.spread, rounds=4)
    new = replace(new, weights=new.weights * weights[unusual].sum() / sample.size)
    new = _grow(new, events, weights, normals)
    new = new[are_abnormal(new, events, weights, density, normals)]
    if not len(new):
        return []

    finds, free = [], np.ones(len(sample.events), bool)
    groups = group(new)
    for shape in (new[groups == g] for g in range(groups.max() + 1)):
        rows = _gate(shape, sample)
        rows = rows[free[rows]]
        free[rows] = False
        if sample.weights[rows].sum() >= FEWEST:
            finds.append(Find(rows, shape, normals.strangeness(sample.density[rows])))
    return finds


def _gate(shape: Mixture, sample: Donor) -> Integers:
    """The rows that are likelier to belong to ``shape`` than to normal marrow."""
    rows = np.flatnonzero(sample.density < np.logaddexp.reduce(shape.peaks))
    rows = rows[shape.distance(sample.events[rows]) < reach(shape.means.shape[1], 0.9999)]
    return rows[shape.log_density(sample.events[rows]) > sample.density[rows]]


def _grow(new: Mixture, events: Events, weights: Floats, normals: Normals) -> Mixture:
    """Expectation-maximisation of the new components and of the normal ones' weights."""
    normal, origin, total = normals.mixture, normals.mixture.centre, float(weights.sum())
    block = products(events, origin)
    # The normal components keep their shapes, so their densities are needed only once.
    shapes = normal.coefficients(origin) @ block
    highest = shapes.max(axis=0)
    shapes = np.exp(np.maximum(shapes - highest, -40))
    factors = np.ones(len(normal), np.float32)
    for _ in range(_ROUNDS):
        level = factors @ shapes
        terms = np.vstack([highest + np.log(level), new.coefficients(origin) @ block])
        shares = share_out(terms, weights)
        fitted = factors * (shapes @ (shares[0] / level)) / total
        factors = (np.clip(fitted, 1e-7, normals.ceilings) / normal.weights).astype(np.float32)
        sums = (shares[1:] @ block.T).astype(float)
        new = from_moments(sums, origin, normals.spread, total=total)
    return new
