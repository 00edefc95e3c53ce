"""The labelled samples that rules are learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.errors import InputError

MOST_CLASSES = 9
FEWEST_PATIENTS = 3
"""In each class: one to hold out, and two to show how the class varies."""
DRAWN_EVENTS = 700_000
FEWEST_DRAWN = 2_000
"""From each sample, however many samples there are."""


@dataclass(frozen=True)
class Cases:
    """Prepared samples, each with a class and a patient. Build it with :meth:`of`."""

    markers: tuple[str, ...]
    classes: tuple[str, ...]
    events: tuple[Events, ...]
    labels: Integers
    """Each sample's place in ``classes``."""
    patients: Integers
    """Equal for samples of one patient."""

    @classmethod
    def of(
        cls,
        markers: Sequence[str],
        events: Sequence[Events],
        labels: Sequence[str],
        patients: Sequence[str | None] | None = None,
    ) -> Self:
        """A sample with no patient counts as a patient of its own."""
        classes, numbers = number_cases(labels, patients or [None] * len(labels))
        if any(len(sample) == 0 for sample in events):
            raise InputError("A sample has no cells left after clean-up. Leave it out.")
        indices = np.array([classes.index(label) for label in labels])
        return cls(tuple(markers), classes, tuple(events), indices, numbers)

    def subset(self, rows: Integers) -> Self:
        events = tuple(self.events[row] for row in rows)
        return replace(self, events=events, labels=self.labels[rows], patients=self.patients[rows])

    def draw(self, total: int = DRAWN_EVENTS, *, seed: int = 0, fewest: int = FEWEST_DRAWN) -> Self:
        """The same number of events from each sample, or all that it has."""
        quota = max(fewest, total // len(self.events))
        rng = np.random.default_rng(seed)
        drawn = tuple(
            sample[np.sort(rng.choice(len(sample), quota, replace=False))]
            if len(sample) > quota
            else sample
            for sample in self.events
        )
        return replace(self, events=drawn)

    def pooled(self) -> tuple[Events, Integers, Floats]:
        """All the events in one column-major array, with the class and the weight of each."""
        sizes = [len(sample) for sample in self.events]
        events = np.asfortranarray(np.concatenate(self.events))
        return events, np.repeat(self.labels, sizes), np.repeat(self.weights(), sizes)

    def weights(self) -> Floats:
        """The weight of one event of each sample.

        Classes weigh the same, as do the patients of a class and the samples of a patient. All
        the events together weigh 1.
        """
        pairs, pair, samples = np.unique(
            self.patients * len(self.classes) + self.labels, return_inverse=True, return_counts=True
        )
        patients = np.bincount(pairs % len(self.classes))[self.labels]
        sizes = np.array([len(sample) for sample in self.events])
        return 1 / (len(self.classes) * patients * samples[pair] * sizes)


def glimpse(samples: Sequence[Events], total: int = 30_000) -> Events:
    """About ``total`` events, spaced through each sample: enough for a quantile or a plot."""
    each = max(1, total // len(samples))
    some = [sample[:: max(1, len(sample) // each)] for sample in samples]
    return np.asfortranarray(np.concatenate(some))


def number_cases(
    labels: Sequence[str | None], patients: Sequence[str | None]
) -> tuple[tuple[str, ...], Integers]:
    """The classes and a number for each sample's patient, if rules can be learnt from them."""
    classes = tuple(sorted({label for label in labels if label is not None}))
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"Rules tell 2 to {MOST_CLASSES} classes apart, and this label has {len(classes)}. "
            "Choose another label, or other classes."
        )
    seen: dict[object, int] = {}
    numbers = [seen.setdefault(name or row, len(seen)) for row, name in enumerate(patients)]
    for name in classes:
        count = len({n for n, label in zip(numbers, labels, strict=True) if label == name})
        if count < FEWEST_PATIENTS:
            raise InputError(
                f"The class “{name}” has samples of only {count} "
                f"{'patient' if count == 1 else 'patients'}, and each class needs "
                f"{FEWEST_PATIENTS} or more. Add samples, or leave their label blank."
            )
    return classes, np.array(numbers)
