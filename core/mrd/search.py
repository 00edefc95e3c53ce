"""The different-from-normal search, which needs no diagnosis.

The sample is modelled as the normal mixture, whose components may grow and move a little, plus new
components that start on its unusual cells. Even in a normal marrow some new
component is enriched, so the pool records by how much, and a find has to outdo that.
"""

from dataclasses import replace

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.mrd.mixture import (
    Mixture,
    from_moments,
    products,
    refine,
    seed_mixture,
    share_out,
)
from marrowmap.core.mrd.normals import Normals
from marrowmap.core.mrd.populations import enrichment, reach
from marrowmap.core.mrd.sample import Sample, tame

_LOOKED_AT = 5000  # events, chosen by importance
_CHECKED = 30_000  # others, on which enrichment is measured
_SEEDS, _ROUNDS = 12, 10
_FEWEST = 10  # events that can make, or move, a population
_MOST_MOVE = 1.5  # of a normal population, in units of the pool's wander


def search(sample: Sample, normals: Normals, rng: np.random.Generator) -> tuple[Mixture, Floats]:
    """The sample's own mixture, with the new components first, and the enrichment of those."""
    checked = sample.thin(_CHECKED, rng)
    few = checked.thin(_LOOKED_AT, rng)
    few = replace(few, events=tame(few.events))
    events, weights = few.events, few.weights
    normal = _adapt(normals.mixture[[]], normals.mixture, events, weights, normals, rounds=3)[1]
    unusual = few[normal.height(events) < normals.rare]
    if len(unusual.events) < _FEWEST:
        return normal, np.zeros((2, 0))
    new = seed_mixture(unusual.events, _SEEDS, normals.spread, rng)
    new = refine(new, unusual.events, np.ones(len(unusual.events)), normals.spread, rounds=4)
    new = replace(new, weights=new.weights * unusual.weights.sum() / sample.size)
    new, normal = _adapt(new, normal, events, weights, normals, rounds=_ROUNDS)
    return new + normal, enrichment(new, checked, normals) if len(new) else np.zeros((2, 0))


def rows_within(components: Integers, mixture: Mixture, sample: Sample) -> Integers:
    """The rows that ``mixture`` gives to these of its components, and that normals seldom have."""
    shape = mixture[components]
    rows = np.flatnonzero(shape.height(sample.events) > sample.density)
    rows = rows[shape.distance(sample.events[rows]) < reach(shape.means.shape[1], 0.9999)]
    return rows[np.isin(mixture.component(sample.events[rows]), components)]


def _adapt(
    new: Mixture, normal: Mixture, events: Events, weights: Floats, normals: Normals, *, rounds: int
) -> tuple[Mixture, Mixture]:
    """Expectation-maximisation of the new components, and of the normal ones within bounds."""
    home, total, d = normals.mixture, float(weights.sum()), events.shape[1]
    block, leash = products(events, home.centre), _MOST_MOVE * normals.wander
    for _ in range(rounds):
        shares = share_out((normal + new).coefficients(home.centre) @ block, weights)
        sums, new_sums = np.split((shares @ block.T).astype(float), [len(home)])
        counts = sums[:, :1]
        moves = (sums[:, 1 : d + 1] - counts * (home.means - home.centre)) / (counts + _FEWEST)
        normal = Mixture(
            normals.plausible(counts[:, 0] / total),
            home.means + np.clip(moves, -leash, leash),
            home.covariances,
        )
        grain = shares[len(home) :] @ weights / new_sums[:, 0]
        new = from_moments(new_sums, home.centre, normals.spread, total=total, grain=grain)
    return new, normal
