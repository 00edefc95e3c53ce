"""Accuracy of the residual disease count on simulated patients.

Every sample is a whole file of 500,000 events, simulated on a day of its own and prepared as a
lab's would be. Patients come as the simulator draws them, and each hundred has its own normals.
Seeds under 1,000,000 are for development.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import click
import numpy as np

from marrowmap.core import mrd
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.mrd import Status
from marrowmap.core.mrd.agreement import Proportion
from marrowmap.core.simulation import SEPARATIONS, simulate_donor, simulate_patient

EVENTS, DIAGNOSIS_EVENTS = 500_000, 50_000
NORMALS, PATIENTS_A_POOL = 22, 100
LOWEST, HIGHEST, CUTOFF = 0.001, 5, 0.1


@dataclass(frozen=True)
class Outcome:
    kind: str
    difficulty: str
    truth: float
    result: mrd.Result

    @property
    def detected(self) -> bool:
        return self.result.status not in (Status.NOT_DETECTED, Status.INADEQUATE)

    @property
    def right_side(self) -> bool:
        return (self.result.status is Status.POSITIVE) == (self.truth >= CUTOFF)

    @property
    def covered(self) -> bool:
        return self.result.interval[0] <= self.truth <= self.result.interval[1]

    def has(self, status: Status) -> bool:
        return self.result.status is status


def fit_lab(seed: int) -> tuple[Panel, mrd.Pool]:
    """A panel and a pool from normal marrows, of which half are regenerating."""
    donors = [simulate_donor(seed + i) for i in range(NORMALS)]
    panel = propose_panel(donor.marrow(20_000).recording for donor in donors)
    marrows = (d.marrow(EVENTS, regenerating=i % 2 == 1) for i, d in enumerate(donors))
    return panel, mrd.fit_pool((prepare(m.recording, panel).events for m in marrows), panel.names)


def follow(seed: int, panel: Panel, pool: mrd.Pool) -> Iterator[Outcome]:
    """One patient's blank, low level and level drawn at random.

    Every second patient is also scored without the diagnosis, and every third has a shifted clone.
    """
    rng, patient = np.random.default_rng(seed), simulate_patient(seed)
    diagnosis = prepare(patient.diagnosis(DIAGNOSIS_EVENTS).recording, panel)
    model = mrd.fit_patient(diagnosis.events, pool)
    levels = {
        "blank": 0,
        "low": 0.008 if patient.difficulty == "distinct" else 0.02,
        "range": math.exp(rng.uniform(math.log(LOWEST), math.log(HIGHEST))),
    }
    if seed % 3 == 0:
        levels["shifted"] = math.exp(rng.uniform(math.log(CUTOFF), math.log(HIGHEST)))
    for kind, level in levels.items():
        sample = patient.follow_up(
            EVENTS, percent=level, regenerating=rng.random() < 0.5, shifted=kind == "shifted"
        )
        prepared = prepare(sample.recording, panel)
        quality = mrd.Quality.from_report(prepared.report)
        models: dict[str, mrd.PatientModel | None] = {kind: model}
        if seed % 2 == 0 and kind in ("blank", "range"):
            models[f"{kind} alone"] = None
        for name, known in models.items():
            findings = mrd.examine(prepared.events, pool, known)
            result = mrd.conclude(findings, prepared.events, quality=quality)
            yield Outcome(name, patient.difficulty, sample.truth.specimen_percent, result)


def report(outcomes: list[Outcome]) -> None:
    def row(
        title: str,
        kind: str,
        hit: Callable[[Outcome], bool],
        among: tuple[float, float] = (0, math.inf),
    ) -> None:
        chosen = [o for o in outcomes if o.kind == kind and among[0] <= o.truth < among[1]]
        print(title)
        for name in ("all", *SEPARATIONS):
            hits = [hit(o) for o in chosen if name in ("all", o.difficulty)]
            print(f"    {name:13}{Proportion(sum(hits), len(hits))}")

    high = (CUTOFF, math.inf)
    print("With the diagnosis")
    row("  Detected at 0.008% (distinct) or 0.02% (the rest)", "low", lambda o: o.detected)
    row("  Blank is not-detected", "blank", lambda o: o.has(Status.NOT_DETECTED))
    row("  Blank is inadequate", "blank", lambda o: o.has(Status.INADEQUATE))
    row("  Blank is positive", "blank", lambda o: o.has(Status.POSITIVE))
    row("  On the right side of the cut-off", "range", lambda o: o.right_side)
    row(
        "  The same, with inadequate counted wrong",
        "range",
        lambda o: o.right_side and not o.has(Status.INADEQUATE),
    )
    row("  A positive is not-detected", "range", lambda o: o.has(Status.NOT_DETECTED), high)
    row("  The interval covers the truth", "range", lambda o: o.covered)
    row("  Shifted, from 0.1% to 5%: positive", "shifted", lambda o: o.has(Status.POSITIVE))
    row("  Shifted: not-detected", "shifted", lambda o: o.has(Status.NOT_DETECTED))
    print("Without the diagnosis")
    row("  Blank has nothing counted", "blank alone", lambda o: not o.detected)
    row("  Detected from 0.1% to 5%", "range alone", lambda o: o.detected, high)
    row("  Detected from 0.01% to 0.1%", "range alone", lambda o: o.detected, (0.01, CUTOFF))


@click.command(help=__doc__)
@click.option("--patients", default=300, show_default=True)
@click.option("--first-seed", default=8_000_000, show_default=True)
def main(patients: int, first_seed: int) -> None:
    outcomes: list[Outcome] = []
    last = first_seed + patients
    for start in range(first_seed, last, PATIENTS_A_POOL):
        lab = fit_lab(start)
        seeds = range(start, min(start + PATIENTS_A_POOL, last))
        outcomes += chain.from_iterable(follow(seed, *lab) for seed in seeds)
        click.echo(f"{seeds.stop - first_seed} patients done", err=True)
    report(outcomes)


if __name__ == "__main__":
    main()
