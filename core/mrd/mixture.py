"""Gaussian mixtures on weighted events.

A Gaussian's log density is linear in the products of (1, x) with itself, and the sums of those
products are its sufficient statistics. So each half of expectation-maximisation is one matrix
product, and leaving a donor out is a subtraction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers, Mask
from marrowmap.core.mrd.saving import Array
from marrowmap.core.parallel import map_rows

_BLOCK = 4096  # events whose products fit in the processor's cache
_RIDGE = 0.1  # no component is narrower than this share of a typical population's spread


@dataclass(frozen=True)
class Mixture:
    """Weights (k), means (k, markers) and covariances (k, markers, markers).

    The weights need not sum to one, so a mixture can stand for a part of a sample.
    """

    weights: Array
    means: Array
    covariances: Array

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: Mask | Integers | list[int]) -> "Mixture":
        return Mixture(self.weights[which], self.means[which], self.covariances[which])

    def __add__(self, other: "Mixture") -> "Mixture":
        return Mixture(
            np.concatenate([self.weights, other.weights]),
            np.concatenate([self.means, other.means]),
            np.concatenate([self.covariances, other.covariances]),
        )

    @cached_property
    def centre(self) -> Floats:
        return (self.weights @ self.means / self.weights.sum()).astype(np.float32)

    @cached_property
    def precisions(self) -> Floats:
        return np.linalg.inv(self.covariances)

    @cached_property
    def peaks(self) -> Floats:
        """Each component's weighted log density at its own mean."""
        return np.log(self.weights) - np.linalg.slogdet(2 * np.pi * self.covariances)[1] / 2

    def coefficients(self, origin: Floats) -> Floats:
        """The matrix that takes :func:`products` about ``origin`` to each weighted log density."""
        k, d = self.means.shape
        means = self.means - origin
        linear = np.einsum("kij,kj->ki", self.precisions, means)
        form = np.zeros((k, d + 1, d + 1))
        form[:, 0, 0] = self.peaks - (linear * means).sum(axis=1) / 2
        form[:, 0, 1:] = linear
        form[:, 1:, 1:] = self.precisions * (np.eye(d) / 2 - 1)
        return form[:, *np.triu_indices(d + 1)].astype(np.float32)

    def terms(self, events: Events) -> Floats:
        """Each component's weighted log density, with a column an event."""
        return self._reduce(events, lambda terms: terms, len(self))

    def log_density(self, events: Events) -> Floats:
        return self._reduce(events, _log_sum_exp)

    def height(self, events: Events) -> Floats:
        """The log density of each event's likeliest component: a close, cheaper stand-in."""
        return self._reduce(events, lambda terms: terms.max(axis=0))

    def component(self, events: Events) -> Integers:
        """The likeliest component of each event."""
        return self._reduce(events, lambda terms: terms.argmax(axis=0)).astype(np.intp)

    def distance(self, events: Events) -> Floats:
        """Each event's squared Mahalanobis distance to the component that is nearest by it."""
        peaks = self.peaks.astype(np.float32)[:, None]
        return self._reduce(events, lambda terms: 2 * (peaks - terms).min(axis=0))

    def _reduce(self, events: Events, function: Callable[[Floats], Floats], *lead: int) -> Floats:
        coefficients = self.coefficients(self.centre)
        result = np.empty((*lead, len(events)), np.float32)

        def fill(rows: slice) -> None:
            # The blocks are the same however many cores share them, and so is the rounding.
            for start in range(rows.start + -rows.start % _BLOCK, rows.stop, _BLOCK):
                block = slice(start, start + _BLOCK)
                result[..., block] = function(coefficients @ products(events[block], self.centre))

        map_rows(fill, len(events))
        return result


