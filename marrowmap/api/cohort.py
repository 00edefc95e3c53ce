"""From a sample sheet to prepared events, with no more than a few files in memory at once."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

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
    _spilled: Path

    def events(self) -> Events:
        """Mapped from a temporary file, which lasts as long as the cohort is open."""
        return np.asarray(np.load(self._spilled, mmap_mode="r"))


@dataclass(frozen=True)
class PreparedCohort:
    sheet: Sheet
    panel: Panel
    samples: Sequence[PreparedSample]
    """In the sheet's order."""

    @property
    def warnings(self) -> list[str]:
        return [f"{s.info.file}: {flag.text}" for s in self.samples for flag in s.report.warnings]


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

    with tempfile.TemporaryDirectory(prefix="marrowmap-") as folder:

        def spill(row: int) -> PreparedSample:
            prepared = prepare(read_events(paths[row], name=names[row]), panel)
            np.save(path := Path(folder, f"{row}.npy"), prepared.events)
            return PreparedSample(sheet.samples[row], hashes[row], prepared.report, path)

        samples: list[PreparedSample] = []
        progress("Compensating, transforming and cleaning", 0)
        for sample in map_threads(spill, range(len(paths))):
            samples.append(sample)
            progress("Compensating, transforming and cleaning", len(samples) / len(paths))
        yield PreparedCohort(sheet, panel, samples)
