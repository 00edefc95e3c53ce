"""The speed of the residual disease count, beside FlowKit's preparation of the same file."""

import tempfile
from pathlib import Path

import click

from benchmarks.mrd_simulated import DIAGNOSIS_EVENTS, EVENTS, NORMALS, fit_lab
from benchmarks.preparation import with_flowkit
from benchmarks.timing import medians, seed_option, show
from marrowmap.api.mrd import Assay
from marrowmap.core import mrd
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.simulation import simulate_patient

LEAST_RATIO = 0.5


@click.command(help=__doc__)
@seed_option
def main(seed: int) -> None:
    print(f"Seed {seed}. Simulated: {NORMALS} normals and a follow-up, of {EVENTS:,} events each.")
    (panel, pool), patient = fit_lab(seed), simulate_patient(seed)
    diagnosis = prepare(patient.diagnosis(DIAGNOSIS_EVENTS).recording, panel).events
    sample = patient.follow_up(EVENTS, percent=0.2)
    channels = [c.name for c in sample.recording.channels if c.name not in ("FSC-H", "Time")]
    assay = Assay(panel, pool, mrd.fit_patient(diagnosis, pool))
    with tempfile.TemporaryDirectory() as folder:
        path = sample.write(Path(folder) / "simulated.fcs")
        count = assay.count(path)
        events = count.prepared.events
        peer, whole, scoring, review, fitting = medians(
            lambda: with_flowkit(path, panel, channels),
            lambda: assay.count(path),
            lambda: mrd.examine(events, pool, assay.patient),
            lambda: mrd.conclude(count.findings, events),
            lambda: mrd.fit_patient(diagnosis, pool),
        )
    show("File to result", whole, peer, least=LEAST_RATIO)
    show("Scoring alone", scoring, peer, least=1)
    show("A result from the reviewer's decisions", review)
    show("Fitting the patient's model", fitting)


if __name__ == "__main__":
    main()