def products(events: Events, origin: Floats) -> Floats:
    """The upper triangle of (1, x)(1, x)ᵀ for x = event − origin, with a column an event."""
    n, d = events.shape
    result = np.empty(((d + 1) * (d + 2) // 2, n), np.float32)
    result[0] = 1
    centred = np.subtract(events.T, origin[:, None], out=result[1 : d + 1], casting="same_kind")
    row = d + 1
    for i in range(d):
        np.multiply(centred[i], centred[i:], out=result[row : row + d - i])
        row += d - i
    return result


def _exponentiate(terms: Floats) -> Floats:
    """Turn ``terms`` into exp(terms − their column's highest), and return the highest."""
    highest = terms.max(axis=0)
    terms -= highest
    # The floor keeps the arithmetic out of subnormal numbers, which are very slow.
    np.exp(np.maximum(terms, -40, out=terms), out=terms)
    return highest


def _log_sum_exp(terms: Floats) -> Floats:
    highest = _exponentiate(terms)
    return highest + np.log(terms.sum(axis=0))


def share_out(terms: Floats, weights: Floats) -> Floats:
    """Divide each event's weight among the components, given their log densities, in place."""
    _exponentiate(terms)
    terms *= (weights / terms.sum(axis=0)).astype(np.float32)
    return terms


def moments(mixture: Mixture, events: Events, weights: Floats, origin: Floats) -> Floats:
    """The expectation step: each component's weighted sum of :func:`products`."""
    coefficients = mixture.coefficients(origin)
    total = np.zeros(coefficients.shape)
    for start in range(0, len(events), _BLOCK):
        block = products(events[start : start + _BLOCK], origin)
        total += share_out(coefficients @ block, weights[start : start + _BLOCK]) @ block.T
    return total


def from_moments(
    sums: Floats, origin: Floats, spread: Floats, *, total: float, grain: Floats | None = None
) -> Mixture:
    """The maximisation step, with weights as shares of ``total``. Empty components are dropped.

    A few imaginary events with a typical population's ``spread`` keep small components sound.
    ``grain`` is what a component's typical event weighs, since one heavy event is still only one.
    """
    d = len(origin)
    filled = sums[:, 0] > 0.5
    sums, imaginary = sums[filled], d if grain is None else d * grain[filled, None, None]
    full = np.empty((len(sums), d + 1, d + 1))
    rows, columns = np.triu_indices(d + 1)
    full[:, rows, columns] = full[:, columns, rows] = sums
    counts = full[:, :1, :1]
    means = full[:, 1:, :1] / counts
    scatter = full[:, 1:, 1:] - counts * means * means.mT
    typical = np.diag(spread**2)
    covariances = (scatter + imaginary * typical) / (counts + imaginary) + _RIDGE**2 * typical
    return Mixture(counts[:, 0, 0] / total, means[:, :, 0] + origin, covariances)


def seed_mixture(events: Events, k: int, spread: Floats, rng: np.random.Generator) -> Mixture:
    """Up to ``k`` equal, round components, set apart as in k-means++."""
    scaled = events[rng.permutation(len(events))[: 100 * k]] / spread
    chosen = [0]
    nearest = ((scaled - scaled[0]) ** 2).sum(axis=1)
    while len(chosen) < k and nearest.any():
        # The root keeps lone outliers from taking most of the seeds.
        odds = np.sqrt(nearest).cumsum()
        chosen.append(int(np.searchsorted(odds, rng.random() * odds[-1])))
        nearest = np.minimum(nearest, ((scaled - scaled[chosen[-1]]) ** 2).sum(axis=1))
    k = len(chosen)
    return Mixture(
        np.full(k, 1 / k), scaled[chosen] * spread, np.tile(np.diag(spread**2), (k, 1, 1))
    )


def refine(
    mixture: Mixture, events: Events, weights: Floats, spread: Floats, *, rounds: int
) -> Mixture:
    """Expectation-maximisation from ``mixture``. The result's weights sum to one."""
    origin = mixture.centre
    for _ in range(rounds):
        sums = moments(mixture, events, weights, origin)
        mixture = from_moments(sums, origin, spread, total=float(weights.sum()))
    return mixture
