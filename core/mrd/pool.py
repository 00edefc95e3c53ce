"""The pool of normal marrows: fitted once, and used for every patient."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events
from marrowmap.core.errors import InputError
from marrowmap.core.mrd import drift
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.normals import Donor, Normals, condense, fit_normals
from marrowmap.core.mrd.saving import Array
from marrowmap.core.mrd.search import search

FEWEST_NORMALS = 3
"""With fewer, donors' variation is unknown, and no sample is called not-detected."""
ADVISED_NORMALS = 10
FEWEST_EVENTS = 300
NO_NORMALS = (
    "Residual disease is counted against normal marrow from other samples, and there is none. "
    f"Add at least {FEWEST_NORMALS} normal or regenerating marrows stained with the same tube "
    f"({ADVISED_NORMALS} or more are best)."
)


@dataclass(frozen=True)
class FalseFind:
    """What the different-from-normal search finds in a normal that is left out."""

    donor: int
    events: float
    strangeness: float


@dataclass(frozen=True)
class Pool:
    markers: tuple[str, ...]
    normals: Normals
    false_finds: tuple[FalseFind, ...]
    drift_tolerances: Array
    seed: int

    @property
    def size(self) -> int:
        return len(self.normals.donors)

    @property
    def advice(self) -> str:
        """What more the pool needs, or nothing."""
        if self.size >= ADVISED_NORMALS:
            return ""
        have = f"There {'is 1 normal' if self.size == 1 else f'are {self.size} normals'}"
        harm = (
            f"too few to exclude disease, which takes {FEWEST_NORMALS}"
            if self.size < FEWEST_NORMALS
            else "so the limits carry a wide margin"
        )
        return (
            f"{have} in the pool, {harm}. Add normal and regenerating marrows stained with the "
            f"same tube, to make {ADVISED_NORMALS} or more."
        )

    def search_background(self, strangeness: float = 0) -> Background:
        """The share of a normal marrow in which the search finds something nearly this strange."""
        counts = np.zeros(self.size)
        for find in self.false_finds:
            counts[find.donor] += find.events * (find.strangeness >= 0.8 * strangeness)
        return self.normals.background(counts)

    def without(self, normal: int) -> "Pool":
        """The pool as it would be had this normal never been in it."""
        donors = [d for i, d in enumerate(self.normals.donors) if i != normal]
        return _assemble(donors, self.markers, self.seed)


def fit_pool(normals: Iterable[Events], markers: Sequence[str], *, seed: int = 0) -> Pool:
    """Learn normal marrow from the prepared events of each normal, reading one at a time."""
    donors = []
    for number, events in enumerate(normals, 1):
        check_markers(events, markers)
        check_size(events, f"Normal {number}")
        donors.append(condense(events, np.random.default_rng(seed)))
    return _assemble(donors, tuple(markers), seed)


def check_size(events: Events, name: str) -> None:
    """Refuse a normal or a diagnosis that is too small to learn from."""
    if len(events) < FEWEST_EVENTS:
        raise InputError(
            f"{name} has {len(events):,} cells after cleaning, and learning from it takes "
            f"{FEWEST_EVENTS:,}. Use a longer acquisition."
        )


def check_markers(events: Events, markers: Sequence[str]) -> None:
    if events.shape[1] != len(markers):
        raise ValueError(f"The events have {events.shape[1]} markers and the pool {len(markers)}.")


def _assemble(donors: list[Donor], markers: tuple[str, ...], seed: int) -> Pool:
    if not donors:
        raise InputError(NO_NORMALS)
    rng = np.random.default_rng(seed)
    normals = fit_normals(donors, rng)
    false_finds, offsets = [], []
    for i, donor in enumerate(normals.donors):
        alone = replace(normals, donors=(donor,))
        offsets.append(drift.offsets(alone.draw(drift.DRAWN, seed=seed), normals))
        if others := normals.donors[:i] + normals.donors[i + 1 :]:
            false_finds += [
                FalseFind(i, float(donor.weights[find.rows].sum()), find.strangeness)
                for find in search(donor, replace(normals, donors=others), rng)
            ]
    return Pool(markers, normals, tuple(false_finds), drift.tolerances(np.array(offsets)), seed)
