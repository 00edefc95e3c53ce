"""Gates: regions of a dot plot, and the events inside them."""

from enum import StrEnum
from typing import Annotated, Literal

import numpy as np
from numba import njit
from pydantic import Field

from marrowmap.core.arrays import Events, Floats, Mask
from marrowmap.core.cytometry.frozen import Frozen
from marrowmap.core.cytometry.transforms import Transform

Polygon = Annotated[tuple[tuple[float, float], ...], Field(min_length=3)]


class Step(StrEnum):
    """The steps of clean-up, in the order in which they run."""

    SATURATION = "saturation"
    FLOW = "flow"
    DEBRIS = "debris"
    DOUBLETS = "doublets"
    CD45 = "cd45"
    IMPORTED = "imported"

    @property
    def removes(self) -> str:
        """What the step takes out, in words."""
        return {
            Step.SATURATION: "saturated events",
            Step.FLOW: "unstable flow",
            Step.DEBRIS: "debris",
            Step.DOUBLETS: "doublets",
            Step.CD45: "CD45-negative events",
            Step.IMPORTED: "events outside the imported gate",
        }[self]


class Axis(Frozen):
    """A marker, ``FSC-H``, ``FSC-W`` or ``Time``, on a scale."""

    name: str
    transform: Transform


class Rescue(Frozen):
    """A level of a marker, in plot units, above which an event is kept wherever it lies."""

    axis: Axis
    level: float


class Gate(Frozen):
    """The events to keep: those in any of the polygons, whose corners are in plot units.

    An event beyond the limits of an axis counts as lying at the limit, where plots draw it. A gate
    carries its own scales, so it selects the same events after a panel's transforms are edited.
    """

    x: Axis
    y: Axis
    polygons: tuple[Polygon, ...] = Field(min_length=1)
    rescues: tuple[Rescue, ...] = ()

    def contains(self, x: Floats, y: Floats) -> Mask:
        """Which points, in this gate's plot units, lie in a polygon."""
        x = np.clip(x, *self.x.transform.limits, dtype=np.float32)
        y = np.clip(y, *self.y.transform.limits, dtype=np.float32)
        inside = np.zeros(len(x), dtype=np.bool_)
        for polygon in self.polygons:
            inside |= _in_polygon(x, y, np.array(polygon, dtype=np.float64))
        return inside


class ImportedGate(Frozen):
    """One gate, with its ancestors, of a Gating-ML file or a FlowJo workspace."""

    format: Literal["gating-ml", "flowjo"]
    xml: str = Field(repr=False)
    """The gates alone, without the file names and keywords that can identify a patient."""
    path: tuple[str, ...] = Field(min_length=1)
    """The names of its ancestors, then its own."""


@njit(cache=True, nogil=True)
def _in_polygon(x: Events, y: Events, corners: Floats) -> Mask:
    """The even-odd rule, one edge at a time so that the inner loop vectorises."""
    inside = np.zeros(len(x), dtype=np.bool_)
    for k in range(len(corners)):
        x0, y0, x1, y1 = corners[k - 1, 0], corners[k - 1, 1], corners[k, 0], corners[k, 1]
        if y0 != y1:
            slope = (x1 - x0) / (y1 - y0)
            for i in range(len(x)):
                inside[i] ^= ((y0 > y[i]) != (y1 > y[i])) & (x[i] < x0 + slope * (y[i] - y0))
    return inside
