"""The minimum spanning tree of the nodes (Gachon et al., section 3.2.1), laid out for drawing."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph, csr_array
from scipy.spatial.distance import cdist, pdist

from marrowmap.core.arrays import Floats, Integers

_GAP = 0.5
"""The space left between neighbours, as a share of the mean radius."""
_COMPACTNESS = 0.85
"""Distances along the tree are raised to this power, which curls long branches inwards."""
_ROUNDS = 150


@dataclass(frozen=True)
class Tree:
    edges: Integers
    """Shape (K − 1, 2)."""
    positions: Floats
    """Shape (K, 2), within the unit square."""

    def radii(self, weights: Floats) -> Floats:
        """Radii (N, K) for samples drawn side by side: area is mass, on one scale for all, and
        the largest scale at which no two nodes overlap or one outgrows a tenth of the square."""
        roots = np.sqrt(weights)
        first, second = np.triu_indices(roots.shape[1], 1)
        crowding = (roots[:, first] + roots[:, second]) / pdist(self.positions)
        return roots / max(crowding.max(), 10 * roots.max())


def spanning_tree(centres: Floats, *, masses: Floats | None = None) -> Tree:
    """Join ``centres`` (K, d), leaving each node room for the largest of its ``masses`` (N, K)."""
    # A zero would mean no edge, and adding the same to every edge leaves the tree as it is.
    costs = cdist(centres, centres, "sqeuclidean")
    edges = np.transpose(csgraph.minimum_spanning_tree(costs + (costs.mean() or 1)).nonzero())
    room = np.ones(len(centres)) if masses is None else np.sqrt(masses.max(axis=0))
    room = room / room.mean() + _GAP / 2
    lengths = csr_array((room[edges].sum(axis=1), tuple(edges.T)), shape=costs.shape)
    along = csgraph.shortest_path(lengths, directed=False)
    positions = _relax(_fan_out(lengths, along), along, room)
    positions -= (positions.min(axis=0) + positions.max(axis=0)) / 2
    return Tree(edges, 0.5 + positions / np.ptp(positions, axis=0).max())


def _fan_out(lengths: csr_array, along: Floats) -> Floats:
    """The equal-angle layout, which has no crossings: each branch gets a wedge for its size."""
    order, parents = csgraph.breadth_first_order(lengths, along.max(axis=1).argmin(), False)
    sizes = np.ones(len(order))
    for node in order[:0:-1]:
        sizes[parents[node]] += sizes[node]
    wedges, free = sizes * 2 * np.pi / len(order), np.zeros(len(order))
    places = np.zeros(len(order), complex)
    for node in order[1:]:
        parent = parents[node]
        direction = np.exp(1j * (free[parent] + wedges[node] / 2))
        places[node] = places[parent] + along[parent, node] * direction
        free[node] = free[parent] + np.pi / len(order)
        free[parent] += wedges[node]
    return np.column_stack([places.real, places.imag])


def _relax(positions: Floats, along: Floats, room: Floats) -> Floats:
    """Stress majorization towards the distances along the tree, pushing overlapping nodes apart."""
    touching = room[:, None] + room[None]
    np.fill_diagonal(along, touching.diagonal())
    wanted = touching * (along / touching) ** _COMPACTNESS
    for push in np.linspace(0, 4, _ROUNDS):
        apart = np.maximum(cdist(positions, positions), 1e-9)
        overlap = apart < touching
        stiffness = wanted**-2.0 + push * overlap / touching**2
        np.fill_diagonal(stiffness, 0)
        pull = (1 / wanted + push * overlap / touching) / apart
        np.fill_diagonal(pull, 0)
        moved = (stiffness - pull) @ positions + pull.sum(axis=1)[:, None] * positions
        positions = (positions + 3 * moved / stiffness.sum(axis=1)[:, None]) / 4
    return positions
