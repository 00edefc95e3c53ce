"""Reading the nodes: what sets one apart, and where a sample differs from normal."""

import numpy as np

from marrowmap.core.arrays import Floats, Integers
from marrowmap.core.atlas.quantization import Quantization


def log_ratios(counts: Integers, baseline: Integers) -> Floats:
    """Each node's log₂ mass in a sample (K,) against the mean of the ``baseline`` samples (N, K).

    Both masses are raised by one cell of the coarser side, so that a node which is empty in both
    reads as the same, however their numbers of cells differ.
    """
    totals = baseline.sum(axis=1, keepdims=True)
    cell = 1 / min(counts.sum(), totals.sum())
    return np.log2((counts / counts.sum() + cell) / ((baseline / totals).mean(axis=0) + cell))


def most_typical(weights: Floats) -> int:
    """The row of ``weights`` (N, K) that is nearest to their mean."""
    return int(np.abs(weights - weights.mean(axis=0)).sum(axis=1).argmin())


def standard_centres(quantization: Quantization) -> Floats:
    """How far the nodes (K, markers) lie from the cohort's mean, in standard deviations."""
    centres, mass = quantization.quantizer.centres, quantization.weights.mean(axis=0)
    offsets = centres - mass @ centres
    spread = np.sqrt(mass @ offsets**2)
    return offsets / np.where(spread > 0, spread, 1)


def telling_markers(quantization: Quantization, node: int) -> list[int]:
    """The markers, those that most set the node apart first."""
    return np.argsort(-np.abs(standard_centres(quantization)[node])).tolist()
