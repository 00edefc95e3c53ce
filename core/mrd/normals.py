"""Normal marrow as a density, with a few events of each donor to try gates on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.mixture import Mixture, from_moments, moments, refine, seed_mixture, thin
from marrowmap.core.mrd.saving import Array

_COMPONENTS = 40
_KEPT = 40_000  # events kept of each normal
_FITTED = 60_000  # events that the pooled mixture is fitted on
_RARE = 0.005  # the share of normal cells, those of lowest density, that count as unusual


@dataclass(frozen=True)
class Donor:
    """An importance sample of one normal marrow: all its rare cells, and some of the rest."""

    events: Array
    weights: Array
    """How many of the marrow's events each row stands for."""
    density: Array
    """Each row's log density in normal marrow, with this donor left out."""
    size: int


@dataclass(frozen=True)
class Normals:
    donors: tuple[Donor, ...]
    mixture: Mixture
    spread: Array
    """A typical population's standard deviation on each marker."""
    wander: Array
    """The standard deviation of a population's position from one sample to the next."""
    ceilings: Array
    """The most that each component may weigh in a normal sample."""
    rare: float
    """The log density under which a cell is unusual."""

    @property
    def sizes(self) -> Floats:
        return np.array([donor.size for donor in self.donors], float)

    def background(self, counts: Sequence[float] | Floats) -> Background:
        return Background.from_counts(np.asarray(counts, float), self.sizes)

    def strangeness(self, density: Floats) -> float:
        """How far out cells of this log density lie: at 4, they are just unusual."""
        return float(np.sqrt(max(0, 16 + 2 * (self.rare - np.median(density)))))

    def draw(self, size: int, *, seed: int = 0) -> Events:
        """About ``size`` distinct events in their natural proportions, equally from each donor."""
        rng = np.random.default_rng(seed)
        each = size / len(self.donors)
        return np.concatenate(
            [d.events[rng.random(len(d.events)) < each * d.weights / d.size] for d in self.donors]
        )


def condense(events: Events, rng: np.random.Generator) -> Donor:
    """Reduce one normal marrow to what the pool keeps of it."""
    draw = events[np.sort(rng.choice(len(events), min(len(events), 10_000), replace=False))]
    spread = _guess_spread(draw)
    mixture = refine(
        seed_mixture(draw, 16, spread, rng), draw, np.ones(len(draw)), spread, rounds=8
    )
    density = mixture.log_density(events)
    rows, weights = thin(density, np.ones(len(events), np.float32), _KEPT, rng)
    return Donor(np.asarray(events[rows], np.float32), weights, density[rows], len(events))


def fit_normals(donors: Sequence[Donor], rng: np.random.Generator) -> Normals:
    """Fit one mixture to all the donors, each with the same weight."""
    size = np.median([donor.size for donor in donors])
    picks = [rng.permutation(len(d.events))[: _FITTED // len(donors)] for d in donors]
    events = np.concatenate([d.events[rows] for d, rows in zip(donors, picks, strict=True)])
    weights = np.concatenate(
        [
            d.weights[rows] * size / d.weights[rows].sum()
            for d, rows in zip(donors, picks, strict=True)
        ]
    )
    spread = _guess_spread(events)
    # Flattened weights first, or the granulocytes would take most of the components.
    mixture = seed_mixture(events, _COMPONENTS, spread, rng)
    mixture = refine(mixture, events, np.sqrt(weights), spread, rounds=20)
    mixture = refine(mixture, events, weights, spread, rounds=5)
    variances = np.diagonal(mixture.covariances, axis1=1, axis2=2)
    spread = np.sqrt(mixture.weights @ variances).astype(np.float32)

    origin = mixture.centre
    sums = np.array(
        [moments(mixture, d.events, d.weights * (size / d.size), origin) for d in donors]
    )
    sums = sums[:, sums[:, :, 0].sum(axis=0) > 0.5]
    left_out = [
        replace(donor, density=others.log_density(donor.events))
        for donor, others in zip(donors, leave_each_out(sums, origin, spread, size), strict=True)
    ]
    rare = np.median(
        [np.quantile(d.density, _RARE, weights=d.weights, method="inverted_cdf") for d in left_out]
    )
    return Normals(
        tuple(left_out),
        from_moments(sums.sum(axis=0), origin, spread, total=size * len(donors)),
        spread,
        _wander(sums, spread),
        ceilings=2 * sums[:, :, 0].max(axis=0) / size,
        rare=float(rare),
    )


def leave_each_out(sums: Floats, origin: Floats, spread: Floats, size: float) -> list[Mixture]:
    """From each donor's moments, the mixture of all the others. A lone donor stands for itself."""
    total = sums.sum(axis=0)
    if len(sums) == 1:
        return [from_moments(total, origin, spread, total=size)]
    return [from_moments(total - own, origin, spread, total=size * (len(sums) - 1)) for own in sums]


def _guess_spread(events: Events) -> Floats:
    """A population spans about a third of what the whole sample does."""
    spread = events.std(axis=0, dtype=float) / 3
    return np.where(spread > 0, spread, 1).astype(np.float32)


def _wander(sums: Floats, spread: Floats) -> Floats:
    """Pool, over the components, the variance of their means between donors."""
    counts, firsts = sums[:, :, :1], sums[:, :, 1 : len(spread) + 1]
    means = firsts / np.maximum(counts, 1e-9)
    deviations = means - firsts.sum(axis=0) / counts.sum(axis=0)
    squares = len(sums) * (counts * deviations**2).sum(axis=(0, 1)) / counts.sum()
    # One imaginary donor, a third of a spread away, stands in where there is nobody to compare.
    return np.sqrt((squares + (spread / 3) ** 2) / len(sums)).astype(np.float32)
