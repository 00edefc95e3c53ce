"""Explaining a map by the cells that have to move: between two samples, or along an axis."""

from dataclasses import dataclass

import numpy as np

from marrowmap.core.arrays import Floats
from marrowmap.core.atlas.atlas import Atlas
from marrowmap.core.atlas.nodes import standard_centres
from marrowmap.core.atlas.quantization import Quantization
from marrowmap.core.atlas.transport import squared_distances, transport

_MOST_MOVES = 10


@dataclass(frozen=True)
class Move:
    source: int
    target: int
    mass: float
    """The share of all cells that take this route."""
    effort: float
    """Its share of the squared Wasserstein distance."""


@dataclass(frozen=True)
class Movement:
    """The cheapest way to turn one measure into another on the same nodes."""

    before: Floats
    after: Floats
    """Both of shape (K,)."""
    moves: list[Move]
    """Those that take the most effort, in order."""
    efforts: Floats
    """Shape (markers,): each one's share of the squared distance. Opposite moves both count."""
    shifts: Floats
    """Shape (markers,): the change in each one's mean, in the cohort's standard deviations."""


def movement(quantization: Quantization, before: Floats, after: Floats) -> Movement:
    centres = quantization.quantizer.centres
    costs = squared_distances(centres)
    found = transport(before, after, costs)
    sources, targets = np.nonzero(found.plan * costs > 1e-12 * costs.mean())
    masses = found.plan[sources, targets]
    efforts = masses[:, None] * (centres[targets] - centres[sources]) ** 2 / (found.cost or 1)
    moves = [
        Move(int(sources[i]), int(targets[i]), float(masses[i]), float(efforts[i].sum()))
        for i in np.argsort(-efforts.sum(axis=1))[:_MOST_MOVES]
    ]
    shifts = (after - before) @ standard_centres(quantization)
    return Movement(before, after, moves, efforts.sum(axis=0), shifts)


def axis_ends(atlas: Atlas, axis: int) -> tuple[Floats, Floats]:
    """The mean measures (K,) of the samples below and above the middle of an axis.

    Each sample counts by its distance from the middle. The difference between the two is then
    proportional to the regression of node weights on this axis, and owes nothing to the others.
    """
    along = atlas.coordinates[:, axis]
    low, high = (
        np.average(atlas.quantization.weights, axis=0, weights=side.clip(0))
        for side in (-along, along)
    )
    return low, high
