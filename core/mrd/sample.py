"""A marrow's events, or a weighted few that stand for them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Integers, Mask
from marrowmap.core.mrd.mixture import Mixture
from marrowmap.core.mrd.saving import Array


@dataclass(frozen=True)
class Sample:
    events: Array
    weights: Array
    """How many of the marrow's events each row stands for."""
    density: Array
    """Each row's log density in normal marrow."""
    size: int
    """The marrow's events."""

    @classmethod
    def whole(cls, events: Events, normal: Mixture) -> "Sample":
        return cls(events, np.ones(len(events), np.float32), normal.height(events), len(events))

    def __getitem__(self, rows: Integers | Mask) -> "Sample":
        return Sample(self.events[rows], self.weights[rows], self.density[rows], self.size)

    def thin(self, size: int, rng: np.random.Generator) -> "Sample":
        """An importance sample of about ``size`` rows, whose weighted counts are unbiased.

        Rare cells matter most, so up to three quarters are drawn with odds inverse to their
        density, and a quarter evenly.
        """
        n = len(self.events)
        if n <= size:
            return self[np.arange(n)]
        level = np.quantile(self.density[:: max(1, n // 20_000)], 0.3 * size / n)
        chance = np.minimum(np.exp(np.clip(level - self.density, -40, 0)) * self.weights, 1)
        chance *= min(1, 0.75 * size / chance.sum())
        chance = np.minimum(chance + self.weights * (0.25 * size / self.size), 1)
        rows = np.flatnonzero(rng.random(n, np.float32) < chance)
        return replace(self[rows], weights=self.weights[rows] / chance[rows])

    def draw(self, size: int, rng: np.random.Generator) -> Events:
        """Up to about ``size`` events in their natural proportions."""
        return self.events[rng.random(len(self.events)) < size * self.weights / self.size]


def tame(events: Events) -> Events:
    """Pull in wild values, as an untransformed table may hold: one would swamp a covariance."""
    low, high = np.quantile(events[:: max(1, len(events) // 5000)], [0.002, 0.998], axis=0)
    margin = np.where(high > low, 10 * (high - low), np.inf)
    return np.clip(events, low - margin, high + margin, dtype=np.float32, casting="same_kind")


def join(samples: Sequence[Sample]) -> Sample:
    return Sample(
        np.asfortranarray(np.concatenate([sample.events for sample in samples])),
        np.concatenate([sample.weights for sample in samples]),
        np.concatenate([sample.density for sample in samples]),
        sum(sample.size for sample in samples),
    )
