"""Limits on markers, and the events that meet them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from marrowmap.core.alpods.grid import BINS, Box
from marrowmap.core.arrays import Events, Floats, Mask
from marrowmap.core.cytometry.frozen import Frozen


class Condition(Frozen):
    """``low`` ≤ value < ``high``, in plot units, as in Gating-ML. None is no limit."""

    marker: str
    low: float | None = None
    high: float | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low is None and self.high is None:
            raise ValueError("A condition needs a limit.")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise ValueError("The lower limit must be under the upper one.")
        return self


def conditions_of(box: Box, markers: Sequence[str], edges: Floats) -> tuple[Condition, ...]:
    return tuple(
        Condition(
            marker=markers[marker],
            low=float(edges[marker, start]) if start > 0 else None,
            high=float(edges[marker, stop]) if stop < BINS else None,
        )
        for marker, start, stop in box
    )


def select(conditions: Sequence[Condition], markers: Sequence[str], events: Events) -> Mask:
    """The events that meet every condition."""
    inside = np.ones(len(events), dtype=bool)
    for condition in conditions:
        values = events[:, markers.index(condition.marker)]
        if condition.low is not None:
            inside &= values >= condition.low
        if condition.high is not None:
            inside &= values < condition.high
    return inside


def count_frequencies(
    rules: Sequence[Sequence[Condition]], markers: Sequence[str], samples: Sequence[Events]
) -> Floats:
    """The share of each sample's events that meets each rule, shape (rules, samples)."""
    frequencies = np.zeros((len(rules), len(samples)))
    for j, sample in enumerate(samples):
        columns = np.asfortranarray(sample)
        for i, rule in enumerate(rules):
            frequencies[i, j] = np.count_nonzero(select(rule, markers, columns)) / len(columns)
    return frequencies
