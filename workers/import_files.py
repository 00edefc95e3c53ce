"""The job that brings a cohort up to date with its uploads, panels and gates."""

from marrowmap.core.store import sheets, uploads
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.samples import tubes_in_use
from marrowmap.workers.intake import take_in
from marrowmap.workers.placing import place_newcomers
from marrowmap.workers.preparing import prepare_cohort
from marrowmap.workers.sorting import sort_into_tubes
from marrowmap.workers.tasks import COUNT_COHORT, IMPORT
from marrowmap.workers.work import Work


def run(work: Work) -> None:
    cohort = fetch(work.db, Cohort, work.job.cohort_id)
    take_in(work, cohort)
    if uploads.more_expected(work.db, cohort.id):
        # Panels are proposed from the whole batch. If the rest never comes, go on without it.
        delay = uploads.PAUSE.total_seconds()
        IMPORT.enqueue(work.db, user=work.job.user, cohort_id=cohort.id, delay=delay)
    else:
        settle(work, cohort)


def settle(work: Work, cohort: Cohort) -> None:
    """Give every sample its labels, a tube, prepared events and, if there is an atlas, a place."""
    sheets.apply_pending(work.db, work.store.files, cohort.id, work.job.user)
    work.commit()
    sort_into_tubes(work, cohort)
    prepare_cohort(work, cohort)
    for tube in tubes_in_use(work.db, cohort.id):
        place_newcomers(work, tube)
    COUNT_COHORT.enqueue(work.db, user=work.job.user, cohort_id=cohort.id)
