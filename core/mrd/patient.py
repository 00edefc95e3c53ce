"""A patient's own leukaemic phenotype, learnt from the diagnosis."""

from dataclasses import dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.gate import Gate, fit_gate
from marrowmap.core.mrd.mixture import refine, seed_mixture
from marrowmap.core.mrd.phenotype import best_pairs, describe
from marrowmap.core.mrd.pool import Pool, check_markers, check_size
from marrowmap.core.mrd.populations import are_abnormal, group
from marrowmap.core.mrd.recovery import Recovery, expected_recovery
from marrowmap.core.mrd.saving import Array

_FITTED = 20_000
_COMPONENTS = 18
_KEPT = 1500  # cells kept of each clone
_LEAST_CLONE = 0.03  # of the abnormal cells
_LEAST_LEUKAEMIA = 0.02  # of the diagnosis


@dataclass(frozen=True)
class Clone:
    percent: float
    """Of the diagnosis' cells."""
    phenotype: str
    pairs: tuple[tuple[str, str], ...]
    cells: Array
    """A draw of its events at diagnosis."""
    recovery: Recovery
    background: Background


@dataclass(frozen=True)
class Tracker:
    """All that is needed to count a patient's clones in another sample."""

    gate: Gate
    clone_of: Array
    """The clone of each component of the gate's leukaemic mixture."""
    recovery: Recovery
    background: Background

    def clones(self, events: Events) -> Integers:
        return self.clone_of[self.gate.leukaemic.component(events)]


@dataclass(frozen=True)
class PatientModel:
    clones: tuple[Clone, ...]
    """Largest first. There are none if the diagnosis has no abnormal population."""
    tracker: Tracker | None
    rows: Array
    """The leukaemic events of the diagnosis."""
    percent: float

    @property
    def summary(self) -> str:
        if not self.clones:
            return (
                "The diagnosis has no population that this tube tells from normal marrow, so "
                "there is no phenotype to follow. Check that it is the right file, or use "
                "another tube."
            )
        clones = "; ".join(f"{c.phenotype} ({c.percent:.0f}%)" for c in self.clones)
        return f"{self.percent:.0f}% of the diagnosis is abnormal: {clones}."


def fit_patient(diagnosis: Events, pool: Pool, *, seed: int = 0) -> PatientModel:
    """Find the leukaemic cells among a diagnosis' prepared events, and learn a gate for them."""
    check_markers(diagnosis, pool.markers)
    check_size(diagnosis, "The diagnosis")
    rng, normals = np.random.default_rng(seed), pool.normals
    events = diagnosis[rng.permutation(len(diagnosis))[:_FITTED]]
    ones, density = np.ones(len(events), np.float32), normals.mixture.log_density(events)
    k = int(np.clip(len(events) // 300, 6, _COMPONENTS))
    mixture = seed_mixture(events, k, normals.spread, rng)
    mixture = refine(mixture, events, ones, normals.spread, rounds=20)
    members = mixture.component(events)

    abnormal = np.flatnonzero(are_abnormal(mixture, events, ones, density, normals))
    shares = np.bincount(members, minlength=len(mixture)) / len(events)
    strangeness = [normals.strangeness(density[members == c]) for c in abnormal]
    if not _exceeds_normals(shares[abnormal], np.array(strangeness), pool):
        return PatientModel((), None, np.zeros(0, int), 0.0)
    clone_of = group(mixture[abnormal])
    sizes = np.bincount(clone_of, mixture.weights[abnormal])
    large = sizes[clone_of] >= min(sizes[0], _LEAST_CLONE * sizes.sum())
    abnormal, clone_of = abnormal[large], clone_of[large]

    leukaemic = mixture[abnormal]
    leukaemic = replace(leukaemic, weights=leukaemic.weights / leukaemic.weights.sum())
    cells = events[np.isin(members, abnormal)]
    gate, passed = fit_gate(leukaemic, cells, normals, rng)
    counts = np.array(
        [
            np.bincount(
                clone_of[gate.leukaemic.component(donor.events[rows])],
                donor.weights[rows],
                clone_of.max() + 1,
            )
            for donor, rows in zip(normals.donors, passed, strict=True)
        ]
    )
    recovery = expected_recovery(gate, cells, normals.wander, rng)
    tracker = Tracker(gate, clone_of, recovery, normals.background(counts.sum(axis=1)))

    clones = []
    for c in range(clone_of.max() + 1):
        own = events[np.isin(members, abnormal[clone_of == c])]
        clones.append(
            Clone(
                100 * len(own) / len(events),
                describe(own, normals, pool.markers),
                best_pairs(own, normals, pool.markers),
                own[:_KEPT],
                expected_recovery(gate, own, normals.wander, rng),
                normals.background(counts[:, c]),
            )
        )
    rows = np.flatnonzero(np.isin(mixture.component(diagnosis), abnormal))
    return PatientModel(tuple(clones), tracker, rows, 100 * len(rows) / len(diagnosis))


def _exceeds_normals(shares: Floats, strangeness: Floats, pool: Pool) -> bool:
    """Whether more is abnormal, at some degree of strangeness, than in a normal left out."""
    return any(
        shares[strangeness >= level].sum()
        > max(_LEAST_LEUKAEMIA, pool.search_background(level).upper)
        for level in strangeness
    )
