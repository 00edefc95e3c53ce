"""The three-tree FlowSOM figure (Gachon et al., section 2.3, after Vial et al.).

The paper gives no thresholds, so the rule for a node of interest is ours.
"""

from dataclasses import dataclass

import numpy as np

from marrowmap.core.arrays import Events
from marrowmap.core.atlas.assignment import assign
from marrowmap.core.atlas.scaling import Scaling
from marrowmap.core.atlas.som import fit_som
from marrowmap.core.atlas.tree import Tree, spanning_tree
from marrowmap.core.mrd.saving import Array

_DRAWN = 30_000  # from each of the three samples
_FULL = 0.01  # the least share of the diagnosis in a node of interest
_ENRICHMENT = 50  # and how many times its share of normal marrow that must be


@dataclass(frozen=True)
class ThreeTrees:
    centres: Array
    """Shape (K, markers), in the units of the prepared events."""
    edges: Array
    positions: Array
    weights: Array
    """Shape (3, K): the shares of normal marrow, diagnosis and follow-up in each node."""
    of_interest: Array
    """A mask of the nodes that are full at diagnosis and nearly empty in normal marrow."""

    @property
    def tree(self) -> Tree:
        return Tree(self.edges, self.positions)

    @property
    def percent(self) -> float:
        """The follow-up's cells in the nodes of interest, with no correction."""
        return float(100 * self.weights[2, self.of_interest].sum())


def three_trees(
    normal: Events, diagnosis: Events, follow_up: Events, *, k: int = 64, seed: int = 0
) -> ThreeTrees:
    """Cluster the three samples together with a self-organising map, and weigh each on it."""
    rng, samples = np.random.default_rng(seed), (normal, diagnosis, follow_up)
    merged = np.concatenate([s[np.sort(rng.integers(len(s), size=_DRAWN))] for s in samples])
    scaling = Scaling.z_score(merged)
    codes = fit_som(scaling.apply(merged), k, seed=seed)
    weights = np.array(
        [
            np.bincount(assign(s, codes, scaling=scaling).nodes, minlength=k) / len(s)
            for s in samples
        ]
    )
    tree = spanning_tree(codes, masses=weights)
    of_interest = (weights[1] >= _FULL) & (weights[1] >= _ENRICHMENT * weights[0])
    return ThreeTrees(scaling.invert(codes), tree.edges, tree.positions, weights, of_interest)
