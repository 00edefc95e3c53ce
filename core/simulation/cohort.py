"""A simulated cohort on disk: patients' courses, the lab's own results, files and sample sheet."""

import csv
import datetime
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from marrowmap.core.cytometry.sample import Kind, LabValue, SampleInfo
from marrowmap.core.errors import InputError
from marrowmap.core.parallel import map_threads
from marrowmap.core.progress import Progress, silent
from marrowmap.core.simulation.instrument import INSTRUMENTS
from marrowmap.core.simulation.leukaemia import Difficulty
from marrowmap.core.simulation.people import Patient, simulate_donor, simulate_patient, stream
from marrowmap.core.simulation.sample import SimulatedSample

_STAGE = "Simulating samples"
_FIRST_DAY = datetime.date(2024, 1, 8)
_TIMEPOINTS = (("after induction", 35), ("after consolidation", 110), ("surveillance", 230))
_LATER = ("surveillance", 340)
_MOLECULAR_LIMIT = 0.02
_FLOW_LIMIT_EVENTS = 20


class _Course(NamedTuple):
    name: str
    percents: tuple[float, ...]
    """Typical MRD at each timepoint."""
    later: float
    """Typical MRD at the follow-up that the sheet leaves out."""
    difficulty: Difficulty
    molecular_target: bool = True
    shifts: bool = False
    """Whether the phenotype has shifted by the last timepoint."""
    transcript_floor: float = 0
    """A ratio that persists with no blasts, as when mature cells carry the mutation."""
    missed_by_lab: bool = False


# In turn, so that even a small cohort shows every kind of course.
_COURSES = (
    _Course("relapse", (0.3, 0.04, 4), 15, "distinct"),
    _Course("early response", (0, 0), 0, "intermediate"),
    _Course("slow response", (1.5, 0.2, 0), 0.4, "overlapping"),
    _Course("refractory", (14, 7), 25, "intermediate", molecular_target=False),
    _Course("persistent transcript", (0.06, 0), 0.05, "distinct", transcript_floor=0.4),
    _Course("relapse with a shifted phenotype", (0.1, 0, 2.5), 9, "distinct", shifts=True),
    _Course("early response", (0, 0), 0, "overlapping", molecular_target=False),
    _Course("missed by the lab's flow", (0.6, 0.3), 2, "overlapping", missed_by_lab=True),
    _Course("slow response", (0.7, 0.05), 0, "distinct"),
    _Course("relapse", (0, 0.25, 9), 20, "intermediate"),
    _Course("low-level persistence", (0.15, 0.05), 0.06, "distinct", molecular_target=False),
    _Course("early response", (0.03, 0), 0, "intermediate"),
)


@dataclass(frozen=True)
class CohortSample:
    """One written file: its row of the sheet, and the truth."""

    path: Path
    info: SampleInfo
    percent: float
    """The exact leukaemic share of the file's CD45-expressing single cells."""
    patient: Patient | None
    """None for a normal marrow."""


@dataclass(frozen=True)
class SimulatedCohort:
    sheet: Path
    samples: tuple[CohortSample, ...]
    """In the sheet's order."""
    extra: tuple[CohortSample, ...]
    """Later follow-ups that the sheet leaves out."""


class _Plan(NamedTuple):
    info: SampleInfo
    date: datetime.date
    draw: Callable[[], SimulatedSample]
    patient: Patient | None = None
    held_back: bool = False


def write_cohort(
    folder: Path,
    *,
    patients: int = 12,
    normals: int = 12,
    events: int = 100_000,
    seed: int = 0,
    extra_follow_ups: int = 0,
    progress: Progress = silent,
) -> SimulatedCohort:
    """Write FCS files and ``samples.csv`` into ``folder``, without replacing any file there.

    Follow-ups and normal marrows have ``events`` events, and diagnoses a quarter as many. The first
    ``extra_follow_ups`` patients get one more follow-up, in the subfolder ``to-upload``.
    """
    if extra_follow_ups > patients:
        raise InputError(
            f"{extra_follow_ups} extra follow-ups need as many patients: ask for fewer."
        )
    progress(_STAGE, 0)
    plans = [
        plan
        for number in range(patients)
        for plan in _patient_plans(number, seed, events)
        if not plan.held_back or number < extra_follow_ups
    ]
    plans += [_normal_plan(number, seed, events) for number in range(normals)]
    sheet = folder / "samples.csv"
    for path in (sheet, *(_path(folder, plan) for plan in plans)):
        if path.exists():
            raise InputError(f"{path} already exists. Choose an empty folder.")

    listed: list[CohortSample] = []
    extra: list[CohortSample] = []
    written = map_threads(partial(_write, folder), plans)
    for done, (plan, sample) in enumerate(zip(plans, written, strict=True), start=1):
        (extra if plan.held_back else listed).append(sample)
        progress(_STAGE, done / len(plans))
    _write_sheet(sheet, [sample.info for sample in listed])
    return SimulatedCohort(sheet, tuple(listed), tuple(extra))


