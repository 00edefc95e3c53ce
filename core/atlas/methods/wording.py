"""Scores and movements in a haematologist's words."""

from collections.abc import Sequence

import numpy as np

from marrowmap.core.arrays import Floats
from marrowmap.core.atlas.methods.movement import Movement
from marrowmap.core.atlas.methods.prediction import Accuracy

CLEAR, PARTLY = 0.5, 0.25
"""Kaufman and Rousseeuw's silhouettes for a reasonable structure, and for a weak one."""
_NOTABLE, _MARKED = 0.2, 0.75
"""In standard deviations: the shift of a whole sample, and the offset of one node."""


def separation(silhouette: float) -> str:
    if silhouette > CLEAR:
        return "separate clearly"
    return "separate in part" if silhouette > PARTLY else "overlap"


def accuracy_text(accuracy: Accuracy) -> str:
    (cleared, false_alarms), (missed, found) = accuracy.confusion
    return (
        f"With each of {accuracy.patients} patients left out, it called {found} of "
        f"{found + missed} positive and {cleared} of {cleared + false_alarms} negative follow-ups "
        f"rightly: a balanced accuracy of {accuracy.balanced:.0%}, where guessing gives 50%."
    )


def probability_text(probability: float, accuracy: Accuracy) -> str:
    chance = f"{probability:.0%}"
    if not 0.01 <= probability <= 0.99:
        chance = "under 1%" if probability < 0.5 else "over 99%"
    return (
        f"Starting from even odds, the map puts the probability that this follow-up is positive "
        f"by {accuracy.assay} MRD at {chance}. It learnt that from other patients only."
    )


def phenotype(offsets: Floats, markers: Sequence[str]) -> str:
    """A node, from its row of ``standard_centres``."""
    marked = _top(offsets, _MARKED)
    parts = [
        f"{word} {', '.join(names)}"
        for word, sign in (("high", 1), ("low", -1))
        if (names := [markers[i] for i in marked if sign * offsets[i] > 0])
    ]
    return "; ".join(parts) or "near the cohort's mean"


def step(change: Floats, markers: Sequence[str]) -> str:
    """A move between two nodes, from the difference of their ``standard_centres``."""
    largest = _top(change, np.abs(change).max() / 2)
    return ", ".join(f"{markers[i]} {'up' if change[i] > 0 else 'down'}" for i in largest)


def movement_text(movement: Movement, markers: Sequence[str]) -> str:
    if not movement.moves:
        return "No cells have to move."
    along = _joined([markers[i] for i in _top(movement.efforts, movement.efforts.max() / 3)])
    changes = [
        f"{word} in {_joined(names)}"
        for word, sign in (("higher", 1), ("lower", -1))
        if (names := [markers[i] for i in _top((sign * movement.shifts).clip(0), _NOTABLE)])
    ]
    net = f"Overall they end {', and '.join(changes)}." if changes else "No mean shifts far."
    return f"Cells move mostly along {along}. {net}"


def _top(values: Floats, least: float) -> list[int]:
    return [int(i) for i in np.argsort(-np.abs(values))[:3] if abs(values[i]) >= least]


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
