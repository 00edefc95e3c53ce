"""How much of a marrow aspirate is blood. The estimator is MarrowMap's own.

A sample that is a share h of blood holds (1 - h) m + h b of any population, where m and b are its
frequencies in marrow and in blood. The estimate is the h of greatest likelihood over some nodes of
the DAG, the gauges, allowing for how they vary together between people.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from marrowmap.core.alpods.conditions import Condition, conditions_of, count_frequencies
from marrowmap.core.alpods.dag import Node
from marrowmap.core.alpods.grid import Grid
from marrowmap.core.alpods.selection import Overlaps
from marrowmap.core.arrays import Events, Floats
from marrowmap.core.cytometry.frozen import Frozen

MARROW_WORDS = ("marrow", "bonemarrow", "bm", "bma", "km", "knochenmark", "moelle", "aspirate")
BLOOD_WORDS = ("blood", "peripheralblood", "pb", "wholeblood", "blut", "sang")
FEWEST_DONORS = 7
"""Of each tissue. Fewer say too little of how people differ, in the estimate or its interval."""
_GAUGES = (12, 4)
"""How many nodes that are frequent in marrow, and how many in blood."""
_SHARES = np.linspace(0, 1, 101)
_FLOOR = 1e-3


class Gauges(Frozen):
    rules: tuple[tuple[Condition, ...], ...]
    marrow: tuple[tuple[float, ...], ...]
    """Frequencies in the learning samples, shape (gauges, samples)."""
    blood: tuple[tuple[float, ...], ...]


class DilutionErrors(Frozen):
    """The estimate's root-mean-square error that comes from each tissue, on held-out patients."""

    marrow: float
    blood: float
    patients: int
    """In the smaller class."""
    misfit: float
    """The greatest misfit of a held-out sample."""


@dataclass(frozen=True)
class Haemodilution:
    """The percentage of a sample's cells that come from blood."""

    percent: float
    low: float
    high: float
    """A 95% interval."""
    fits: bool
    """False if the sample is unlike any mixture of the marrow and blood that were learnt from."""


def tissue_classes(classes: Sequence[str]) -> tuple[int, int] | None:
    """The places of marrow and of blood, if those are the two classes."""
    names = [re.sub(r"[\W_]", "", name.casefold()) for name in classes]
    for marrow, blood in ((0, 1), (1, 0)):
        if len(names) == 2 and names[marrow] in MARROW_WORDS and names[blood] in BLOOD_WORDS:
            return marrow, blood
    return None


def choose_gauges(grid: Grid, nodes: list[Node]) -> Gauges | None:
    """The distinct nodes whose difference between the tissues stands out most from their spread.

    Cohen's d of logits, which picks the populations, favours rare cells that blood lacks. Those
    tell the tissues apart but vary too much between marrows to measure a mixture.
    """
    tissues = tissue_classes(grid.cases.classes)
    if tissues is None or len(nodes) < 2:
        return None
    frequencies = np.array([node.frequencies for node in nodes])
    marrow, blood = (frequencies[:, grid.cases.labels == label] for label in tissues)
    excess, size = marrow.mean(1) - blood.mean(1), np.maximum(marrow.mean(1), blood.mean(1))
    clarity = excess / np.sqrt(marrow.var(1) + blood.var(1) + (0.1 * size) ** 2 + _FLOOR**2)
    overlaps = Overlaps(grid)
    chosen: list[int] = []
    for signed, count in zip((clarity, -clarity), _GAUGES, strict=True):
        ranked = np.argsort(-signed, kind="stable")[: min(300, np.count_nonzero(signed > 1))]
        most = len(chosen) + count
        chosen += [i for i in ranked if overlaps.admit(nodes[i].box, most=most)]
    if not chosen:
        return None
    rules = [conditions_of(nodes[i].box, grid.cases.markers, grid.edges) for i in chosen]
    return Gauges(rules=rules, marrow=marrow[chosen].tolist(), blood=blood[chosen].tolist())


def blood_shares(gauges: Gauges, frequencies: Floats) -> tuple[Floats, Floats]:
    """For frequencies (gauges, samples), each sample's likeliest share of blood and its misfit.

    Log frequencies follow a multivariate Student density, whose tails keep one expanded
    population from taking the estimate with it.
    """
    marrow, blood, h = np.array(gauges.marrow), np.array(gauges.blood), _SHARES[:, None]
    expected = (1 - h) * marrow.mean(axis=1) + h * blood.mean(axis=1) + _FLOOR
    covariance = (1 - h[:, None]) ** 2 * _covariance(marrow) + h[:, None] ** 2 * _covariance(blood)
    covariance /= expected[:, None] * expected[..., None]
    covariance += np.eye(len(marrow)) / (12_000 * expected[..., None])  # Counting noise.
    centres = np.log(expected) - covariance.diagonal(0, 1, 2) / 2
    residuals = np.log(frequencies + _FLOOR) - centres[..., None]
    distances = (residuals * np.linalg.solve(covariance, residuals)).sum(axis=1)
    tails = min(marrow.shape[1], blood.shape[1]) - 1
    cost = (tails + len(marrow)) * np.log1p(distances / tails)
    best = np.argmin(cost + np.linalg.slogdet(covariance)[1][:, None], axis=0)
    return _SHARES[best], distances[best, np.arange(len(best))] / len(marrow)


def held_out_error(gauges: Gauges, frequencies: Floats, *, is_marrow: bool) -> tuple[float, float]:
    """The error that one held-out sample brings to a mixture, and its misfit.

    It is mixed evenly with the mean of the other tissue, since at 0 or 100% half of any error
    would be cut off.
    """
    other = np.mean(gauges.blood if is_marrow else gauges.marrow, axis=1)
    shares, misfits = blood_shares(gauges, np.c_[(frequencies + other) / 2, frequencies])
    return 2 * float(shares[0] - 0.5), float(misfits[1])


def estimate_haemodilution(
    gauges: Gauges, errors: DilutionErrors, markers: Sequence[str], events: Events
) -> Haemodilution:
    """The interval holds every share from which the held-out errors could lead to the estimate."""
    (share,), (misfit,) = blood_shares(gauges, count_frequencies(gauges.rules, markers, [events]))
    spread = np.hypot(np.hypot((1 - _SHARES) * errors.marrow, _SHARES * errors.blood), 0.01)
    possible = _SHARES[np.abs(_SHARES - share) <= stdtrit(errors.patients, 0.975) * spread]
    percent, low, high = (float(round(100 * value)) for value in (share, *possible[[0, -1]]))
    return Haemodilution(percent, low, high, fits=bool(misfit <= 1.5 * errors.misfit))


def _covariance(frequencies: Floats) -> Floats:
    """Of a new person. Few samples say little about correlations, so those are shrunk."""
    count = frequencies.shape[1]
    covariance, trust = np.atleast_2d(np.cov(frequencies)), count / (count + 10)
    return (trust * covariance + (1 - trust) * np.diag(covariance.diagonal())) * (1 + 1 / count)
