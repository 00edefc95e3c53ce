"""Running a specimen through an instrument, and keeping the truth about every event."""

import datetime
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from marrowmap.core.arrays import Events, Integers, Mask
from marrowmap.core.cytometry.fcs_export import write_fcs
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.simulation import tissue
from marrowmap.core.simulation.instrument import (
    CHANNELS,
    TIME_STEP,
    Instrument,
    acquisition,
    add_partners,
    add_specks,
    disturb,
    pulse_heights,
)
from marrowmap.core.simulation.mixture import Mixture
from marrowmap.core.simulation.populations import (
    DEBRIS,
    DOUBLET,
    IN_DENOMINATOR,
    LABELS,
    LEUKAEMIC,
    MARKERS,
)

_BLOCK = 8_192
"""Events made at a time, so that the intermediate arrays stay in the processor's cache."""
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()  # noqa: SIM905


@dataclass(frozen=True, eq=False)
class Truth:
    """What each event of a recording really was. Arrays have one row an event."""

    labels: Integers
    """Indices into ``LABELS``."""
    light: Events
    """By ``MARKERS``: what an instrument with no spillover, noise or ceiling would record."""
    from_blood: Mask
    clogged: Mask
    specimen_percent: float
    """Leukaemic share of the specimen's CD45-expressing cells, of which the file is a draw."""

    def mask(self, *labels: str) -> Mask:
        """The events that bear any of these labels."""
        return np.isin(self.labels, [LABELS.index(label) for label in labels])

    @property
    def leukaemic(self) -> Mask:
        """Single leukaemic cells. One that is half of a doublet is not counted."""
        return self.mask(*LEUKAEMIC)

    @property
    def denominator(self) -> Mask:
        """CD45-expressing single cells: all but debris, doublets and erythroblasts."""
        return IN_DENOMINATOR[self.labels]

    @property
    def percent(self) -> float:
        """The exact leukaemic share of the denominator in this file."""
        return 100 * int(self.leukaemic.sum()) / max(int(self.denominator.sum()), 1)


@dataclass(frozen=True, eq=False)
class SimulatedSample:
    recording: Recording
    truth: Truth

    def write(self, path: Path, *, date: datetime.date = datetime.date(2025, 1, 6)) -> Path:
        """Save the recording as an FCS 3.1 file, and return ``path``."""
        day = f"{date.day:02}-{_MONTHS[date.month - 1]}-{date.year}"
        with path.open("wb") as file:
            keywords = {**self.recording.keywords, "$DATE": day}
            write_fcs(replace(self.recording, keywords=keywords), file)
        return path


def acquire(
    marrow: Mixture,
    blood: Mixture,
    rng: np.random.Generator,
    *,
    name: str,
    events: int,
    instrument: Instrument,
    clog: bool,
) -> SimulatedSample:
    """Record ``events`` events, debris and doublets included, from a tube of marrow and blood."""
    cells = Mixture.join(marrow, blood).shifted(instrument.log_gains)
    debris_share, doublet_share = rng.uniform(0.03, 0.1), rng.uniform(0.015, 0.04)
    debris = tissue.debris(cells.weights.sum() * debris_share / (1 - debris_share))
    tube = Mixture.join(cells, debris.shifted(instrument.log_gains))
    spillover = instrument.estimate_spillover(rng)

    components = tube.choose(events, rng)
    labels = tube.labels.astype(np.uint8)[components]
    from_blood = (components >= len(marrow.labels)) & (labels != DEBRIS)
    labels[(rng.random(events) < doublet_share) & (labels != DEBRIS)] = DOUBLET
    times, clogged = acquisition(events, rng, clog=clog)

    light = np.empty((events, len(MARKERS)), np.float32)
    values = np.empty((events, len(CHANNELS)), np.float32)
    for start in range(0, events, _BLOCK):
        rows = slice(start, start + _BLOCK)
        block = tube.light(components[rows], rng)
        heights = pulse_heights(block[:, 0], rng)
        doublets = np.flatnonzero(labels[rows] == DOUBLET)
        partners = cells.light(cells.choose(len(doublets), rng), rng)
        add_partners(block, heights, doublets, partners, rng)
        add_specks(block, rng)
        disturb(block, heights, clogged[rows], rng)
        light[rows], values[rows] = block, instrument.record(block, heights, times[rows], rng)

    is_leukaemic = np.isin(cells.labels, [LABELS.index(label) for label in LEUKAEMIC])
    share = cells.weights[is_leukaemic].sum() / cells.weights[IN_DENOMINATOR[cells.labels]].sum()
    keywords = {"$CYT": f"{instrument.name} (MarrowMap simulator)", "$TIMESTEP": str(TIME_STEP)}
    return SimulatedSample(
        Recording(name, values, CHANNELS, spillover, keywords=keywords),
        Truth(labels, light, from_blood, clogged, float(100 * share)),
    )
