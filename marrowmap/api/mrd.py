"""Residual disease from files."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from marrowmap.core import mrd
from marrowmap.core.arrays import Events
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.preparation import Prepared, prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.cytometry.reading import naming
from marrowmap.core.errors import InputError
from marrowmap.core.mrd.pool import NO_NORMALS, check_size
from marrowmap.core.progress import Progress, silent
from marrowmap.core.provenance import file_sha256

File: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class Count:
    """One follow-up's result, with what a review of it needs."""

    result: mrd.Result
    findings: mrd.Findings
    prepared: Prepared


@dataclass(frozen=True)
class Assay:
    """A panel, the normals and perhaps a diagnosis, ready for any number of follow-ups."""

    panel: Panel
    pool: mrd.Pool
    patient: mrd.PatientModel | None

    def count(
        self,
        follow_up: File,
        *,
        settings: mrd.Settings | None = None,
        blood_percent: float | None = None,
    ) -> Count:
        """``blood_percent`` is an estimate of haemodilution, if there is one."""
        prepared = prepare(read_events(Path(follow_up)), self.panel)
        findings = mrd.examine(prepared.events, self.pool, self.patient, seed=self.pool.seed)
        quality = mrd.Quality.from_report(prepared.report, blood_percent=blood_percent)
        result = mrd.conclude(findings, prepared.events, settings=settings, quality=quality)
        return Count(result, findings, prepared)


def fit_assay(
    normals: Iterable[File],
    diagnosis: File | None = None,
    *,
    transform: str = "auto",
    seed: int = 0,
    progress: Progress = silent,
) -> Assay:
    """Learn the normals and the diagnosis, with one file in memory at a time.

    A normal that is given twice is used once, and one that is the diagnosis is not used.
    """
    diagnoses = [] if diagnosis is None else [Path(diagnosis)]
    paths = _distinct(normals, apart_from=diagnoses)
    if not paths:
        raise InputError(NO_NORMALS)
    progress("Reading the files", 0)
    panel = propose_panel(map(read_events, paths + diagnoses), transform=transform)

    def cells(path: Path) -> Events:
        events = prepare(read_events(path), panel).events
        check_size(events, path.name)
        return events

    progress("Learning normal marrow", 0)
    pool = mrd.fit_pool(map(cells, paths), panel.names, seed=seed)
    if diagnosis is None:
        return Assay(panel, pool, None)
    progress("Learning the diagnosis", 0)
    return Assay(panel, pool, mrd.fit_patient(cells(Path(diagnosis)), pool, seed=seed))


def count_mrd(
    follow_up: File,
    *,
    normals: Iterable[File],
    diagnosis: File | None = None,
    settings: mrd.Settings | None = None,
    blood_percent: float | None = None,
    transform: str = "auto",
    seed: int = 0,
    progress: Progress = silent,
) -> Count:
    """Count one follow-up. For several, call :func:`fit_assay` once and then its ``count``.

    If the follow-up is among the normals it is left out of them, or it would hide its own disease.
    """
    others = _distinct(normals, apart_from=[Path(follow_up)])
    assay = fit_assay(others, diagnosis, transform=transform, seed=seed, progress=progress)
    progress("Counting", 0)
    return assay.count(follow_up, settings=settings, blood_percent=blood_percent)


def _distinct(files: Iterable[File], *, apart_from: list[Path]) -> list[Path]:
    """One path for each content, in an order that depends on the contents alone."""
    by_digest = {_digest(Path(file)): Path(file) for file in files}
    return [by_digest[d] for d in sorted(by_digest.keys() - map(_digest, apart_from))]


def _digest(path: Path) -> str:
    with naming(path.name):
        return file_sha256(path)
