"""A self-organising map, the quantizer of FlowSOM (Van Gassen et al. 2015)."""

from math import isqrt

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.atlas.quantization import node_sums

_ROUNDS, _SETTLING_ROUNDS = 40, 20
_CELLS_PER_NODE = 400
_FINAL_RADIUS = 0.25
_RESAMPLES, _RESAMPLED_SHARE = 100, 0.9


def grid(k: int) -> Integers:
    """The places (K, 2) of the nodes on the squarest grid that holds them."""
    return np.transpose(np.divmod(np.arange(k), isqrt(k - 1) + 1))


def fit_som(events: Events, k: int, *, seed: int = 0) -> Floats:
    """The codes (K, markers) of Kohonen's batch map, in the order of ``grid(k)``.

    In each round, on a fresh draw, a node moves to the mean of the cells near it on the grid.
    The Gaussian neighbourhood shrinks from half the grid to a quarter of one step, and stays there
    while the nodes settle.
    """
    rng = np.random.default_rng(seed)
    places = grid(k)
    apart = np.square(places[:, None] - places[None]).sum(axis=2)
    codes = events[rng.choice(len(events), k, replace=len(events) < k)].astype(np.float64)
    shrinking = np.geomspace(places.max() / 2, _FINAL_RADIUS, _ROUNDS)
    for radius in [*shrinking, *[_FINAL_RADIUS] * _SETTLING_ROUNDS]:
        counts, sums = node_sums(events[rng.integers(len(events), size=_CELLS_PER_NODE * k)], codes)
        pull = np.exp(-apart / (2 * radius**2))
        mass = (pull @ counts)[:, None]
        np.divide(pull @ sums, mass, out=codes, where=mass > 0)
    return codes


def metaclusters(codes: Floats, count: int, *, seed: int = 0) -> Integers:
    """Each of the nodes' group (K,), from 0, by FlowSOM's consensus clustering.

    Most of the nodes are clustered by average linkage, many times over, and then all of them by
    how often they fell together. Ties can leave fewer than ``count`` groups.
    """
    rng, k = np.random.default_rng(seed), len(codes)
    drawn, apart = np.zeros((2, k, k))
    for _ in range(_RESAMPLES):
        some = rng.permutation(k)[: round(_RESAMPLED_SHARE * k)]
        groups = fcluster(linkage(codes[some], "average"), count, "maxclust")
        drawn[np.ix_(some, some)] += 1
        apart[np.ix_(some, some)] += groups[:, None] != groups
    return fcluster(linkage(squareform(apart / drawn), "average"), count, "maxclust") - 1
