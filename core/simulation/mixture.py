"""A specimen as a mixture of many narrow components, and the light that its cells give."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.simulation.populations import IN_DENOMINATOR, MARKERS, STAINS

# A large cell scatters more and carries more of every antigen: each marker's loading on its size.
_SIZE = np.array([0.75, 0.65, 0.3, 0.35, 0.35, 0.25, 0.45, 0.2, 0.3, 0.3, 0.45])
_CORRELATE = np.linalg.cholesky(np.outer(_SIZE, _SIZE) + np.diag(1 - _SIZE**2)).T.astype(np.float32)
# Real populations have heavier tails than a log-normal: this share of cells strays further.
_STRAY_SHARE, _STRAY_FACTOR = 0.05, 1.6
# Per unit of side scatter, since granules are what glows. Strongest under blue and violet light.
_AUTOFLUORESCENCE = np.array([30, 15, 55, 3, 5, 5, 6, 20, 30], np.float32) / 10_000
_GLOW_SPREAD = 0.35
_SSC = MARKERS.index("SSC")


@dataclass(frozen=True)
class Mixture:
    """Log-normal components. A continuum is a row of them, too close together to tell apart."""

    centres: Floats
    """Log intensities, shape (components, markers)."""
    spreads: Floats
    """Their standard deviations, in the same shape."""
    labels: Integers
    """Indices into ``LABELS``."""
    weights: Floats

    @classmethod
    def join(cls, *parts: Self) -> Self:
        return cls(
            np.concatenate([part.centres for part in parts]),
            np.concatenate([part.spreads for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def making_up(self, share: float) -> Self:
        """Reweighted, so that its CD45-expressing cells weigh ``share`` in all."""
        counted = self.weights[IN_DENOMINATOR[self.labels]].sum()
        return replace(self, weights=self.weights * share / counted)

    def shifted(self, by: Floats) -> Self:
        return replace(self, centres=self.centres + by)

    def choose(self, events: int, rng: np.random.Generator) -> Integers:
        """The component of each of ``events`` independent events."""
        counts = rng.multinomial(events, self.weights / self.weights.sum())
        return rng.permutation(np.repeat(np.arange(len(counts)), counts))

    def light(self, components: Integers, rng: np.random.Generator) -> Events:
        """Scatter and fluorescence of one fresh cell from each of ``components``."""
        light = rng.standard_normal((len(components), len(MARKERS)), np.float32) @ _CORRELATE
        light[rng.random(len(components), np.float32) < _STRAY_SHARE] *= _STRAY_FACTOR
        light *= self.spreads.astype(np.float32).take(components, axis=0)
        light += self.centres.astype(np.float32).take(components, axis=0)
        np.exp(light, out=light)
        glow = light[:, _SSC] * np.exp(_GLOW_SPREAD * rng.standard_normal(len(light), np.float32))
        light[:, STAINS] += np.outer(glow, _AUTOFLUORESCENCE)
        return light
