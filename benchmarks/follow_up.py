"""From the end of a follow-up's upload to its stored result, beside FlowKit's preparation alone."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

import click

from benchmarks.preparation import with_flowkit
from benchmarks.timing import seconds, seed_option, show
from labs import Lab
from marrowmap.core.mrd import format_percent
from marrowmap.core.simulation import write_cohort
from marrowmap.core.store import jobs
from marrowmap.core.store.caseload import open_case
from marrowmap.core.store.uploads import Upload
from marrowmap.workers.follow_ups import submit_follow_up
from marrowmap.workers.intake import receive
from marrowmap.workers.local import local_workers

EVENTS, ROUNDS = 500_000, 7
LEAST_RATIO = 0.5


def upload_to_result(lab: Lab, path: Path) -> tuple[float, int]:
    """The seconds until a worker has finished with the file, and the upload's number."""
    copy = Path(shutil.copy(path, lab.store.home))
    start = time.perf_counter()
    with lab.store.session() as db:
        upload = receive(lab.store.files, copy, cohort_id=lab.cohort_id, name=path.name, user="")
        number = submit_follow_up(db, upload, {"patient": "SIM-001"}).id
    while lab.job(number).state in jobs.ACTIVE:
        time.sleep(0.01)
    return time.perf_counter() - start, upload.id


@click.command(help=__doc__)
@seed_option
def main(seed: int) -> None:
    print(f"Seed {seed}. Simulated: 10 normals of 200,000 events, follow-ups of {EVENTS:,}.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cohort = write_cohort(folder, patients=1, normals=10, events=200_000, seed=seed)
        lab = Lab.start(folder / "home")
        lab.drop(cohort.sheet, *(sample.path for sample in cohort.samples))
        lab.build()
        ours, theirs = [], []
        with local_workers(lab.store):
            time.sleep(15)  # A lab's workers have long been up when a file comes.
            for turn in range(ROUNDS + 1):
                sample = cohort.samples[0].patient.follow_up(EVENTS, percent=0.05, seed=turn)
                path = sample.write(folder / f"new-{turn}.fcs")
                taken, number = upload_to_result(lab, path)
                with lab.store.session() as db:
                    case = open_case(db, db.get(Upload, number).sample)
                    panel, result = case.sample.tube.current.panel, case.result
                    assert case.nearest, "The sample was not placed on the atlas."
                names = [channel.name for channel in sample.recording.channels]
                channels = [name for name in names if name not in ("FSC-H", "Time")]
                ours.append(taken)
                theirs.append(seconds(lambda: with_flowkit(path, panel, channels)))  # noqa: B023
                found, true = map(format_percent, (result.percent, sample.truth.percent))
                print(f"{taken:.3f} s beside {theirs[-1]:.3f} s: found {found} of a true {true}")
        lab.store.close()
    show("A new worker's first follow-up", ours[0], theirs[0])
    later = statistics.median(ours[1:]), statistics.median(theirs[1:])
    show("End of upload to result, placed on the atlas", *later, least=LEAST_RATIO)


if __name__ == "__main__":
    main()
