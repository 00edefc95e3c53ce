"""The job that takes one uploaded follow-up all the way to its result and its place on the map."""

from contextlib import suppress
from dataclasses import replace

from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.sample import Kind, SampleInfo
from marrowmap.core.errors import InputError
from marrowmap.core.store.atlases import newest_atlas
from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import open_case
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.mrd_models import UnsettledError
from marrowmap.core.store.samples import tubes_in_use
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers.counting import count
from marrowmap.workers.follow_ups import with_details
from marrowmap.workers.intake import add_sample, store_events
from marrowmap.workers.placing import new_place, place_on_trials
from marrowmap.workers.preparing import make_current, save_prepared
from marrowmap.workers.sorting import fitting_tube
from marrowmap.workers.tasks import IMPORT
from marrowmap.workers.work import Work


def run(work: Work, *, upload_id: int) -> None:
    upload = fetch(work.db, Upload, upload_id)
    if upload.state is UploadState.RECEIVED:
        work.progress("Reading the file", 0)
        _take_in(work, upload)
        work.commit()
    work.store.files.upload(upload.token).unlink(missing_ok=True)
    sample = upload.sample
    if sample is None or sample.tube is None:
        return
    if (case := open_case(work.db, sample)).wants_count:
        try:
            count(work, case)
        except UnsettledError:  # An import settles it, and is followed by a count.
            IMPORT.enqueue(work.db, user=upload.user, cohort_id=upload.cohort_id)
    if atlas := newest_atlas(work.db, sample.tube.id):
        place_on_trials(work, atlas)


def _take_in(work: Work, upload: Upload) -> None:
    """Make the sample, prepared and placed, in one write: an import must not find it half done."""
    db, files, cohort = work.db, work.store.files, fetch(work.db, Cohort, upload.cohort_id)
    path = files.upload(upload.token)
    try:
        recording = read_events(path, name=upload.name)
    except InputError as error:
        upload.state, upload.message = UploadState.FAILED, str(error)
        return
    found = store_events(files, path, recording)
    tube = fitting_tube(found.channels, list(tubes_in_use(db, cohort.id)))
    prepared = None
    if tube:
        with suppress(InputError):  # The import below meets the same problem, and records it.
            prepared = prepare(recording, tube.current.panel)
    sample = add_sample(work, cohort, upload, found)
    if sample is None:
        return
    info = with_details(SampleInfo(upload.name, kind=Kind.FOLLOW_UP), upload.details)
    sample.info = replace(info, date=info.date or recording.acquired)
    sample.awaits_sheets = False
    # A sample that was removed and comes again has preparations, and perhaps gates, of its own.
    returning = sample.tube_id is not None
    if tube is None or prepared is None or returning:
        IMPORT.enqueue(db, user=upload.user, cohort_id=cohort.id)
        return
    sample.tube = tube
    db.flush()
    db.add(preparation := save_prepared(files, sample, tube.current, prepared))
    make_current(work, sample, preparation)
    atlas = newest_atlas(db, tube.id)
    if atlas and atlas.version is tube.current:
        db.add(new_place(atlas, preparation, atlas.load(files).place(prepared.events)))
    elif atlas:  # It has to be prepared again, as the atlas's own samples were.
        IMPORT.enqueue(db, user=upload.user, cohort_id=cohort.id)
