"""Putting the markers on a common footing before distances are taken."""

from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from marrowmap.core.arrays import Events, Floats

ScalingMode: TypeAlias = Literal["cohort", "per-sample", "none"]


@dataclass(frozen=True)
class Scaling:
    """The map x ↦ (x − offset) / spread, with both of shape (markers,)."""

    offset: Floats
    spread: Floats

    @classmethod
    def identity(cls, markers: int) -> Self:
        return cls(np.zeros(markers), np.ones(markers))

    @classmethod
    def z_score(cls, events: Events) -> Self:
        """To zero mean and unit variance. A constant marker is only centred."""
        # One column at a time: exact in float64, without a float64 copy of the whole.
        columns = (column.astype(np.float64) for column in events.T)
        offset, spread = np.array([(column.mean(), column.std()) for column in columns]).T
        return cls(offset, np.where(spread > 0, spread, 1.0))

    def apply(self, events: Events) -> Events:
        return ((events - self.offset) / self.spread).astype(np.float32)

    def invert(self, scaled: Floats) -> Floats:
        return scaled * self.spread + self.offset
