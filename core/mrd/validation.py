"""A lab's checks on its own files: blanks and a dilution series."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from marrowmap.core.arrays import Events
from marrowmap.core.errors import InputError
from marrowmap.core.mrd.findings import examine
from marrowmap.core.mrd.patient import fit_patient
from marrowmap.core.mrd.pool import Pool
from marrowmap.core.mrd.result import Result, conclude
from marrowmap.core.mrd.status import Settings
from marrowmap.core.progress import Progress, silent

LEVELS = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)


@dataclass(frozen=True)
class Trial:
    """One normal, left out of the pool, with a known share of leukaemic cells added."""

    normal: int
    """Its place in the pool."""
    level: float
    """The percent asked for; 0 for a blank."""
    expected: float
    """The percent that whole cells came to."""
    result: Result


def run_blanks(
    normals: Sequence[Events],
    pool: Pool,
    diagnosis: Events | None = None,
    *,
    settings: Settings | None = None,
    progress: Progress = silent,
) -> list[Trial]:
    """Score each of the pool's ``normals`` as a follow-up, with everything refitted without it."""
    trials = []
    for i in _each_normal(normals, pool, "Scoring blanks", progress):
        others = pool.without(i)
        patient = None if diagnosis is None else fit_patient(diagnosis, others)
        result = conclude(examine(normals[i], others, patient), normals[i], settings=settings)
        trials.append(Trial(i, 0.0, 0.0, result))
    return trials


def run_dilutions(
    normals: Sequence[Events],
    pool: Pool,
    diagnosis: Events,
    *,
    levels: Sequence[float] = LEVELS,
    settings: Settings | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> list[Trial]:
    """Add leukaemic cells to each normal left out, at each of ``levels`` percent.

    Half of the diagnosis teaches the model, and the other half gives the cells, none of them twice:
    a level that would need more than there are is skipped. Which cells are leukaemic is the
    model's own estimate, since files carry no labels.
    """
    if not all(0 < level < 100 for level in levels):
        raise InputError("The levels of a dilution series lie between 0 and 100%.")
    whole = fit_patient(diagnosis, pool)
    if not whole.clones:
        raise InputError(whole.summary)
    rng = np.random.default_rng(seed)
    teaches = rng.random(len(diagnosis)) < 0.5
    spare = diagnosis[whole.rows[~teaches[whole.rows]]]
    trials = []
    for i in _each_normal(normals, pool, "Scoring dilutions", progress):
        others = pool.without(i)
        patient = fit_patient(diagnosis[teaches], others)
        for level in levels:
            count = round(len(normals[i]) * level / (100 - level))
            if 0 < count <= len(spare):
                events = np.concatenate([normals[i], rng.choice(spare, count, replace=False)])
                result = conclude(examine(events, others, patient), events, settings=settings)
                trials.append(Trial(i, level, 100 * count / len(events), result))
    return trials


def _each_normal(
    normals: Sequence[Events], pool: Pool, stage: str, progress: Progress
) -> Iterator[int]:
    if [len(events) for events in normals] != pool.normals.sizes.tolist():
        raise ValueError("These are not the pool's normals, in the pool's order.")
    if pool.size < 2:
        raise InputError("Validation leaves each normal out in turn, so it needs at least two.")
    for i in range(pool.size):
        progress(stage, i / pool.size)
        yield i
