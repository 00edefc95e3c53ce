"""The dot plots of a review as plain data, which the page and the report both draw."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from marrowmap.app.figures import style
from marrowmap.app.figures.dot_plot import Cells
from marrowmap.core import mrd
from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.cytometry.density import marker_axis, marker_pair, usual_pairs
from marrowmap.core.cytometry.gates import Axis
from marrowmap.core.store.files import Files
from marrowmap.core.store.revisions import Examination

Pair = tuple[str, str]
COLUMNS = 4
COUNTED, LEFT_OUT, OTHERS = style.VERMILION, style.SKY, "#332288"
_NORMAL_CELLS = 100_000


@dataclass(frozen=True)
class Plot:
    x_axis: Axis
    y_axis: Axis
    x: Floats
    y: Floats
    cells: list[Cells]
    gates: list[Any]
    title: str


def telling_pairs(
    files: Files, examination: Examination, cluster: int | None, decisions: dict[int, mrd.Decision]
) -> list[Pair]:
    """CD45 against side scatter, then the pairs that best set the cluster apart from normal.

    The pair on which its gate was redrawn is always among them.
    """
    findings = examination.findings(files)
    clones = examination.patient.load(files).clones if examination.patient else ()
    own = [c.pairs for c in findings.clusters if c.number == cluster] or [c.pairs for c in clones]
    first = [("CD45", "SSC")] if {"CD45", "SSC"} <= set(findings.markers) else []
    distinct: dict[frozenset[str], Pair] = {}
    for pair in *first, *(own[0] if own else ()), *usual_pairs(findings.markers, COLUMNS):
        distinct.setdefault(frozenset(pair), pair)
    pairs = list(distinct.values())[:COLUMNS]
    gate = decisions[cluster].polygon if cluster in decisions else None
    return [*pairs[:-1], (gate.x, gate.y)] if gate and (gate.x, gate.y) not in pairs else pairs


def row_titles(examination: Examination) -> list[str]:
    return ["This follow-up", *(["Diagnosis"] if examination.patient else []), "Normal marrow"]


def cell_plots(
    files: Files,
    examination: Examination,
    decisions: dict[int, mrd.Decision],
    cluster: int | None,
    pairs: list[Pair],
) -> list[list[Plot]]:
    """A row for each of ``row_titles``. The same cells are in colour all along a row."""
    panel, none = examination.preparation.version.panel, np.zeros(0, int)
    findings, events, _ = reviewed = examination.under_review(files, decisions)
    counted = mrd.counted_rows(*reviewed)
    found = next((c.rows for c in findings.clusters if c.number == cluster), none)
    own = counted.pop(cluster or 0, none)
    groups = {
        OTHERS: np.concatenate([none, *counted.values()]),
        LEFT_OUT: np.setdiff1d(found, own),
        COUNTED: own,
    }
    rows: list[tuple[Events, dict[str, Integers]]] = [(events, groups)]
    if patient := examination.patient:
        rows.append((patient.preparation.events(files), {COUNTED: patient.load(files).rows}))
    rows.append((examination.pool.load(files).normals.draw(_NORMAL_CELLS), {COUNTED: none}))
    gate = decisions[cluster].polygon if cluster in decisions else None
    return [
        [
            Plot(
                marker_axis(panel, x),
                marker_axis(panel, y),
                *marker_pair(panel, cells, x, y),
                [
                    Cells("", colour, *(v[chosen] for v in marker_pair(panel, cells, x, y)))
                    for colour, chosen in coloured.items()
                ],
                [gate.vertices] if gate and (gate.x, gate.y) == (x, y) else [],
                "" if column else title,
            )
            for column, (x, y) in enumerate(pairs)
        ]
        for title, (cells, coloured) in zip(row_titles(examination), rows, strict=True)
    ]
