"""The reviewer's decisions, and the events that count after them."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from marrowmap.core.arrays import Events, Floats, Integers, Mask
from marrowmap.core.errors import InputError
from marrowmap.core.mrd.cluster import Cluster
from marrowmap.core.mrd.findings import Findings
from marrowmap.core.mrd.mixture import Mixture
from marrowmap.core.mrd.populations import reach


class Polygon(BaseModel):
    """A gate drawn on two markers, in the units of the prepared events."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    x: str
    y: str
    vertices: tuple[tuple[FiniteFloat, FiniteFloat], ...] = Field(min_length=3, max_length=1000)


class Decision(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    accept: bool = True
    polygon: Polygon | None = None
    reason: str = ""


Decisions: TypeAlias = Mapping[int, Decision]
"""By cluster number. A cluster with no decision keeps its default."""


def counted_rows(
    findings: Findings, events: Events, decisions: Decisions | None = None
) -> dict[int, Integers]:
    """The rows that count, by cluster number, for the clusters that count. None is in two.

    A polygon drops the cluster's events outside it. Where it reaches beyond the cluster's own
    outline, it takes in the events that resemble the cluster on all the other markers.
    """
    decisions = decisions or {}
    if unknown := set(decisions) - {cluster.number for cluster in findings.clusters}:
        raise InputError(f"This result has no cluster {min(unknown)}. Reload it and decide again.")
    if len(events) != findings.denominator:
        raise ValueError("These are not the events that the findings were made from.")
    counted, wider = {}, {}
    for cluster in findings.clusters:
        decision = decisions.get(cluster.number, Decision(accept=cluster.counted))
        if decision.accept and decision.polygon:
            columns = _columns(decision.polygon, findings.markers)
            vertices = np.array(decision.polygon.vertices)
            counted[cluster.number], wider[cluster.number] = _redraw(
                cluster, events, columns, vertices
            )
        elif decision.accept:
            counted[cluster.number] = cluster.rows
    for number, rows in wider.items():
        rows = np.setdiff1d(rows, np.concatenate(list(counted.values())))
        counted[number] = np.union1d(counted[number], rows)
    return counted


def label_events(
    findings: Findings, events: Events, decisions: Decisions | None = None
) -> Integers:
    """Each event's cluster number if it is counted, and 0 if not."""
    labels = np.zeros(len(events), np.uint8)
    for number, rows in counted_rows(findings, events, decisions).items():
        labels[rows] = number
    return labels


def _columns(polygon: Polygon, markers: tuple[str, ...]) -> list[int]:
    if polygon.x == polygon.y or not {polygon.x, polygon.y} <= set(markers):
        raise InputError(f"Draw the gate on two different markers among {', '.join(markers)}.")
    return [markers.index(polygon.x), markers.index(polygon.y)]


def _redraw(
    cluster: Cluster, events: Events, columns: list[int], vertices: Floats
) -> tuple[Integers, Integers]:
    """The cluster's rows that the polygon keeps, and the other rows that it takes in."""
    own = events[cluster.rows][:, columns]
    x, y = (events[:, column] for column in columns)
    (left, bottom), (right, top) = vertices.min(axis=0), vertices.max(axis=0)
    rows = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
    if others := [j for j in range(events.shape[1]) if j not in columns]:
        shape = cluster.shape
        shape = Mixture(
            shape.weights, shape.means[:, others], shape.covariances[:, others][..., others]
        )
        rows = rows[shape.distance(events[rows][:, others]) < reach(len(others), 0.99)]
    points = events[rows][:, columns]
    added = _inside(points, vertices) & ~_within_outline(points, own)
    return cluster.rows[_inside(own, vertices)], rows[added]


def _inside(points: Floats, vertices: Floats) -> Mask:
    from matplotlib.path import Path  # Slow to import, and only a redrawn gate needs it.

    return Path(vertices).contains_points(points)


def _within_outline(points: Floats, own: Floats) -> Mask:
    """Whether ``points`` lie within the extent of ``own`` in each of 16 directions."""
    angles = np.linspace(0, np.pi, 16, endpoint=False)
    spread = own.std(axis=0)
    directions = np.array([np.cos(angles), np.sin(angles)]) / np.where(spread, spread, 1)[:, None]
    extent, projected = own @ directions, points @ directions
    return ((projected >= extent.min(axis=0)) & (projected <= extent.max(axis=0))).all(axis=1)
