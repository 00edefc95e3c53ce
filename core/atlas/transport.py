"""Exact optimal transport between measures on the same nodes, and its linearization."""

from dataclasses import dataclass

import numpy as np
import ot

from marrowmap.core.arrays import Floats

_PIVOT_LIMIT = 10_000_000


@dataclass(frozen=True)
class Transport:
    """An optimal solution of Gachon et al.'s equation 2."""

    plan: Floats
    """Shape (K, K): the mass moved from each source node to each target node."""
    cost: float
    """The squared Wasserstein distance (equation 3)."""
    potential: Floats
    """Shape (K,): the dual potential on the target's nodes."""


def squared_distances(centres: Floats) -> Floats:
    """The cost (K, K) of moving unit mass between the nodes at ``centres`` (K, d)."""
    points = centres.astype(np.float64)
    return np.square(points[:, None] - points[None]).sum(axis=2)


def transport(source: Floats, target: Floats, costs: Floats) -> Transport:
    """Move the weights ``source`` onto ``target``, both (K,) and summing to 1, at least cost."""
    plan, log = ot.emd(source, target, costs, numItermax=_PIVOT_LIMIT, log=True)
    if log["warning"] is not None:  # POT only warns, and returns a plan that is not optimal.
        raise ArithmeticError(f"Optimal transport failed: {log['warning']}")
    return Transport(plan, float(log["cost"]), log["v"])


def log_map(reference: Floats, weights: Floats, centres: Floats, costs: Floats) -> Floats:
    """Where each node of the reference moves to become the sample, as displacements (K, d).

    This is the barycentric projection (equation 12) less the identity (equation 10). A reference
    node without mass has nothing to move, so its displacement is zero.
    """
    plan = transport(reference, weights, costs).plan
    mass = plan.sum(axis=1, keepdims=True)
    return np.divide(plan @ centres, mass, out=centres.astype(np.float64), where=mass > 0) - centres


def lot_vectors(reference: Floats, weights: Floats, centres: Floats) -> Floats:
    """Embed the samples ``weights`` (N, K) as vectors (N, K × d).

    Each displacement is scaled by the root of its node's reference weight, so that the Euclidean
    distance between two vectors is the LOT distance of equation 11.
    """
    costs, root = squared_distances(centres), np.sqrt(reference)[:, None]
    return np.array([(root * log_map(reference, row, centres, costs)).ravel() for row in weights])
