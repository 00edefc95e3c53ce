"""From a sample sheet to prepared events, with no more than a few files in memory at once."""

import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from marrowmap.core.arrays import Events
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.cytometry.report import Report
from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.cytometry.sheets import Sheet, read_sheet, sample_paths
from marrowmap.core.errors import InputError
from marrowmap.core.parallel import map_threads
from marrowmap.core.progress import Progress, silent
from marrowmap.core.provenance import file_sha256, pick_by_content


@dataclass(frozen=True)
class PreparedSample:
    info: SampleInfo
    sha256: str
    report: Report
    events: Callable[[], Events]
    """Maps them from a temporary file, which lasts as long as the cohort is open."""


@dataclass(frozen=True)
class PreparedCohort:
    sheet: Sheet
    panel: Panel
    samples: Sequence[PreparedSample]
    """In the sheet's order."""

    @property
    def warnings(self) -> list[str]:
        return [f"{s.info.file}: {flag.text}" for s in self.samples for flag in s.report.warnings]


class _Spill:
    """Many samples' events, one after another in a file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()

    def add(self, events: Events) -> Callable[[], Events]:
        """Write ``events``, and give the function that maps them back."""
        columns, shape = np.ascontiguousarray(events.T), events.shape
        with self._lock:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(columns.data)
            self._file.flush()
        return lambda: np.asarray(np.memmap(self._file, np.float32, "r", offset, shape, "F"))


@contextmanager
def open_cohort(
    sheet_path: Path,
    *,
    transform: str = "auto",
    day_first: bool | None = None,
    progress: Progress = silent,
) -> Iterator[PreparedCohort]:
    """Read a sheet, propose a panel from its files, and prepare them all under it."""
    progress("Reading the files", 0)
    sheet = read_sheet(sheet_path, day_first=day_first)
    paths, names = sample_paths(sheet, sheet_path), [info.file for info in sheet.samples]
    hashes = list(map_threads(file_sha256, paths))
    first: dict[str, str] = {}
    for name, sha256 in zip(names, hashes, strict=True):
        if first.setdefault(sha256, name) != name:
            raise InputError(
                f"{name} is a copy of {first[sha256]}. Delete one row of {sheet.name}."
            )
    some = map_threads(lambda i: read_events(paths[i], name=names[i]), pick_by_content(hashes))
    panel = propose_panel(some, transform=transform)

    # The file has no name, so no patient's events are left behind even if the process is killed.
    with tempfile.TemporaryFile() as file:
        spill = _Spill(file)

        def prepare_row(row: int) -> PreparedSample:
            prepared = prepare(read_events(paths[row], name=names[row]), panel)
            return PreparedSample(
                sheet.samples[row], hashes[row], prepared.report, spill.add(prepared.events)
            )

        samples: list[PreparedSample] = []
        progress("Compensating, transforming and cleaning", 0)
        for sample in map_threads(prepare_row, range(len(paths))):
            samples.append(sample)
            progress("Compensating, transforming and cleaning", len(samples) / len(paths))
        yield PreparedCohort(sheet, panel, samples)
