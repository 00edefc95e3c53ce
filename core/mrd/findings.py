"""Scoring every event of a follow-up."""

from dataclasses import dataclass

import numpy as np

from marrowmap.core.arrays import Events
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.cluster import Cluster, Origin
from marrowmap.core.mrd.different import different_clusters
from marrowmap.core.mrd.drift import Drift, assess_drift
from marrowmap.core.mrd.patient import Clone, PatientModel, Tracker
from marrowmap.core.mrd.phenotype import describe, outline
from marrowmap.core.mrd.pool import FEWEST_NORMALS, Pool, check_markers
from marrowmap.core.mrd.recovery import WHOLE, Recovery

_OWN_SHAPE = 50  # events from which a cluster's shape is its own, and not the diagnosis'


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
    drift: tuple[Drift, ...]
    doubts: tuple[str, ...]
    """What, in the pool or the diagnosis, forbids a negative."""
    notes: tuple[str, ...]


def examine(
    events: Events, pool: Pool, patient: PatientModel | None = None, *, seed: int = 0
) -> Findings:
    """Score a follow-up's prepared events against the patient's phenotype and against normal."""
    check_markers(events, pool.markers)
    rng, n = np.random.default_rng(seed), len(events)
    drifts = assess_drift(events, pool.normals, pool.usual, pool.markers)
    drifted = any(d.excessive for d in drifts)

    doubts: list[str] = []
    notes: list[str] = []
    if pool.advice:
        (doubts if pool.size < FEWEST_NORMALS else notes).append(pool.advice)
    if patient and patient.tracker:
        basis, recovery = Origin.DIAGNOSIS, patient.tracker.recovery
        clusters, background = _track(events, pool, patient.tracker, patient.clones)
    else:
        basis, recovery = Origin.DIFFERENT, WHOLE
        clusters, background = [], min(pool.search_backgrounds, key=lambda b: b.upper)
        if patient:
            doubts.append(patient.summary)
    # With no phenotype to follow, the search is all there is, so its weaker finds are shown too.
    least = 1 if basis is Origin.DIAGNOSIS else 0.5
    clusters += different_clusters(events, pool, clusters, rng, least=least, drifted=drifted)
    return Findings(
        pool.markers,
        n,
        tuple(clusters),
        basis,
        background,
        recovery,
        drifts,
        tuple(doubts),
        tuple(notes),
    )


def _track(
    events: Events, pool: Pool, tracker: Tracker, clones: tuple[Clone, ...]
) -> tuple[list[Cluster], Background]:
    """A cluster for each clone with events in the gate, and the gate's background here."""
    rows, fringe = tracker.gate.count(events)
    leaked = tracker.leaked(len(rows), fringe) / len(events)
    clone_of = tracker.clones(events[rows])
    clusters = []
    for number, c in enumerate(np.unique(clone_of), 1):
        clone, own = clones[c], rows[clone_of == c]
        cells, background = events[own], clone.background.at_least(leaked * len(own) / len(rows))
        clusters.append(
            Cluster(
                number=number,
                origin=Origin.DIAGNOSIS,
                rows=own,
                phenotype=describe(cells, pool.normals, pool.markers),
                pairs=clone.pairs,
                counted=True,
                reason=f"Matches clone {c + 1} of the diagnosis.",
                shape=outline(cells, pool.normals) if len(own) >= _OWN_SHAPE else clone.shape,
                background=background,
                recovery=clone.recovery.given(cells, background.upper * len(events)),
            )
        )
    return clusters, tracker.background.at_least(leaked)
