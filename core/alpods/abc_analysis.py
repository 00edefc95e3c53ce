"""Computed ABC analysis (Ultsch and Lötsch 2015): which few items hold most of the value."""

import numpy as np
from numpy.typing import ArrayLike

from marrowmap.core.arrays import Integers


def set_a(values: ArrayLike) -> Integers:
    """The indices of the most important of some non-negative values, largest first.

    The ABC curve plots the cumulative share of value against the share of items. Set A ends at the
    Pareto point, which is nearest to (0, 1), or where the slope falls under 1, whichever comes
    first. It is empty only if ``values`` is.

    >>> set_a([1, 40, 2, 50, 1, 3]).tolist()
    [3, 1]
    """
    values = np.asarray(values, dtype=float)
    order = np.argsort(-values, kind="stable")
    if not values.any():
        return order[:1]
    effort = np.arange(1, len(values) + 1) / len(values)
    gain = np.cumsum(values[order]) / values.sum()
    pareto = int(np.argmin(np.hypot(effort, 1 - gain))) + 1
    break_even = int(np.count_nonzero(values >= values.mean() * (1 - 1e-12)))
    return order[: min(pareto, break_even)]
