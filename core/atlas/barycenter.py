"""The Wasserstein barycenter of measures that share their nodes (Gachon et al., equation 4)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from marrowmap.core.arrays import Floats

# The final entropic blur ε, as a share of the typical cost between neighbouring nodes.
_BLUR = 0.025
_ROUNDS_PER_STEP = 30
_FINAL_STEPS = 3
# exp(−cost/ε) is shared by all samples while its exponents stay well within float64's ±708.
_SHARED_LIMIT = 300
# Routes that carry under exp(−_MARGIN) of both their ends' busiest route are left out of a step.
_MARGIN = 16.0
_TINY = 1e-200


class _Kernel(NamedTuple):
    """The samples' Gibbs kernels with their potentials absorbed, acting on arrays (N, K)."""

    gather: Callable[[Floats], Floats]
    """From the samples' nodes to the barycenter's."""
    scatter: Callable[[Floats], Floats]
    """The transpose."""
    log_scale: Floats
    """Shape (K,): the mean log of what each row was divided by."""


def barycenter(weights: Floats, costs: Floats) -> Floats:
    """The weights (K,) with the least mean transport cost to the rows of ``weights`` (N, K).

    Solved by iterated Bregman projections (Benamou et al. 2015). The blur ε starts near the mean
    cost and is halved until it is a small share of the cost between neighbouring nodes, so units
    do not matter. Small ε is stabilised as in Schmitzer (2019), so nothing overflows however far
    a node lies from the rest.
    """
    final = _BLUR * np.median(np.where(costs > 0, costs, np.inf).min(axis=1))
    steps = int(np.log2(max(costs.mean(), costs.max() / _SHARED_LIMIT) / final))
    centre = weights.mean(axis=0)
    log_weights = np.log(weights, out=np.full(weights.shape, -np.inf), where=weights > 0)
    potentials = np.zeros(weights.shape)
    for step in [*range(steps, 0, -1), *[0] * _FINAL_STEPS]:
        epsilon = final * 2**step
        logs = log_weights + potentials / epsilon
        if costs.max() < _SHARED_LIMIT * epsilon:
            kernel = _shared_kernel(logs, costs / epsilon)
        else:
            kernel = _sparse_kernel(logs, costs / epsilon, centre)
        centre, scalings = _project(kernel, weights)
        potentials += epsilon * np.log(scalings)
    return centre


def _project(kernel: _Kernel, weights: Floats) -> tuple[Floats, Floats]:
    """Fit the plans' two marginals in turn; give the shared one (K,) and the scalings (N, K)."""
    scalings = np.ones_like(weights)
    for _ in range(_ROUNDS_PER_STEP):
        leaving = kernel.gather(scalings)
        log_centre = kernel.log_scale + np.log(leaving).mean(axis=0)
        centre = np.exp(log_centre - log_centre.max())
        centre /= centre.sum()
        arriving = scalings * kernel.scatter(centre / leaving)
        shortfall = (weights + _TINY) / (arriving + _TINY)
        # Overshooting speeds convergence, but diverges unless it is kept to small corrections.
        scalings *= shortfall * np.clip(shortfall, 0.8, 1.25) ** 0.8
        # Further than this, the routes that the kernel left out could matter.
        np.minimum(scalings, np.exp(_MARGIN / 2), out=scalings)
    return centre, scalings


def _shared_kernel(logs: Floats, costs: Floats) -> _Kernel:
    gibbs = np.exp(-costs)
    absorbed = np.exp(logs - logs.max(axis=1, keepdims=True))
    return _Kernel(
        lambda v: (v * absorbed) @ gibbs, lambda u: (u @ gibbs) * absorbed, np.zeros(len(costs))
    )


def _sparse_kernel(logs: Floats, costs: Floats, centre: Floats) -> _Kernel:
    """One block-diagonal matrix that holds only the routes in use, each row peaking at 1."""
    shape = samples, nodes = logs.shape
    log_centre = np.log(centre + _TINY)[:, None]
    log_peaks = np.empty(shape)
    values, columns, lengths = [], [], [np.zeros(1, int)]
    for sample, row in enumerate(logs):
        block = row - costs
        log_peaks[sample] = block.max(axis=1)
        block -= log_peaks[sample, :, None]
        flows = block + log_centre
        kept = flows > np.minimum(log_centre, flows.max(axis=0)) - _MARGIN
        routes = np.flatnonzero(kept)
        values.append(np.exp(block.ravel()[routes]))
        columns.append(sample * nodes + routes % nodes)
        lengths.append(kept.sum(axis=1))
    parts = np.concatenate(values), np.concatenate(columns), np.concatenate(lengths).cumsum()
    matrix = sparse.csr_array(parts, shape=(samples * nodes,) * 2)
    transposed = matrix.T
    return _Kernel(
        lambda v: (matrix @ v.ravel()).reshape(shape),
        lambda u: (transposed @ u.ravel()).reshape(shape),
        log_peaks.mean(axis=0),
    )
