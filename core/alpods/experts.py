"""Populations as fuzzy experts: from a sample's frequencies to a degree for each class."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from marrowmap.core.arrays import Floats, Integers, Mask

Combination: TypeAlias = Literal["product", "minimum", "vote"]
"""The fuzzy conjunction, by either t-norm, or the majority vote. The paper names both."""

UNDECIDED = -1
DECISIVE_ODDS = 2.0
"""How many times the runner-up's degree the winner needs."""
_TAILS = 4
"""Degrees of freedom of the Student densities, which keep one odd population from deciding."""
_LEAST_SPREAD = 0.1
"""In logits. No frequency repeats better than to about a tenth."""


def frequency_floor(sizes: Integers) -> float:
    """The frequency under which differences mean nothing: half an event, or 0.05%."""
    return max(0.5 / float(np.median(sizes)), 5e-4)


def logits(frequencies: Floats, floor: float) -> Floats:
    return np.log((frequencies + floor) / (1 - frequencies + floor))


def cohens_d(scores: Floats, chosen: Mask) -> Floats:
    """The ``chosen`` samples against the rest, along the last axis. Both groups weigh the same."""
    ours, others = scores[..., chosen], scores[..., ~chosen]
    variance = (ours.var(axis=-1, ddof=1) + others.var(axis=-1, ddof=1)) / 2
    return (ours.mean(axis=-1) - others.mean(axis=-1)) / np.sqrt(variance + _LEAST_SPREAD**2)


@dataclass(frozen=True)
class Experts:
    """How each population's frequency is distributed in each class, in logits."""

    centres: Floats
    """Shape (populations, classes)."""
    spreads: Floats
    floor: float

    @classmethod
    def fit(cls, frequencies: Floats, labels: Integers, classes: int, floor: float) -> Self:
        """``frequencies`` has shape (populations, samples)."""
        scores = logits(frequencies, floor)
        groups = [scores[:, labels == c] for c in range(classes)]
        sizes = np.bincount(labels, minlength=classes)
        squares = np.stack([group.var(axis=1) for group in groups], axis=1) * sizes
        pooled = squares.sum(axis=1, keepdims=True) / (len(labels) - classes)
        # Classes keep their own spreads, since leukaemias differ far more than normal marrows do.
        # One sample's worth of the pooled variance steadies a small class.
        variances = (squares + pooled) / sizes * (1 + 1 / sizes)
        centres = np.stack([group.mean(axis=1) for group in groups], axis=1)
        return cls(centres, np.sqrt(variances + _LEAST_SPREAD**2), floor)

    def degrees(self, frequencies: Floats) -> Floats:
        """Bayes posteriors with even priors, shape (populations, samples, classes).

        Beyond the outermost class centres a degree stays level, so more of a population never
        counts as less "many".
        """
        centres, spreads = self.centres[:, None], self.spreads[:, None]
        scores = logits(frequencies, self.floor)[..., None]
        scores = np.clip(scores, centres.min(2, keepdims=True), centres.max(2, keepdims=True))
        densities = (1 + ((scores - centres) / spreads) ** 2 / _TAILS) ** -((_TAILS + 1) / 2)
        densities /= spreads
        return densities / densities.sum(axis=2, keepdims=True)

    def many(self, degrees: Floats) -> Floats:
        """The membership of "many", shape (populations, samples). That of "few" is the rest.

        It is the posterior of the classes whose centre lies in the upper half of their range.
        """
        middle = (self.centres.min(axis=1) + self.centres.max(axis=1)) / 2
        return (degrees * (self.centres > middle[:, None])[:, None]).sum(axis=2)


def combine(degrees: Floats, how: Combination = "product") -> Floats:
    """The experts' joint degrees, shape (samples, classes), which add up to 1."""
    if len(degrees) == 0:
        joint = np.ones(degrees.shape[1:])
    elif how == "vote":
        joint = (degrees == degrees.max(axis=2, keepdims=True)).sum(axis=0)
    else:
        joint = degrees.prod(axis=0) if how == "product" else degrees.min(axis=0)
    return joint / joint.sum(axis=1, keepdims=True)


def decide(degrees: Floats, how: Combination = "product") -> Integers:
    """Each sample's class, or ``UNDECIDED``."""
    joint = combine(degrees, how)
    second, first = np.sort(joint, axis=1)[:, -2:].T
    clear = first > second * (1 if how == "vote" else DECISIVE_ODDS)
    return np.where(clear, joint.argmax(axis=1), UNDECIDED)
