"""The share of a clone's cells that the gate catches, by which the count is divided."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.mrd.gate import Gate
from marrowmap.core.mrd.saving import Array

_DAYS, _CELLS = 80, 1500
_COMPOSITION = 0.4  # the standard deviation of a component's log share from one day to another
# A clone also changes shape, which moves the logit of recovery and the mean of the caught cells.
_SHAPE_LOGIT, _SHAPE_MEAN = 0.25, 0.1


@dataclass(frozen=True)
class Recovery:
    """A share, with its 95% interval."""

    share: float
    low: float
    high: float


WHOLE = Recovery(1.0, 1.0, 1.0)


@dataclass(frozen=True)
class RecoveryModel:
    """A joint Gaussian, over days, of the logit of recovery and the mean of the cells caught.

    No clone looks the same twice. Where its caught cells lie in a follow-up shows which way it has
    moved, and so how many more lie outside the gate.
    """

    mean: Array
    covariance: Array
    scatter: Array
    """The covariance of single caught cells."""

    @property
    def expected(self) -> Recovery:
        return _from_logit(self.mean[0], self.covariance[0, 0])

    def given(self, cells: Events, background: float) -> Recovery:
        """The recovery where the gate holds ``cells``, up to ``background`` of them normal."""
        # Normal cells in the gate pull the mean aside by their share of about a standard deviation.
        noise = 1 / len(cells) + (background / len(cells)) ** 2 + _SHAPE_MEAN**2
        prior, link = self.covariance[0, 0], self.covariance[0, 1:]
        gain = np.linalg.solve(self.covariance[1:, 1:] + noise * self.scatter, link)
        change = gain @ (cells.mean(axis=0, dtype=float) - self.mean[1:])
        # The model is linear, so it is not trusted far beyond the days that it has seen.
        change = np.clip(change, -3 * np.sqrt(prior), 3 * np.sqrt(prior))
        return _from_logit(self.mean[0] + change, prior - gain @ link)


def fit_recovery(
    gate: Gate, cells: Events, wander: Floats, rng: np.random.Generator
) -> RecoveryModel:
    """Try the gate on the diagnosis' ``cells``, moved and reweighted as on other days."""
    cells = cells[:_CELLS]
    n, d = cells.shape
    moves = (rng.standard_normal((_DAYS, 1, d)) * wander).astype(np.float32)
    passed = (gate.ratio((cells + moves).reshape(-1, d)) > gate.threshold).reshape(_DAYS, n)
    weights = rng.lognormal(0, _COMPOSITION, (_DAYS, len(gate.leukaemic)))
    weights = weights[:, gate.leukaemic.component(cells)]
    # Half a cell on each side keeps the logit and the mean finite on a day when none or all pass.
    caught = weights * (passed + 0.5 / n) / (1 + 1 / n)
    shares = caught.sum(axis=1) / weights.sum(axis=1)
    means = caught @ cells / caught.sum(axis=1, keepdims=True) + moves[:, 0]
    days = np.column_stack([logit(shares), means])
    scatter = np.cov(cells.T, aweights=caught.sum(axis=0)) + np.diag(wander**2)
    return RecoveryModel(days.mean(axis=0), np.cov(days.T), scatter)


def _from_logit(centre: float, variance: float) -> Recovery:
    margin = 1.96 * np.sqrt(variance + _SHAPE_LOGIT**2)
    return Recovery(*expit(centre + margin * np.array([0, -1, 1])).tolist())
