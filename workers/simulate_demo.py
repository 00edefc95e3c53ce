"""The job that fills the demo's cohort, by the same road as uploaded files."""

import shutil

from marrowmap.core.simulation import write_cohort
from marrowmap.workers.follow_ups import TO_UPLOAD
from marrowmap.workers.intake import receive
from marrowmap.workers.tasks import ATLAS
from marrowmap.workers.work import Work


def run(work: Work) -> None:
    files, job = work.store.files, work.job
    assert job.cohort_id is not None
    folder = files.upload("demo")
    shutil.rmtree(folder, ignore_errors=True)  # An earlier attempt may have left some files.
    folder.mkdir()
    cohort = write_cohort(folder, extra_follow_ups=4, progress=work.progress)
    work.db.add_all(
        receive(files, path, cohort_id=job.cohort_id, name=path.name, user=job.user)
        for path in [cohort.sheet, *(sample.path for sample in cohort.samples)]
    )
    shutil.copytree(folder / TO_UPLOAD, work.store.home / TO_UPLOAD, dirs_exist_ok=True)
    shutil.rmtree(folder)
    ATLAS.enqueue(work.db, user=job.user, cohort_id=job.cohort_id, tube_id=None, settings={})
