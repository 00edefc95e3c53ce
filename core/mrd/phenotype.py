"""A population in a cytometrist's words, and the plots that show it best."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from marrowmap.core.arrays import Events
from marrowmap.core.cytometry.markers import SCATTER
from marrowmap.core.mrd.mixture import Mixture
from marrowmap.core.mrd.normals import Normals

_LEVELS = (" bright", "+", " dim", "−")
_IMMATURE = ("CD34", "CD117")


def describe(cells: Events, normals: Normals, markers: Sequence[str]) -> str:
    """Such as "CD34+ CD117+ CD7+ HLA-DR dim CD56−", judged against normal marrow's range."""
    words = _levels(cells, normals, markers)
    order = sorted(words, key=lambda m: (max(1, _LEVELS.index(words[m])), m not in _IMMATURE))
    return " ".join(marker + words[marker] for marker in order)


def lookalike(cells: Events, normals: Normals, markers: Sequence[str]) -> str:
    """The usual source of artefacts that ``cells`` resemble, if any."""
    words = _levels(cells, normals, markers)
    if words.pop("CD45", None) == " dim" and set(words.values()) == {"−"}:
        return "debris or red cell precursors"
    if "SSC" in markers and all(words.get(marker, "−") == "−" for marker in _IMMATURE):
        j, mixture = markers.index("SSC"), normals.mixture
        granular = np.quantile(
            mixture.means[:, j], 0.6, weights=mixture.weights, method="inverted_cdf"
        )
        if np.median(cells[:, j]) > granular - normals.spread[j]:
            return "mature granulocytes"
    return ""


def _levels(cells: Events, normals: Normals, markers: Sequence[str]) -> dict[str, str]:
    mixture, medians = normals.mixture, np.median(cells, axis=0)
    dimmest, common, brightest = np.quantile(
        mixture.means, [0.05, 0.95, 0.998], axis=0, weights=mixture.weights, method="inverted_cdf"
    )
    words = {}
    for j, marker in enumerate(markers):
        level, spread = medians[j], normals.spread[j]
        if marker == "CD45":  # Nearly every cell has it, so the yardstick is the lymphocytes.
            words[marker] = "+" if level > common[j] - 2 * spread else " dim"
        elif marker not in SCATTER:
            top = max(brightest[j], dimmest[j] + 6 * spread)
            place = (level - dimmest[j]) / (top - dimmest[j])
            words[marker] = _LEVELS[int(place < 1.2) + int(place < 0.6) + int(place < 0.3)]
    return words


def best_pairs(
    cells: Events, normals: Normals, markers: Sequence[str], *, count: int = 3
) -> tuple[tuple[str, str], ...]:
    """Marker pairs that set ``cells`` apart, each against the normal cells the earlier ones leave.

    That is how one gates by hand: a first plot finds the precursors, and the next the aberrancy.
    """
    mixture, shape = normals.mixture, outline(cells, normals)
    pairs = np.array(list(combinations(range(len(markers)), 2)), int).reshape(-1, 2)
    gaps = (mixture.means - shape.means)[:, pairs]
    joint = (mixture.covariances + shape.covariances)[:, pairs[:, :, None], pairs[:, None]]
    squares = (gaps * np.linalg.solve(joint, gaps[..., None])[..., 0]).sum(axis=-1)
    overlaps = np.exp(-np.minimum(squares, 60) / 2)
    left = mixture.weights
    chosen: list[int] = []
    for _ in range(min(count, len(pairs))):
        repeats = np.isin(pairs, pairs[chosen]).sum(axis=1)
        repeats[chosen] = 3
        chosen.append(int(np.lexsort((left @ overlaps, repeats))[0]))
        left = left * overlaps[:, chosen[-1]]
    return tuple((markers[a], markers[b]) for a, b in pairs[chosen])


def outline(cells: Events, normals: Normals) -> Mixture:
    """One Gaussian around ``cells``, as wide as a typical population where they are few."""
    n, d = cells.shape
    centred = cells - cells.mean(axis=0, dtype=float)
    covariance = (centred.T @ centred + d * np.diag(normals.spread**2)) / (n + d)
    return Mixture(np.ones(1), cells.mean(axis=0, dtype=float)[None], covariance[None])
