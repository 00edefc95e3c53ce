"""The job that runs blanks and, given a diagnosis, a dilution series on a tube's own normals."""

from marrowmap.core.errors import InputError
from marrowmap.core.mrd.pool import NO_NORMALS
from marrowmap.core.mrd.validation import run_blanks, run_dilutions
from marrowmap.core.provenance import VERSION
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import CohortTube
from marrowmap.core.store.mrd_models import choose_normals, settled
from marrowmap.core.store.samples import Sample, tube_samples
from marrowmap.core.store.settings import mrd_settings
from marrowmap.core.store.validations import Validation
from marrowmap.workers.counting import fit_pool
from marrowmap.workers.work import Work


def run(work: Work, *, tube_id: int, diagnosis_id: int | None) -> None:
    db, files, settings = work.db, work.store.files, mrd_settings(work.db)
    samples = tube_samples(db, fetch(db, CohortTube, tube_id))
    diagnosis = fetch(db, Sample, diagnosis_id) if diagnosis_id else None
    if diagnosis and diagnosis not in samples:
        raise InputError("That diagnosis is no longer among the tube's samples. Choose another.")
    members = choose_normals(samples, patient=diagnosis.info.patient if diagnosis else None)
    if not members:
        raise InputError(NO_NORMALS)
    version = fit_pool(work, members)
    source = settled(diagnosis) if diagnosis else None
    normals, pool = [member.events(files) for member in members], version.load(files)
    cells, trials = None, []
    if source:  # First, since it soon refuses a diagnosis that has nothing to dilute.
        cells = source.events(files)
        trials = run_dilutions(normals, pool, cells, settings=settings, progress=work.progress)
    blanks = run_blanks(normals, pool, cells, settings=settings, progress=work.progress)
    db.add(
        Validation(
            pool=version,
            diagnosis=source,
            settings=settings,
            hosts=[member.sample_id for member in members],
            trials=[*blanks, *trials],
            user=work.job.user,
            software=VERSION,
        )
    )
