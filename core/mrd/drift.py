"""How far a sample's normal populations lie from where the reference normals have them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.mrd.mixture import moments
from marrowmap.core.mrd.normals import Normals
from marrowmap.core.mrd.populations import reach
from marrowmap.core.mrd.sample import Sample
from marrowmap.core.mrd.saving import Array

DRAWN = 3000
_ROUNDS = 6
_BRIGHT = 0.998  # a quantile that even the CD34+ precursors reach


@dataclass(frozen=True)
class Drift:
    marker: str
    shift: float
    """In standard deviations of a typical population; positive is brighter."""
    tolerance: float

    @property
    def excessive(self) -> bool:
        return abs(self.shift) > self.tolerance


@dataclass(frozen=True)
class Usual:
    """What the normals themselves show, by marker."""

    offset_tolerances: Array
    bright_ends: Array
    fading_tolerances: Array

    @classmethod
    def among(cls, offsets: Floats, ends: Floats) -> "Usual":
        """From a row of each for every normal: four times their scatter, and a spread at least."""
        middle = np.median(ends, axis=0)
        scatter = np.sqrt(
            (np.array([offsets, ends - middle]) ** 2).sum(axis=1) / max(1, len(ends) - 1)
        )
        return cls(np.maximum(1, 4 * scatter[0]), middle, np.maximum(1.5, 4 * scatter[1]))


def assess_drift(
    events: Events, normals: Normals, usual: Usual, markers: Sequence[str]
) -> tuple[Drift, ...]:
    """For each marker, the worse of its offset and its fading. Disease may brighten any marker."""
    moves = offsets(events[:: max(1, len(events) // DRAWN)], normals)
    ends = np.quantile(events[:: max(1, len(events) // 30_000)], _BRIGHT, axis=0) / normals.spread
    fading = np.minimum(0, ends - usual.bright_ends)
    faded = -fading / usual.fading_tolerances > np.abs(moves) / usual.offset_tolerances
    shifts = np.where(faded, fading, moves)
    tolerances = np.where(faded, usual.fading_tolerances, usual.offset_tolerances)
    return tuple(map(Drift, markers, shifts.tolist(), tolerances.tolist()))


def offsets(events: Events, normals: Normals) -> Floats:
    """The move of the normal mixture that best fits ``events``, in units of its spread.

    The proportions are free and cells unlike any normal one are ignored, so that neither
    regeneration nor leukaemia passes for drift.
    """
    d = events.shape[1]
    mixture, origin = normals.mixture, normals.mixture.centre
    offset = np.zeros(d, np.float32)
    for _ in range(_ROUNDS):
        moved = events - offset
        distance = mixture.distance(moved)
        # After gross drift no cell is like a normal one, and the likest have to lead the way.
        alike = distance <= max(reach(d, 0.999), float(np.quantile(distance, 0.02)))
        sums = moments(mixture, moved, alike.astype(np.float32), origin)
        counts = sums[:, 0]
        gaps = sums[:, 1 : d + 1] - counts[:, None] * (mixture.means - origin)
        information = np.tensordot(counts, mixture.precisions, 1)
        offset += np.linalg.solve(information, np.einsum("kij,kj->i", mixture.precisions, gaps))
        mixture = replace(mixture, weights=normals.plausible(counts / counts.sum()))
    return offset / normals.spread


def bright_ends(donor: Sample, normals: Normals) -> Floats:
    """Where each marker's brightest normal population lies, in units of the spread.

    Most cells are negative for most markers, so a faded or forgotten antibody hardly moves the
    mixture. It shows here.
    """
    ends = np.quantile(donor.events, _BRIGHT, axis=0, weights=donor.weights, method="inverted_cdf")
    return ends / normals.spread
