"""Mean-measure quantization (Gachon et al., section 2.4.2): one set of nodes for all samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from sklearn.cluster import kmeans_plusplus

from marrowmap.core.arrays import Events, Floats, Integers
from marrowmap.core.atlas.assignment import Assignment, assign
from marrowmap.core.atlas.scaling import Scaling, ScalingMode
from marrowmap.core.errors import InputError
from marrowmap.core.parallel import map_threads
from marrowmap.core.progress import Progress, silent

DRAW = 200_000
"""How many cells, from all samples together, the nodes are fitted on."""
_COARSE_CELLS_PER_NODE = 400
_COARSE_ROUNDS = 50
_FINE_ROUNDS = 15


class FitCentres(Protocol):
    def __call__(self, events: Events, k: int, *, seed: int) -> Floats: ...


Sample = Callable[[], Events]
"""Opens one sample's events. Samples are opened a few at a time, so a cohort is never in memory."""


@dataclass(frozen=True)
class Quantizer:
    """The nodes, and the scaled space in which they lie."""

    centres: Floats
    """Shape (K, markers)."""
    scaling: Scaling | None
    """None where each sample is z-scored on its own."""

    def assign(self, events: Events) -> Assignment:
        return assign(events, self.centres, scaling=self.scaling or Scaling.z_score(events))

    def count(self, events: Events) -> tuple[Integers, float]:
        """The cells in each node (K,), and their mean squared distance from it."""
        found = self.assign(events)
        counts = np.bincount(found.nodes, minlength=len(self.centres))
        return counts, float(found.errors.mean(dtype=np.float64))


def fit_centres(events: Events, k: int, *, seed: int = 0) -> Floats:
    """K-means: k-means++ and Lloyd's rounds on a part of ``events``, then a few rounds on all."""
    rng = np.random.default_rng(seed)
    part = np.asfortranarray(events[rng.permutation(len(events))[: _COARSE_CELLS_PER_NODE * k]])
    centres = part[:k].astype(np.float64)
    if len(part) >= k:
        centres = kmeans_plusplus(part.astype(np.float64), k, random_state=seed)[0]
    if len(np.unique(centres, axis=0)) < k:
        raise InputError(f"The samples hold fewer than {k} different cells. Choose a smaller K.")
    for cells, rounds in (part, _COARSE_ROUNDS), (np.asfortranarray(events), _FINE_ROUNDS):
        for _ in range(rounds):
            counts, sums = node_sums(cells, centres)
            np.divide(sums, counts[:, None], out=centres, where=counts[:, None] > 0)
    return centres


def node_sums(events: Events, centres: Floats) -> tuple[Integers, Floats]:
    """The number (K,) and the sum (K, markers) of the events nearest to each centre."""
    nodes, k = assign(events, centres).nodes.astype(np.intp), len(centres)
    sums = [np.bincount(nodes, column, k) for column in events.T]
    return np.bincount(nodes, minlength=k), np.transpose(sums)


def draw_mean_measure(
    samples: Sequence[Sample], *, scaling: ScalingMode, seed: int, progress: Progress = silent
) -> tuple[Events, Scaling | None]:
    """Draw equally from every sample, whatever its size; give the scaled cells and the scaling."""
    each = -(-DRAW // len(samples))

    def draw(sample: Sample) -> Events:
        events = sample()
        rng = np.random.default_rng([seed, len(events)])
        rows = rng.choice(len(events), min(each, len(events)), replace=False)
        cells = events[np.sort(np.resize(rows, each))]  # A small sample is repeated.
        return Scaling.z_score(events).apply(cells) if scaling == "per-sample" else cells

    draws: list[Events] = []
    progress("Drawing cells", 0)
    for cells in map_threads(draw, samples):
        draws.append(cells)
        progress("Drawing cells", len(draws) / len(samples))
    # Sorted by content, so that the order in which samples are listed changes nothing.
    pooled = np.concatenate(sorted(draws, key=np.ndarray.tobytes))
    if scaling == "per-sample":
        return pooled, None
    shared = Scaling.z_score(pooled) if scaling == "cohort" else Scaling.identity(pooled.shape[1])
    return shared.apply(pooled), shared


@dataclass(frozen=True)
class Quantization:
    """A cohort as measures on shared nodes (equation 6)."""

    quantizer: Quantizer
    counts: Integers
    """Shape (samples, K): every cell is in one of them."""
    errors: Floats
    """Shape (samples,): the cells' mean squared distance from their nodes."""

    @property
    def weights(self) -> Floats:
        return self.counts / self.counts.sum(axis=1, keepdims=True)


def quantize(
    samples: Sequence[Sample],
    *,
    k: int = 64,
    scaling: ScalingMode = "cohort",
    seed: int = 0,
    fit: FitCentres = fit_centres,
    progress: Progress = silent,
) -> Quantization:
    """Fit ``k`` nodes on a draw from the mean measure, then count every cell of every sample."""
    pooled, shared = draw_mean_measure(samples, scaling=scaling, seed=seed, progress=progress)
    progress("Finding the nodes", 0)
    quantizer = Quantizer(fit(pooled, k, seed=seed), shared)
    counts, errors = np.empty((len(samples), k), np.int64), np.empty(len(samples))
    progress("Counting every cell", 0)
    for row, found in enumerate(map_threads(lambda sample: quantizer.count(sample()), samples)):
        counts[row], errors[row] = found
        progress("Counting every cell", (row + 1) / len(samples))
    return Quantization(quantizer, counts, errors)
