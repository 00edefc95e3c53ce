"""A patient's own leukaemic phenotype, learnt from the diagnosis."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from marrowmap.core.arrays import Events, Floats, Integers, Mask
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.diagnosis import leukaemic_cells
from marrowmap.core.mrd.gate import Gate, fit_gate
from marrowmap.core.mrd.mixture import Mixture, refine, seed_mixture
from marrowmap.core.mrd.normals import Normals
from marrowmap.core.mrd.phenotype import best_pairs, describe, outline
from marrowmap.core.mrd.pool import Pool, check_markers, check_size
from marrowmap.core.mrd.populations import by_size, distances, group
from marrowmap.core.mrd.recovery import Recovery, RecoveryModel, fit_recovery
from marrowmap.core.mrd.sample import tame
from marrowmap.core.mrd.saving import Array

_FITTED = 20_000
_COMPONENTS = 8
_FEWEST = 30  # leukaemic cells to learn from
_LEAST_CLONE = 0.05  # of the leukaemic cells
_OWN_WANDER = 0.3  # of a clone's spread
_REGRESSION = 0.3  # of its gap from normal, and of its wander at most
_UNSEEN = {1: 0.02, 2: 0.005}
"""With so few normals, the share of a healthy marrow that could pass for leukaemia all the same."""


@dataclass(frozen=True)
class Clone:
    percent: float
    """Of the diagnosis' cells."""
    phenotype: str
    pairs: tuple[tuple[str, str], ...]
    shape: Mixture
    """Of the cells that the gate catches at diagnosis."""
    recovery: RecoveryModel
    background: Background


@dataclass(frozen=True)
class Tracker:
    """All that is needed to count a patient's clones in another sample."""

    gate: Gate
    clone_of: Array
    """The clone of each component of the gate's leukaemic mixture."""
    recovery: Recovery
    background: Background
    leak: float
    """Normal events in the gate for each one in its fringe."""
    halo: float
    """Leukaemic events in the fringe for each one in the gate, at most."""

    def clones(self, events: Events) -> Integers:
        return self.clone_of[self.gate.leukaemic.component(events)]

    def leaked(self, inside: int, fringe: int) -> float:
        """The normal events in a sample's gate, judged by how crowded its own fringe is."""
        return self.leak * max(0, fringe - inside * self.halo)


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
    rng, normals, diagnosis = np.random.default_rng(seed), pool.normals, tame(diagnosis)
    rows = np.flatnonzero(leukaemic_cells(diagnosis, normals, rng))
    if len(rows) < _FEWEST:
        return PatientModel((), None, rows[:0], 0.0)
    percent = 100 * len(rows) / len(diagnosis)
    leukaemic, cells, wander = _on_any_day(diagnosis[rng.permutation(rows)[:_FITTED]], normals, rng)
    gate, blanks = fit_gate(leukaemic, cells, wander, normals, rng)
    members, caught = gate.leukaemic.component(cells), gate.ratio(cells) > gate.threshold
    clone_of = _clones(leukaemic, members, caught)
    owners = [clone_of[gate.leukaemic.component(part.events)] for part in blanks.caught]

    clones = []
    for c in range(clone_of.max() + 1):
        own = clone_of[members] == c
        counts = [p.weights @ (owner == c) for p, owner in zip(blanks.caught, owners, strict=True)]
        clones.append(
            Clone(
                percent=float(percent * own.mean()),
                phenotype=describe(cells[own & caught], normals, pool.markers),
                pairs=best_pairs(cells[own & caught], normals, pool.markers),
                shape=outline(cells[own & caught], normals),
                recovery=fit_recovery(gate, cells[own], wander, rng),
                background=normals.background(np.array(counts)),
            )
        )
    recoveries = [astuple(clone.recovery.expected) for clone in clones]
    recovery = Recovery(*np.average(recoveries, 0, [clone.percent for clone in clones]).tolist())
    upper = max(blanks.background.upper, _UNSEEN.get(pool.size, 0) * recovery.share)
    halo = min(1 / recovery.low - 1, 3 * gate.count(cells)[1] / caught.sum())
    background = replace(blanks.background, upper=upper)
    tracker = Tracker(gate, clone_of, recovery, background, blanks.leak, float(halo))
    return PatientModel(tuple(clones), tracker, rows, percent)


def _on_any_day(
    cells: Events, normals: Normals, rng: np.random.Generator
) -> tuple[Mixture, Events, Floats]:
    """The leukaemia as expected on another day: its mixture, its cells, and how far it may move."""
    k = int(np.clip(len(cells) // 400, 2, _COMPONENTS))
    mixture = seed_mixture(cells, k, normals.spread, rng)
    mixture = refine(mixture, cells, np.ones(len(cells)), normals.spread, rounds=15)

    # Where a clone's bright markers spill into another, it is both broad and at the mercy of the
    # day's compensation, so its own spread tells more than the normals' wander does.
    groups = group(mixture)
    centres = np.array([mixture[groups == g].centre for g in range(groups.max() + 1)])
    within = np.diagonal(mixture.covariances, axis1=1, axis2=2)
    variance = mixture.weights @ (within + (mixture.means - centres[groups]) ** 2)
    wander = np.sqrt(normals.wander**2 / 2 + _OWN_WANDER**2 * variance).astype(np.float32)

    # Some of its difference from normal was that day's chance, and will not recur.
    gap = normals.gaps(cells).mean(axis=0)
    move = (-_REGRESSION * np.clip(gap, -wander, wander)).astype(np.float32)
    return replace(mixture, means=mixture.means + move), cells + move, wander


def _clones(leukaemic: Mixture, members: Integers, caught: Mask) -> Integers:
    """The clone of each component, given each cell's component and whether the gate catches it.

    A group of components that is small, or that the gate hardly sees, cannot be counted alone. It
    joins the group with most cells caught, whose recovery then allows for it.
    """
    # Light components are mostly strays, spread so wide that they would bridge any two clones.
    heavy = leukaemic[leukaemic.weights >= _LEAST_CLONE]
    groups = group(heavy)[distances(leukaemic, heavy).argmin(axis=1)]
    sizes = np.bincount(groups[members], minlength=groups.max() + 1)
    seen = np.bincount(groups[members], caught, len(sizes))
    alone = (sizes >= _LEAST_CLONE * len(members)) & (seen >= sizes * caught.mean() / 2)
    return by_size(np.where(alone[groups], groups, seen.argmax()), leukaemic.weights)
