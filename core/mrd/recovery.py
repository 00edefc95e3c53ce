"""The share of a clone's cells that the gate catches, by which the count is divided."""

from dataclasses import dataclass

import numpy as np

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.mrd.gate import Gate

_DAYS, _CELLS = 40, 400
_LEAST = 0.02


@dataclass(frozen=True)
class Recovery:
    """A share, with its 95% interval."""

    share: float
    low: float
    high: float


WHOLE = Recovery(1.0, 1.0, 1.0)


def expected_recovery(
    gate: Gate, cells: Events, wander: Floats, rng: np.random.Generator
) -> Recovery:
    """Try the gate on the diagnosis' ``cells``, moved as they might be on other days."""
    moves = (rng.standard_normal((_DAYS, 1, len(wander))) * wander).astype(np.float32)
    moved = cells[rng.integers(len(cells), size=(_DAYS, _CELLS))] + moves
    passed = gate.ratio(moved.reshape(-1, len(wander))) > gate.threshold
    shares = np.maximum(passed.reshape(_DAYS, _CELLS).mean(axis=1), _LEAST)
    return Recovery(*np.quantile(shares, [0.5, 0.025, 0.975]).tolist())
