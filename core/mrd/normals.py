"""Normal marrow as a density, with a few events of each donor to try gates on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.mixture import Mixture, from_moments, moments, refine, seed_mixture
from marrowmap.core.mrd.sample import Sample, join, tame
from marrowmap.core.mrd.saving import Array

_COMPONENTS = 64
_KEPT = 40_000  # events kept of each normal
_FITTED = 60_000  # events, in all, that the mixture is fitted on
_DIGEST = 120_000  # events, in all, that a follow-up's finds are tried on
_MOST_GROWTH = 6  # of a normal population, over its share of the pool
_RARE = 0.005  # the share of normal cells, those of lowest density, that count as unusual


@dataclass(frozen=True)
class Normals:
    donors: tuple[Sample, ...]
    """The density of each is that of the mixture with it left out."""
    digest: Sample
    """Fewer events of every donor, in one array."""
    digest_donors: Array
    mixture: Mixture
    spread: Array
    """A typical population's standard deviation on each marker."""
    wander: Array
    """The standard deviation of a population's position from one sample to the next."""
    rare: float
    """The log density under which a cell is unusual."""

    @property
    def sizes(self) -> Floats:
        return np.array([donor.size for donor in self.donors], float)

    @property
    def typical_size(self) -> float:
        return float(np.median(self.sizes))

    def shares(self, rows: Integers) -> Floats:
        """The share of each donor's marrow that these rows of the digest stand for."""
        weights = self.digest.weights[rows]
        return np.bincount(self.digest_donors[rows], weights, len(self.donors)) / self.sizes

    def background(self, counts: Floats) -> Background:
        return Background.from_counts(counts, self.sizes)

    def gaps(self, events: Events) -> Floats:
        """Each event less the mean of the normal component likest it."""
        return events - self.mixture.means[self.mixture.component(events)]

    def plausible(self, shares: Floats) -> Floats:
        """A sample's shares of the components, held to what regeneration can explain."""
        return np.clip(shares, 1e-7, _MOST_GROWTH * self.mixture.weights)

    def draw(self, size: int, *, seed: int = 0) -> Events:
        """Up to about ``size`` events in their natural proportions, equally from each donor."""
        rng = np.random.default_rng(seed)
        return np.concatenate([donor.draw(size // len(self.donors), rng) for donor in self.donors])


def condense(events: Events, rng: np.random.Generator) -> Sample:
    """Reduce one normal marrow to what the pool keeps of it: its rare cells, and some others."""
    events = tame(events)
    draw = events[rng.choice(len(events), min(len(events), 10_000), replace=False)]
    spread = _guess_spread(draw)
    mixture = seed_mixture(draw, 16, spread, rng)
    mixture = refine(mixture, draw, np.ones(len(draw)), spread, rounds=8)
    return Sample.whole(events, mixture).thin(_KEPT, rng)


def fit_normals(
    donors: Sequence[Sample], rng: np.random.Generator
) -> tuple[Normals, list[Mixture]]:
    """One mixture of all the donors, weighted equally, and the same with each left out."""
    size = float(np.median([donor.size for donor in donors]))
    parts = [d[rng.permutation(len(d.events))[: _FITTED // len(donors)]] for d in donors]
    events = np.concatenate([part.events for part in parts])
    weights = np.concatenate([part.weights * size / part.weights.sum() for part in parts])
    spread = _guess_spread(events)
    mixture = seed_mixture(events, min(_COMPONENTS, len(events) // 150), spread, rng)
    # Flattened weights first, or the granulocytes would take most of the components.
    mixture = refine(mixture, events, weights**0.25, spread, rounds=20)
    mixture = refine(mixture, events, weights, spread, rounds=1)
    variances = np.diagonal(mixture.covariances, axis1=1, axis2=2)
    spread = np.sqrt(mixture.weights @ variances).astype(np.float32)

    origin = mixture.centre
    sums = np.array([moments(mixture, d.events, d.weights * size / d.size, origin) for d in donors])
    whole, left_out = leave_each_out(sums, origin, spread, size)
    donors = [replace(d, density=m.height(d.events)) for d, m in zip(donors, left_out, strict=True)]
    rare = [np.quantile(d.density, _RARE, weights=d.weights, method="inverted_cdf") for d in donors]
    parts = [donor.thin(_DIGEST // len(donors), rng) for donor in donors]
    normals = Normals(
        donors=tuple(donors),
        digest=join(parts),
        digest_donors=np.repeat(np.arange(len(parts)), [len(part.events) for part in parts]),
        mixture=whole,
        spread=spread,
        wander=_wander(sums, spread),
        rare=float(np.median(rare)),
    )
    return normals, left_out


def leave_each_out(
    sums: Floats, origin: Floats, spread: Floats, size: float
) -> tuple[Mixture, list[Mixture]]:
    """From each donor's moments, the mixture of them all, and of all but each in turn.

    A lone donor has to stand for itself.
    """
    n, total = len(sums), sums.sum(axis=0)
    whole = from_moments(total, origin, spread, total=size * n)
    if n == 1:
        return whole, [whole]
    return whole, [from_moments(total - own, origin, spread, total=size * (n - 1)) for own in sums]


def _guess_spread(events: Events) -> Floats:
    """A population spans about a third of what the whole sample does."""
    spread = events.std(axis=0, dtype=float) / 3
    return np.where(spread > 0, spread, 1).astype(np.float32)


def _wander(sums: Floats, spread: Floats) -> Floats:
    """Pool, over the components, the variance of their means between donors."""
    counts, firsts = sums[:, :, :1] + 1e-9, sums[:, :, 1 : len(spread) + 1]
    deviations = firsts / counts - firsts.sum(axis=0) / counts.sum(axis=0)
    squares = len(sums) * (counts * deviations**2).sum(axis=(0, 1)) / counts.sum()
    # One imaginary donor, a third of a spread away, stands in where there is nobody to compare.
    return np.sqrt((squares + (spread / 3) ** 2) / len(sums)).astype(np.float32)
