"""The pool of normal marrows: fitted once, and used for every patient."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.errors import InputError
from marrowmap.core.mrd import drift
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.normals import Normals, condense, fit_normals
from marrowmap.core.mrd.phenotype import lookalike
from marrowmap.core.mrd.populations import STRAYS
from marrowmap.core.mrd.sample import Sample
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
class Pool:
    markers: tuple[str, ...]
    normals: Normals
    search_backgrounds: tuple[Background, ...]
    """For each row of enrichment, each normal's highest, as a population where no other has any."""
    usual: drift.Usual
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

    def prominence(self, enrichment: Floats) -> Floats:
        """Enrichment, as a multiple of the least that the search can tell from a normal's."""
        size = self.normals.typical_size
        limits = [[background.limit_of_detection(size)] for background in self.search_backgrounds]
        return (enrichment * STRAYS / limits).max(axis=0)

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


def _assemble(donors: list[Sample], markers: tuple[str, ...], seed: int) -> Pool:
    if not donors:
        raise InputError(NO_NORMALS)
    rng = np.random.default_rng(seed)
    normals, left_out = fit_normals(donors, rng)
    highest, offsets = [], []
    for i, (donor, mixture) in enumerate(zip(normals.donors, left_out, strict=True)):
        rest = normals.digest_donors != i if len(donors) > 1 else normals.digest_donors == i
        others = replace(
            normals,
            mixture=mixture,
            digest=normals.digest[rest],
            digest_donors=normals.digest_donors[rest],
        )
        offsets.append(drift.offsets(donor.draw(drift.DRAWN, rng), others))
        own, enriched = search(donor, others, rng)
        # What is never counted must not raise the bar for what is.
        centres = own.means[: enriched.shape[1], None]
        countable = [not lookalike(centre, normals, markers) for centre in centres]
        highest.append(enriched.max(axis=1, initial=0, where=np.array(countable, bool)))
    backgrounds = tuple(normals.background(STRAYS * row) for row in np.transpose(highest))
    ends = np.array([drift.bright_ends(donor, normals) for donor in donors])
    return Pool(markers, normals, backgrounds, drift.Usual.among(np.array(offsets), ends), seed)
