"""The measures from which LOT can start (Gachon et al., Figure 1)."""

from collections.abc import Sequence

import numpy as np
import ot

from marrowmap.core.arrays import Floats
from marrowmap.core.atlas.barycenter import barycenter
from marrowmap.core.atlas.methods.recipes import Reference, most_exact
from marrowmap.core.errors import InputError


def reference_measures(
    name: Reference, weights: Floats, costs: Floats, *, normals: Sequence[int] = (), seed: int = 0
) -> Floats:
    """One measure (1, K), or for two samples (2, K). ``normals`` are rows of ``weights`` (N, K)."""
    match name:
        case "barycenter":
            return barycenter(weights, costs)[None]
        case "exact-barycenter":
            return exact_barycenter(weights, costs)[None]
        case "uniform":
            return np.full((1, len(costs)), 1 / len(costs))
        case "mean":
            return weights.mean(axis=0)[None]
        case "normals":
            if not normals:
                raise InputError("No sample is of the kind “normal”. Choose another reference.")
            return weights[list(normals)].mean(axis=0)[None]
        case "one-sample" | "two-samples":
            # Sorted by content, so that the order in which samples are listed changes nothing.
            shuffled = np.random.default_rng(seed).permutation(np.lexsort(weights.T))
            return weights[shuffled[: 1 if name == "one-sample" else 2]]


def exact_barycenter(weights: Floats, costs: Floats) -> Floats:
    """Equation 4 on fixed nodes, solved as one linear programme."""
    check_affordable(*weights.shape)
    found, solution = ot.lp.barycenter(weights.T, costs / costs.mean(), log=True)
    if not solution.success:
        raise ArithmeticError(f"The exact barycenter failed: {solution.message}")
    found = found.clip(0)
    return found / found.sum()


def check_affordable(samples: int, k: int) -> None:
    if k > most_exact(samples):
        raise InputError(
            f"The exact barycenter of {samples} samples is affordable up to "
            f"K = {most_exact(samples)}. Choose a smaller K, or another reference."
        )
