"""Simulated donors and patients, and the samples that can be taken from them.

A sample is fixed by its person, its ``seed`` and what was asked of the specimen. Change any of
these and it is another day's specimen, with fresh cells and fresh staining.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict, Unpack

import numpy as np

from marrowmap.core.errors import InputError
from marrowmap.core.simulation import tissue
from marrowmap.core.simulation.instrument import INSTRUMENTS, Instrument
from marrowmap.core.simulation.leukaemia import (
    DIFFICULTY_SHARES,
    SEPARATIONS,
    Clone,
    Difficulty,
    draw_clones,
    shift_clone,
)
from marrowmap.core.simulation.mixture import Mixture
from marrowmap.core.simulation.populations import LABELS, LEUKAEMIC
from marrowmap.core.simulation.sample import SimulatedSample, acquire
from marrowmap.core.simulation.tissue import MARKER_VARIATION, Variation


class Run(TypedDict, total=False):
    """The options that every sample takes."""

    seed: int
    """Default 0."""
    instrument: Instrument
    """Default ``INSTRUMENTS[0]``."""
    clog: bool
    """Default False."""


def stream(*key: object) -> np.random.Generator:
    """A generator of its own for each key, so that no draw depends on what was drawn before it."""
    return np.random.default_rng(list(hashlib.sha256("/".join(map(str, key)).encode()).digest()))


@dataclass(frozen=True, eq=False)
class Donor:
    """A healthy person."""

    name: str
    variation: Variation

    def marrow(
        self,
        events: int,
        *,
        regenerating: bool = False,
        blood_percent: float = 0,
        **run: Unpack[Run],
    ) -> SimulatedSample:
        """Marrow with no leukaemia, ``blood_percent`` of whose CD45-expressing cells are blood."""
        return self._sample("marrow", events, run, regenerating, blood_percent)

    def blood(self, events: int, **run: Unpack[Run]) -> SimulatedSample:
        return self._sample("blood", events, run, regenerating=False, blood_percent=100)

    def _sample(
        self,
        kind: str,
        events: int,
        run: Run,
        regenerating: bool,
        blood_percent: float,
        leukaemia: tuple[tuple[Clone, float], ...] = (),
        percent: float = 0,
    ) -> SimulatedSample:
        if events < 1 or not (0 <= percent <= 100 and 0 <= blood_percent <= 100):
            raise InputError("A simulated sample needs some events, and percentages of 0 to 100.")
        asked = (kind, bool(regenerating), float(blood_percent), float(percent))
        rng = stream(self.name, *asked, run.get("seed", 0))
        today = self.variation + Variation.draw(rng, brightness=0.1, shares=0.2)
        normal = tissue.marrow(today, regeneration=regenerating * rng.uniform(0.5, 1.4))
        parts = [normal.making_up(100 - percent)]

        # Treatment selects among clones, and no clone looks quite the same twice.
        shares = np.array([share * rng.lognormal(0, 0.5) for _, share in leukaemia])
        for (clone, _), share, label in zip(leukaemia, shares, LEUKAEMIC, strict=False):
            cells = clone.phenotype.mixture(LABELS.index(label))
            cells = cells.shifted(today.markers + rng.normal(0, 0.1 * MARKER_VARIATION))
            parts.append(cells.making_up(percent * share / shares.sum()))

        return acquire(
            Mixture.join(*parts).making_up(100 - blood_percent),
            tissue.blood(today).making_up(blood_percent),
            rng,
            name=f"simulated {self.name} {kind}.fcs",
            events=events,
            instrument=run.get("instrument", INSTRUMENTS[0]),
            clog=run.get("clog", False),
        )


@dataclass(frozen=True, eq=False)
class Patient(Donor):
    """A person with AML. Their ``marrow`` and ``blood`` are free of it."""

    difficulty: Difficulty
    clones: tuple[Clone, ...]
    clone_shares: tuple[float, ...]
    """Typical shares of the leukaemia, which each sample varies."""
    blast_percent: float
    """The leukaemic share at diagnosis."""

    @cached_property
    def shifted_clones(self) -> tuple[Clone, ...]:
        rng = stream(self.name, "shift")
        return tuple(shift_clone(clone, self.difficulty, rng) for clone in self.clones)

    def diagnosis(
        self, events: int, *, percent: float | None = None, **run: Unpack[Run]
    ) -> SimulatedSample:
        """Marrow at diagnosis, leukaemic to ``percent``: by default the patient's own share."""
        leukaemia = tuple(zip(self.clones, self.clone_shares, strict=True))
        percent = self.blast_percent if percent is None else percent
        return self._sample("diagnosis", events, run, False, 0, leukaemia, percent)

    def follow_up(
        self,
        events: int,
        *,
        percent: float,
        regenerating: bool = False,
        shifted: bool = False,
        blood_percent: float = 0,
        **run: Unpack[Run],
    ) -> SimulatedSample:
        """Marrow whose CD45-expressing cells are ``percent`` leukaemic, before blood dilutes it."""
        clones = self.shifted_clones if shifted else self.clones
        leukaemia = tuple(zip(clones, self.clone_shares, strict=True))
        kind = "shifted follow-up" if shifted else "follow-up"
        return self._sample(kind, events, run, regenerating, blood_percent, leukaemia, percent)


def simulate_donor(seed: int) -> Donor:
    """The healthy donor of this seed, who is unrelated to the patient of the same seed."""
    name = f"donor {seed}"
    return Donor(name, _constitution(name))


def simulate_patient(
    seed: int, *, difficulty: Difficulty | None = None, clones: int | None = None
) -> Patient:
    """The patient of this seed, with one to three ``clones``. What is not asked for is drawn."""
    if difficulty not in (None, *SEPARATIONS) or clones not in (None, 1, 2, 3):
        raise InputError(
            f"A simulated patient has 1 to 3 clones, and a difficulty among {list(SEPARATIONS)}."
        )
    name = f"patient {seed}"
    rng = stream(name, "leukaemia")
    drawn_difficulty = list(SEPARATIONS)[rng.choice(len(SEPARATIONS), p=DIFFICULTY_SHARES)]
    drawn_clones = int(rng.choice([1, 2, 3], p=[0.5, 0.35, 0.15]))
    difficulty, clones = difficulty or drawn_difficulty, clones or drawn_clones
    blast_percent = 20 + 72 * rng.beta(1.6, 1.6)
    shares = np.sort(rng.dirichlet(np.full(clones, 2.5)))[::-1]
    return Patient(
        name,
        _constitution(name),
        difficulty,
        draw_clones(clones, difficulty, rng),
        tuple(shares.tolist()),
        blast_percent,
    )


def _constitution(name: str) -> Variation:
    return Variation.draw(stream(name), brightness=0.16, shares=0.28)
