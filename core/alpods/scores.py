"""How often diagnoses are right, and whether that is more than chance gives."""

import numpy as np
from scipy.special import betaincinv

from marrowmap.core.arrays import Integers, Mask
from marrowmap.core.cytometry.frozen import Frozen


class Score(Frozen):
    confusion: tuple[tuple[int, ...], ...]
    """Samples. A row is a true class, a column a diagnosis, and the last column is undecided."""
    balanced_accuracy: float
    """The mean over classes of the share diagnosed rightly. Undecided counts as wrong."""
    interval: tuple[float, float]
    """95%, by Clopper and Pearson, with patients and not samples as the trials."""

    @property
    def chance(self) -> float:
        return 1 / len(self.confusion)

    @property
    def better_than_chance(self) -> bool:
        return self.interval[0] > self.chance

    @property
    def right(self) -> int:
        return sum(row[c] for c, row in enumerate(self.confusion))

    @property
    def undecided(self) -> int:
        return sum(row[-1] for row in self.confusion)

    @property
    def samples(self) -> int:
        return sum(map(sum, self.confusion))


def score(
    labels: Integers, diagnoses: Integers, patients: Integers, *, no_rules: Mask | None = None
) -> Score:
    """``diagnoses`` holds a class for each sample, or -1 where it is undecided.

    A sample for which there were ``no_rules`` at all counts as chance.
    """
    classes = int(labels.max()) + 1
    confusion = np.zeros((classes, classes + 1), dtype=int)
    np.add.at(confusion, (labels, diagnoses), 1)
    credit = np.where(False if no_rules is None else no_rules, 1 / classes, labels == diagnoses)
    accuracy = float(np.mean(np.bincount(labels, credit) / np.bincount(labels)))
    # The number of equal trials whose mean would vary as this mean of class means does. A patient
    # with many samples in a class counts for more in it, which leaves fewer trials.
    shares = [np.bincount(patients[labels == c]) / np.sum(labels == c) for c in range(classes)]
    trials = classes**2 / sum(np.square(share).sum() for share in shares)
    right, wrong = accuracy * trials, (1 - accuracy) * trials
    low = betaincinv(right, wrong + 1, 0.025) if right else 0.0
    high = betaincinv(right + 1, wrong, 0.975) if wrong else 1.0
    return Score(confusion=confusion.tolist(), balanced_accuracy=accuracy, interval=(low, high))