def _patient_plans(number: int, seed: int, events: int) -> Iterator[_Plan]:
    rng, course = stream("cohort", seed, "patient", number), _COURSES[number % len(_COURSES)]
    patient = simulate_patient(int(rng.integers(2**62)), difficulty=course.difficulty)
    name = f"SIM-{number + 1:03}"
    start = _FIRST_DAY + datetime.timedelta(weeks=int(rng.integers(52)))
    transcripts_per_blast = rng.lognormal(math.log(4), 0.6)

    def plan(
        kind: Kind, stem: str, timepoint: str, day: int, draw: Callable[..., SimulatedSample]
    ) -> _Plan:
        instrument = INSTRUMENTS[rng.integers(len(INSTRUMENTS))]
        date = start + datetime.timedelta(weeks=day // 7, days=int(rng.integers(5)))
        labels = {"timepoint": timepoint, "instrument": instrument.name, "course": course.name}
        info = SampleInfo(f"{name}_{stem}.fcs", name, kind, date, labels=labels)
        return _Plan(info, date, partial(draw, instrument=instrument, seed=day), patient)

    draw = partial(patient.diagnosis, math.ceil(events / 4))
    yield plan(Kind.DIAGNOSIS, "diagnosis", "diagnosis", 0, draw)

    visits = [*zip(_TIMEPOINTS, course.percents, strict=False), (_LATER, course.later)]
    for visit, ((timepoint, day), typical) in enumerate(visits, start=1):
        percent = min(typical * rng.lognormal(0, 0.3), 80)
        blood_percent = 100 * rng.beta(1, 12)
        draw = partial(
            patient.follow_up,
            events,
            percent=percent,
            regenerating=rng.random() < (0.8 if visit == 1 else 0.3),
            shifted=course.shifts and visit >= len(course.percents),
            blood_percent=blood_percent,
            clog=(number % len(_COURSES), visit) == (8, 1),
        )
        planned = plan(Kind.FOLLOW_UP, f"follow-up-{visit}", timepoint, day, draw)
        in_tube = percent * (1 - blood_percent / 100)
        ratio = (in_tube * transcripts_per_blast + course.transcript_floor) * rng.lognormal(0, 0.5)
        is_tested = course.molecular_target and (course.transcript_floor > 0 or rng.random() < 0.9)
        is_missed = course.missed_by_lab and visit == len(course.percents)
        flow = 0 if is_missed else in_tube * rng.lognormal(-0.1, 0.3) + rng.exponential(0.003)
        info = replace(
            planned.info,
            mrd_molecular=_reported(ratio, _MOLECULAR_LIMIT) if is_tested else LabValue("not done"),
            mrd_flow=_reported(flow, max(100 * _FLOW_LIMIT_EVENTS / events, 0.01)),
        )
        yield planned._replace(info=info, held_back=visit == len(visits))


def _normal_plan(number: int, seed: int, events: int) -> _Plan:
    rng = stream("cohort", seed, "normal", number)
    donor = simulate_donor(int(rng.integers(2**62)))
    name = f"SIM-N{number + 1:02}"
    # Periods of 2 and 3, so that regeneration is not confounded with the instrument.
    instrument, regenerating = INSTRUMENTS[number % 2], number % 3 == 2
    date = _FIRST_DAY + datetime.timedelta(weeks=int(rng.integers(78)), days=int(rng.integers(5)))
    labels = {
        "timepoint": "regenerating" if regenerating else "healthy",
        "instrument": instrument.name,
    }
    draw = partial(
        donor.marrow,
        events,
        regenerating=regenerating,
        blood_percent=100 * rng.beta(1, 12),
        instrument=instrument,
    )
    return _Plan(
        SampleInfo(f"{name}_normal.fcs", name, Kind.NORMAL, date, labels=labels), date, draw
    )


def _reported(percent: float, limit: float) -> LabValue:
    if percent < limit:
        return LabValue("below", _rounded(min(limit, 100), 2))
    return LabValue("measured", _rounded(min(percent, 100), 2))


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def _path(folder: Path, plan: _Plan) -> Path:
    return (folder / "to-upload" if plan.held_back else folder) / plan.info.file


def _write(folder: Path, plan: _Plan) -> CohortSample:
    path, sample = _path(folder, plan), plan.draw()
    path.parent.mkdir(parents=True, exist_ok=True)
    sample.write(path, date=plan.date)
    percent = sample.truth.percent
    shown = np.format_float_positional(_rounded(percent, 4), trim="-")
    labels = {**plan.info.labels, "simulated_percent": shown}
    return CohortSample(path, replace(plan.info, labels=labels), percent, plan.patient)


def _write_sheet(path: Path, rows: Sequence[SampleInfo]) -> None:
    fields = ("file", "patient", "kind", "date", "mrd_molecular", "mrd_flow")
    labels = ("timepoint", "instrument", "course", "simulated_percent")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, (*fields, *labels))
        writer.writeheader()
        writer.writerows({**{f: getattr(row, f) for f in fields}, **row.labels} for row in rows)
