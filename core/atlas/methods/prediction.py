"""Predicting a follow-up's MRD status from its place on a map (Gachon et al., section 3.4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from marrowmap.core.arrays import Floats, Integers, Mask
from marrowmap.core.atlas.projection import fit_projection
from marrowmap.core.cytometry.classes import Assay, Cutoffs, SampleClass, sample_class
from marrowmap.core.cytometry.frozen import Frozen
from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.progress import Progress, silent

FEWEST_PATIENTS = 3
"""With a positive follow-up, and with a negative one."""
SHUFFLES, LEVEL, MOST_FOLDS = 999, 0.025, 30
_STATUSES = {SampleClass.NEGATIVE: 0, SampleClass.POSITIVE: 1}


@dataclass(frozen=True)
class Outcomes:
    """What there is to learn from. In both arrays (samples,), −1 is unknown."""

    assay: Assay
    patients: Integers
    statuses: Integers
    """1 for a positive follow-up of a known patient, and 0 for a negative one."""

    def patients_with(self, status: int) -> int:
        return len(set(self.patients[self.statuses == status]))

    @property
    def enough(self) -> bool:
        return min(self.patients_with(0), self.patients_with(1)) >= FEWEST_PATIENTS


def find_outcomes(infos: Sequence[SampleInfo], cutoffs: Cutoffs) -> Outcomes:
    """By the molecular assay, as in the paper, unless only the flow values are enough."""
    names = sorted({info.patient for info in infos if info.patient})
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(names)}
    patients = np.array([numbers.get(info.patient, -1) for info in infos])

    def by(assay: Assay) -> Outcomes:
        classes = (sample_class(info, cutoffs, assay) or SampleClass.UNKNOWN for info in infos)
        statuses = [_STATUSES.get(name, -1) for name in classes]
        return Outcomes(assay, patients, np.where(patients >= 0, statuses, -1))

    molecular, flow = by("molecular"), by("flow")
    return flow if flow.enough and not molecular.enough else molecular


class Accuracy(Frozen):
    """How the follow-ups of patients who were left out were called."""

    assay: Assay
    patients: int
    confusion: tuple[tuple[int, int], tuple[int, int]]
    """A row is the lab's status and a column the call; negative, then positive."""
    p_value: float
    """The share of shuffles of the statuses that were predicted at least as well."""

    @property
    def balanced(self) -> float:
        return sum(row[status] / sum(row) for status, row in enumerate(self.confusion)) / 2

    @property
    def beats_chance(self) -> bool:
        return self.p_value <= LEVEL and self.balanced > 0.5


@dataclass(frozen=True)
class Predictor:
    accuracy: Accuracy
    models: Floats
    """Shape (samples + 1, features + 1): for each sample, the slopes and intercept learnt without
    its patient. The last row, for a new patient, was learnt from everybody."""


def probability(model: Floats, vector: Floats) -> float:
    """That the follow-up is positive, starting from even odds."""
    return float(expit(vector @ model[:-1] + model[-1]))


def learn_status(
    vectors: Floats, outcomes: Outcomes, *, seed: int = 0, progress: Progress = silent
) -> Predictor:
    """Logistic regression on three components of ``vectors`` (samples, features).

    Each patient is left out in turn, diagnosis and all, from both the PCA and the regression; past
    ``MOST_FOLDS`` patients, several at a time. All of that is repeated on shuffled statuses.
    """
    known = outcomes.statuses >= 0
    patients = outcomes.patients[known]
    rng = np.random.default_rng(seed)
    truths = shuffle_by_patient(outcomes.statuses[known] == 1, patients, rng)
    everybody, _ = _fit_fold(vectors, vectors[known], truths[:1], vectors[known])
    models, calls = np.tile(everybody, (len(vectors) + 1, 1)), np.empty_like(truths)
    order = rng.permutation(np.unique(patients))
    folds = np.array_split(order, min(MOST_FOLDS, len(order)))
    for done, fold in enumerate(folds):
        progress("Predicting each patient from the others", done / len(folds))
        out = np.isin(outcomes.patients, fold)
        models[np.flatnonzero(out)], calls[:, out[known]] = _fit_fold(
            vectors[~out], vectors[known & ~out], truths[:, ~out[known]], vectors[known & out]
        )
    right = calls == truths
    scores = right.mean(axis=1, where=truths) + right.mean(axis=1, where=~truths)
    accuracy = Accuracy(
        assay=outcomes.assay,
        patients=len(order),
        confusion=np.bincount(2 * truths[0] + calls[0], minlength=4).reshape(2, 2).tolist(),
        p_value=float(np.mean(scores >= scores[0] - 1e-9)),
    )
    return Predictor(accuracy, models)


def shuffle_by_patient(positive: Mask, patients: Integers, rng: np.random.Generator) -> Mask:
    """``positive`` (n,), over ``SHUFFLES`` rows in which patients have swapped their statuses.

    A patient's follow-ups tend to look alike and to share a status, so shuffling them one by one
    would make luck look rarer than it is. Whole sets are swapped between patients who have as
    many follow-ups, and shuffled within the patient (Winkler et al. 2015).
    """
    rows = np.tile(positive, (SHUFFLES + 1, 1))
    own = [np.flatnonzero(patients == patient) for patient in np.unique(patients)]
    for size in sorted(set(map(len, own))):
        sets = np.array([indices for indices in own if len(indices) == size])
        swaps = rng.permuted(np.tile(np.arange(len(sets)), (SHUFFLES, 1)), axis=1)
        rows[1:, sets] = rng.permuted(positive[sets[swaps]], axis=2)
    return rows


def _fit_fold(
    samples: Floats, learning: Floats, truths: Mask, tested: Floats
) -> tuple[Floats, Mask]:
    """The model for the first row of ``truths``, and every row's calls of the ``tested``."""
    axes = fit_projection(samples).axes[:3]
    spread, middle = (learning @ axes.T).std(axis=0), learning.mean(axis=0)
    axes = axes / np.where(spread > 1e-9 * spread.max(), spread, np.inf)[:, None]
    fitted = fit_logistic((learning - middle) @ axes.T, truths)
    slopes, intercepts = fitted[:, :-1], fitted[:, -1:]
    calls = slopes @ axes @ (tested - middle).T + intercepts > 0
    return np.append(slopes[0] @ axes, intercepts[0] - slopes[0] @ axes @ middle), calls


def fit_logistic(x: Floats, truths: Mask) -> Floats:
    """Slopes and then the intercept (rows, p + 1) on ``x`` (n, p), for each row of ``truths``.

    This is scikit-learn's ``LogisticRegression(class_weight="balanced")``, by Newton's method on
    all the rows at once, since the shuffles need tens of thousands of fits.
    """
    design = np.column_stack([x, np.ones(len(x))])
    size = design.shape[1]
    products = (design[:, :, None] * design[:, None]).reshape(len(x), -1)
    positives = truths.sum(axis=1, keepdims=True)
    weights = len(x) / (2 * np.where(truths, positives, len(x) - positives))
    ridge = np.append(np.ones(size - 1), 1e-6)  # The intercept stays finite with one class.
    fitted = np.zeros((len(truths), size))
    for _ in range(100):
        p = expit(fitted @ design.T)
        gradient = (weights * (p - truths)) @ design + ridge * fitted
        hessian = ((weights * p * (1 - p)) @ products).reshape(-1, size, size) + np.diag(ridge)
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        fitted -= step / np.abs(step).max(axis=1, keepdims=True).clip(1)
        if np.abs(step).max() < 1e-5:
            return fitted
    raise ArithmeticError("The logistic regression did not converge.")
