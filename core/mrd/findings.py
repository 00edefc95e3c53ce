"""Scoring every event of a follow-up."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from marrowmap.core.arrays import Events, Integers
from marrowmap.core.mrd import drift
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.mixture import Mixture
from marrowmap.core.mrd.normals import Donor
from marrowmap.core.mrd.patient import PatientModel
from marrowmap.core.mrd.phenotype import best_pairs, describe, outline
from marrowmap.core.mrd.pool import FEWEST_NORMALS, Pool, check_markers
from marrowmap.core.mrd.recovery import WHOLE, Recovery
from marrowmap.core.mrd.saving import Array
from marrowmap.core.mrd.search import Find, search


class Origin(StrEnum):
    DIAGNOSIS = "diagnosis"
    DIFFERENT = "different-from-normal"


@dataclass(frozen=True)
class Cluster:
    """Suspect events for the reviewer. No event is in two clusters."""

    number: int
    """From 1."""
    origin: Origin
    rows: Array
    """Rows of the follow-up's prepared events."""
    phenotype: str
    pairs: tuple[tuple[str, str], ...]
    """The marker pairs that best separate it from normal marrow."""
    counted: bool
    """Whether it counts unless the reviewer says otherwise."""
    reason: str
    """Why it is, or is not, counted."""
    shape: Mixture
    background: Background
    recovery: Recovery
    beside: int | None = None
    """The cluster of the diagnosis' phenotype that holds the rest of the same population."""


@dataclass(frozen=True)
class Findings:
    """What a follow-up holds, before any lab setting or review."""

    markers: tuple[str, ...]
    denominator: int
    clusters: tuple[Cluster, ...]
    basis: Origin
    """Whether the limits are those of the patient's gate or of the search alone."""
    background: Background
    recovery: Recovery
    drift: tuple[drift.Drift, ...]
    doubts: tuple[str, ...]
    """What, in the pool or the diagnosis, forbids a negative."""
    notes: tuple[str, ...]


def examine(
    events: Events, pool: Pool, patient: PatientModel | None = None, *, seed: int = 0
) -> Findings:
    """Score a follow-up's prepared events against the patient's phenotype and against normal."""
    check_markers(events, pool.markers)
    rng, normals, n = np.random.default_rng(seed), pool.normals, len(events)
    offsets = drift.offsets(events[:: max(1, n // drift.DRAWN)], normals)
    drifts = tuple(map(drift.Drift, pool.markers, offsets.tolist(), pool.drift_tolerances.tolist()))
    drifted = any(d.excessive for d in drifts)

    clusters = _clone_clusters(events, pool, patient) if patient else []
    sample = Donor(events, np.ones(n, np.float32), normals.mixture.log_density(events), n)
    for find in search(sample, normals, rng):
        if cluster := _different_cluster(find, events, pool, clusters, drifted):
            clusters.append(cluster)

    doubts, notes = [], []
    if pool.advice:
        (doubts if pool.size < FEWEST_NORMALS else notes).append(pool.advice)
    if patient and patient.tracker:
        basis = (Origin.DIAGNOSIS, patient.tracker.background, patient.tracker.recovery)
    else:
        basis = (Origin.DIFFERENT, pool.search_background(), WHOLE)
        if patient:
            doubts.append(patient.summary)
        else:
            notes.append(
                "There is no diagnosis file, so only cells unlike normal marrow can be found. "
                "The limits do not hold for a leukaemia that resembles normal precursors."
            )
    return Findings(pool.markers, n, tuple(clusters), *basis, drifts, tuple(doubts), tuple(notes))


def _clone_clusters(events: Events, pool: Pool, patient: PatientModel) -> list[Cluster]:
    if not patient.tracker:
        return []
    rows = patient.tracker.gate.rows(events)
    clone_of = patient.tracker.clones(events[rows])
    clusters: list[Cluster] = []
    for c, clone in enumerate(patient.clones):
        own = rows[clone_of == c]
        if not len(own):
            continue
        cells = events[own] if len(own) >= 20 else clone.cells
        clusters.append(
            Cluster(
                number=len(clusters) + 1,
                origin=Origin.DIAGNOSIS,
                rows=own,
                phenotype=describe(events[own], pool.normals, pool.markers),
                pairs=clone.pairs,
                counted=True,
                reason=f"Matches clone {c + 1} of the diagnosis.",
                shape=outline(cells, pool.normals),
                background=clone.background,
                recovery=clone.recovery,
            )
        )
    return clusters


def _different_cluster(
    find: Find, events: Events, pool: Pool, earlier: list[Cluster], drifted: bool
) -> Cluster | None:
    """The part of a find that no earlier cluster explains, if there is enough of it."""
    n, rows, beside = len(events), find.rows, None
    for cluster in earlier:
        shared = np.isin(rows, cluster.rows)
        rows = rows[~shared]
        if beside is None and shared.any() and shared.sum() >= len(cluster.rows) / 2:
            beside = cluster
    if beside and len(rows) <= _missed(beside.rows, beside.recovery):
        return None
    background = pool.normals.background(find.counts_in(pool.normals))
    if len(rows) < background.limit_of_detection(n):
        return None

    if pool.size < FEWEST_NORMALS:
        counted, reason = False, "Unlike the normals, but they are too few to show what is normal."
    elif drifted:
        counted, reason = False, "Unlike the normals, but drift could be the cause."
    elif len(find.rows) < pool.search_background(find.strangeness).limit_of_detection(n):
        counted, reason = (
            False,
            "Unlike the normals, but no more so than they are unlike each other.",
        )
    else:
        counted, reason = True, "Unlike any population of the normal marrows."
    cells = events[rows]
    return Cluster(
        number=len(earlier) + 1,
        origin=Origin.DIFFERENT,
        rows=rows,
        phenotype=describe(cells, pool.normals, pool.markers),
        pairs=best_pairs(cells, pool.normals, pool.markers),
        counted=counted,
        reason=reason,
        shape=outline(cells, pool.normals),
        background=background,
        recovery=WHOLE,
        beside=beside.number if beside else None,
    )


def _missed(rows: Integers, recovery: Recovery) -> float:
    """The most cells of a clone that may lie outside its gate with no change of phenotype."""
    return len(rows) * (1 / recovery.low - 1)
