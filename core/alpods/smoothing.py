"""Smoothed data histograms (Eilers and Goeman 2004)."""

from functools import cache

import numpy as np

from marrowmap.core.arrays import Floats


@cache
def smoother(bins: int, strength: float) -> Floats:
    """The symmetric matrix that takes a histogram H to Z in (I + 2λ D₁ᵀD₁ + λ² D₂ᵀD₂) Z = H.

    It keeps the total, and spreads each count over about ``strength`` (λ) bins either side.
    """
    identity = np.eye(bins)
    first, second = np.diff(identity, 1, axis=0), np.diff(identity, 2, axis=0)
    penalty = 2 * strength * first.T @ first + strength**2 * second.T @ second
    matrix = np.linalg.inv(identity + penalty)
    matrix.flags.writeable = False
    return matrix
