"""Limits in a cytometrist's words: ``SSC+, CD45 dim, CD13-``."""

from collections.abc import Mapping, Sequence

import numpy as np

from marrowmap.core.alpods.conditions import Condition
from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry.frozen import Frozen
from marrowmap.core.cytometry.markers import SCATTER
from marrowmap.core.cytometry.transforms import Transform


class Landmarks(Frozen):
    """The levels of one marker at which the words change, in plot units."""

    weak: float
    """A lower limit under this lets unspecific staining in."""
    negative: float
    """An upper limit under this keeps clear staining out."""
    bright: float
    has_negatives: bool
    """False for CD45 after clean-up, whose low cells are dim and not negative."""


def find_landmarks(marker: str, values: Floats, transform: Transform | None) -> Landmarks:
    """From the cohort's events. Staining is judged on the span from none to the brightest."""
    if marker in SCATTER:
        weak, negative, bright = np.quantile(values, [0.15, 0.7, 0.7]).tolist()
        return Landmarks(weak=weak, negative=negative, bright=bright, has_negatives=True)
    floor, top = np.quantile(values, [0.02, 0.998]).tolist()
    if transform is not None and transform.kind in ("logicle", "arcsinh"):
        # Zero is known here, and a marker that stains nothing must not have its noise called "+".
        floor = float(transform.apply(0))
        top = max(top, floor + 0.4)
    weak, edge, negative = (floor + share * (top - floor) for share in (0.25, 0.35, 0.45))
    stained = values[values >= edge]
    bright = max(float(np.quantile(stained, 0.7)) if len(stained) else top, (negative + top) / 2)
    has_negatives = len(stained) < 0.95 * len(values)
    return Landmarks(weak=weak, negative=negative, bright=bright, has_negatives=has_negatives)


def word(condition: Condition, marks: Landmarks) -> str:
    """One condition, such as ``CD33+`` or ``CD117 not(-)``."""
    low, high, scatter = condition.low, condition.high, condition.marker in SCATTER
    if high is None:
        assert low is not None
        level = _from_below(low, marks, scatter)
    elif low is None or (low < marks.weak and high <= marks.negative and not scatter):
        level = _from_above(high, marks, scatter)
    elif scatter:
        level = " mid"
    else:
        level = " dim" if high <= marks.bright else _from_below(low, marks, scatter)
    return condition.marker + level


def describe(conditions: Sequence[Condition], landmarks: Mapping[str, Landmarks]) -> str:
    return ", ".join(word(condition, landmarks[condition.marker]) for condition in conditions)


def _from_below(low: float, marks: Landmarks, scatter: bool) -> str:
    if low < marks.weak:
        return " not(-)"
    return " bright" if low >= marks.bright and not scatter else "+"


def _from_above(high: float, marks: Landmarks, scatter: bool) -> str:
    if high <= marks.negative:
        return "-"
    if high > marks.bright and not scatter:
        return " not(bright)"
    return " not(+)" if marks.has_negatives else " dim"


def join_words(parts: Sequence[str]) -> str:
    """``a, b and c``."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
