"""Turning the different-from-normal search into clusters, and doubting each one."""

import numpy as np

from marrowmap.core.arrays import Events, Integers
from marrowmap.core.mrd.cluster import Cluster, Origin
from marrowmap.core.mrd.mixture import Mixture
from marrowmap.core.mrd.phenotype import best_pairs, describe, lookalike, outline
from marrowmap.core.mrd.pool import FEWEST_NORMALS, Pool
from marrowmap.core.mrd.populations import APART, distances, group, widen
from marrowmap.core.mrd.recovery import WHOLE
from marrowmap.core.mrd.sample import Sample
from marrowmap.core.mrd.search import rows_within, search

_PART = 5.0  # the least enrichment of a component that is part of a different population
_BLATANT = 3.0  # the prominence from which a population is listed though it looks harmless
_COMMON = 0.02  # the share of a sample from which a population could be a common one, moved


def different_clusters(
    events: Events,
    pool: Pool,
    known: list[Cluster],
    rng: np.random.Generator,
    *,
    least: float,
    drifted: bool,
) -> list[Cluster]:
    """What differs from normal, beyond what the ``known`` clusters account for.

    Only populations of at ``least`` this prominence are listed.
    """
    normals, n = pool.normals, len(events)
    sample = Sample.whole(events, normals.mixture)
    mixture, enriched = search(sample, normals, rng)
    abnormal = np.flatnonzero(enriched.max(axis=0) >= _PART)
    groups = group(mixture[abnormal]) if len(abnormal) else abnormal
    clusters: list[Cluster] = []
    for components in (abnormal[groups == g] for g in np.unique(groups)):
        prominence = pool.prominence(enriched[:, components]).max()
        if prominence < least:
            continue
        rows, beside, allowed = rows_within(components, mixture, sample), None, 0.0
        for cluster in known:
            shared = np.isin(rows, cluster.rows)
            rows = rows[~shared]
            allowed += shared.sum() * (1 / cluster.recovery.low - 1)
            if shared.sum() >= len(cluster.rows) / 2:
                beside = cluster.number
        shares = normals.shares(rows_within(components, mixture, normals.digest))
        background = normals.background(shares * normals.sizes)
        if len(rows) < allowed + background.limit_of_detection(n):
            continue
        harmless = _harmless(events[rows], components, mixture, pool)
        if harmless and prominence < _BLATANT:
            continue
        doubt = _doubt(prominence, pool, drifted) or harmless
        clusters.append(
            Cluster(
                number=len(known) + len(clusters) + 1,
                origin=Origin.DIFFERENT,
                rows=rows,
                phenotype=describe(events[rows], normals, pool.markers),
                pairs=best_pairs(events[rows], normals, pool.markers),
                counted=not doubt,
                reason=f"Unlike any population of the normal marrows{doubt}.",
                shape=outline(events[rows], normals),
                background=background,
                recovery=WHOLE,
                beside=beside,
            )
        )
    return clusters


def _harmless(cells: Events, components: Integers, mixture: Mixture, pool: Pool) -> str:
    """The harmless thing that a population could be, if any."""
    if harmless := lookalike(cells, pool.normals, pool.markers):
        return f", but it looks like {harmless}"
    home, shape = pool.normals.mixture, mixture[components]
    near = distances(widen(shape, 3 * pool.normals.wander), home).min(axis=0) < APART
    missing = (home.weights - mixture.weights[-len(home) :])[near].clip(0).sum()
    if _COMMON < shape.weights.sum() < 4 * missing:
        return ", but it could be a normal population that has moved"
    return ""


def _doubt(prominence: float, pool: Pool, drifted: bool) -> str:
    if pool.size < FEWEST_NORMALS:
        return ", but they are too few to show what is normal"
    if drifted:
        return ", but drift could be the cause"
    return ", though only narrowly" if prominence < 1 + 6 / pool.size else ""
