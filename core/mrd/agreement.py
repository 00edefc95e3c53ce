"""Agreement of our results with a lab's own values."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, stdtrit

from marrowmap.core.cytometry.sample import LabValue
from marrowmap.core.mrd.result import Result
from marrowmap.core.mrd.status import Status

MOLECULAR_CUTOFF = 0.02
"""A transcript ratio, in percent. It shares neither a scale nor a threshold with flow."""


@dataclass(frozen=True)
class Proportion:
    hits: int
    total: int

    @property
    def share(self) -> float | None:
        return self.hits / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 95% interval (Clopper and Pearson)."""
        hits, misses = self.hits, self.total - self.hits
        return (
            float(betaincinv(hits, misses + 1, 0.025)) if hits else 0.0,
            float(betaincinv(hits + 1, misses, 0.975)) if misses else 1.0,
        )

    def __str__(self) -> str:
        if self.share is None:
            return "no samples"
        low, high = self.interval
        return f"{self.share:.1%} ({self.hits}/{self.total}; 95% interval {low:.1%} to {high:.1%})"


@dataclass(frozen=True)
class Concordance:
    sensitivity: Proportion
    specificity: Proportion
    left_out: int
    """Pairs in which our result is inadequate, or the lab's does not say."""


@dataclass(frozen=True)
class BlandAltman:
    """On a log scale, so that differences are ratios of our percent to the lab's."""

    used: tuple[int, ...]
    """The places of the pairs in which both sides measured disease."""
    means: tuple[float, ...]
    """Geometric."""
    ratios: tuple[float, ...]
    bias: float
    bias_interval: tuple[float, float]
    limits: tuple[float, float]
    """The 95% limits of agreement."""


def agrees(result: Result, value: LabValue, *, cutoff: float) -> bool | None:
    """Whether both are positive or neither is; None where either does not say.

    ``cutoff`` is the one for the lab's value: the flow cut-off, or :data:`MOLECULAR_CUTOFF`.
    """
    theirs = value.reaches(cutoff)
    if theirs is None or result.status is Status.INADEQUATE:
        return None
    return theirs == (result.status is Status.POSITIVE)


def concordance(pairs: Iterable[tuple[Result, LabValue]], *, cutoff: float) -> Concordance:
    """Our sensitivity and specificity, taking the lab's values as the truth."""
    calls = [
        (value.reaches(cutoff), agrees(result, value, cutoff=cutoff)) for result, value in pairs
    ]

    def among(truth: bool) -> Proportion:
        hits = calls.count((truth, True))
        return Proportion(hits, hits + calls.count((truth, False)))

    return Concordance(among(True), among(False), sum(same is None for _, same in calls))


def bland_altman(pairs: Iterable[tuple[Result, LabValue]]) -> BlandAltman | None:
    """Compare with the lab's flow MRD. None with fewer than three pairs measured on both sides."""
    logs = {
        i: (math.log(result.percent), math.log(value.percent))
        for i, (result, value) in enumerate(pairs)
        if value.state == "measured"
        and value.percent
        and result.percent
        and result.events >= result.limit_of_detection.events
    }
    if len(logs) < 3:
        return None
    ours, theirs = np.transpose(list(logs.values()))
    bias, spread = (ours - theirs).mean(), (ours - theirs).std(ddof=1)
    error = stdtrit(len(logs) - 1, 0.975) * spread / math.sqrt(len(logs))
    return BlandAltman(
        tuple(logs),
        tuple(np.exp((ours + theirs) / 2).tolist()),
        tuple(np.exp(ours - theirs).tolist()),
        math.exp(bias),
        (math.exp(bias - error), math.exp(bias + error)),
        (math.exp(bias - 1.96 * spread), math.exp(bias + 1.96 * spread)),
    )
