"""One fit of ALPODS, from cases to rules."""

from collections.abc import Sequence

import numpy as np

from marrowmap.core.alpods.cases import Cases, glimpse
from marrowmap.core.alpods.conditions import conditions_of, count_frequencies
from marrowmap.core.alpods.dag import Node, grow_dag, simpson_index
from marrowmap.core.alpods.dilution import choose_gauges
from marrowmap.core.alpods.experts import frequency_floor
from marrowmap.core.alpods.grid import Grid
from marrowmap.core.alpods.model import Edge, Population, Rules
from marrowmap.core.alpods.selection import select_populations
from marrowmap.core.alpods.wording import find_landmarks
from marrowmap.core.cytometry.transforms import Transform


def fit_rules(
    cases: Cases, *, seed: int = 0, transforms: Sequence[Transform] | None = None
) -> Rules:
    """Grow the DAG on an equal draw from each sample, then count its best populations in full.

    ``transforms`` say where zero lies on each marker, which only the wording needs.
    """
    grid = Grid(cases.draw(seed=seed))
    nodes = grow_dag(grid)
    selected = select_populations(grid, nodes)
    rules = [conditions_of(found.box, cases.markers, grid.edges) for found in selected]
    frequencies = count_frequencies(rules, cases.markers, cases.events)
    some = glimpse(grid.cases.events)
    return Rules(
        markers=cases.markers,
        classes=cases.classes,
        labels=cases.labels.tolist(),
        patients=cases.patients.tolist(),
        fewest_cells=min(map(len, cases.events)),
        floor=frequency_floor(grid.sizes),
        landmarks={
            name: find_landmarks(name, some[:, i], transforms[i] if transforms else None)
            for i, name in enumerate(cases.markers)
        },
        nodes=len(nodes),
        populations=[
            Population(
                conditions=rule,
                learnt=rule,
                path=_path(grid, found.node),
                label=found.label,
                frequencies=row.tolist(),
            )
            for found, rule, row in zip(selected, rules, frequencies, strict=True)
        ],
        gauges=choose_gauges(grid, nodes),
    )


def _path(grid: Grid, node: Node) -> tuple[Edge, ...]:
    if node.parent is None or node.span is None:
        return ()
    markers = grid.cases.markers
    edge = Edge(
        condition=conditions_of((node.span,), markers, grid.edges)[0],
        even_priors=node.even_priors,
        frequencies=np.multiply(node.mass, len(node.mass)).tolist(),
        simpson=simpson_index(node.mass),
        alternatives=[markers[m] for m in node.parent.branches if m != node.span.marker],
        routes=node.routes,
    )
    return (*_path(grid, node.parent), edge)
