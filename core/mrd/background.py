"""What a gate counts in normal marrow, and the limits that follow from it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from marrowmap.core.arrays import Floats

_Z = 1.645  # one-sided 95%, as in CLSI EP17
# Until the normals say otherwise, donors are taken to differ this much in log background.
_PRIOR_SD, _PRIOR_DONORS = 0.8, 2


@dataclass(frozen=True)
class Background:
    """Shares of a normal marrow's events that fall in a gate."""

    shares: tuple[float, ...]
    """One for each normal, scored by a model that leaves it out."""
    typical: float
    upper: float
    """What 95% of new normal marrows are expected to stay under."""

    @classmethod
    def from_counts(cls, counts: Floats, sizes: Floats) -> "Background":
        """A log-normal prediction bound, which widens as the normals get fewer."""
        n = len(counts)
        shares = counts / sizes
        logs = np.log((counts + 1) / sizes)
        freedom = n - 1 + _PRIOR_DONORS
        variance = (n * logs.var() + _PRIOR_DONORS * _PRIOR_SD**2) / freedom
        margin = stdtrit(freedom, 0.95) * math.sqrt(variance * (1 + 1 / n))
        # Counts that are mostly zero are far from log-normal, so the worst normal caps the bound.
        cap = min(1.0, math.exp(logs.max()) * (1 + 10 / n))
        upper = max(min(math.exp(logs.mean() + margin), cap), shares.max())
        return cls(tuple(shares.tolist()), float(np.median(shares)), float(upper))

    def at_least(self, share: float) -> "Background":
        """Raised to a sample's own estimate, which is less sure the fewer the normals."""
        upper = min(1.0, share * (2 + 10 / len(self.shares)))
        return Background(self.shares, max(self.typical, share), max(self.upper, upper))

    def limit_of_blank(self, denominator: float) -> float:
        """In events: the donors' spread or, in a small sample, Poisson noise."""
        expected = self.typical * denominator
        return max(self.upper * denominator, expected + _Z * math.sqrt(expected))

    def limit_of_detection(self, denominator: float, *, least: int = 20) -> int:
        """In events: the mean count that passes the limit of blank 95 times in 100."""
        root = _Z / 2 + math.sqrt(_Z**2 / 4 + self.limit_of_blank(denominator))
        return max(least, math.ceil(root**2))

    def limit_of_quantification(self, denominator: float, *, least: int = 50) -> int:
        """In events: where doubt about the background is a third of the signal at most."""
        expected = self.typical * denominator
        doubt = (self.limit_of_blank(denominator) - expected) / _Z
        return max(
            self.limit_of_detection(denominator, least=least), math.ceil(expected + 3 * doubt)
        )
