"""The job that counts one follow-up because somebody asked."""

from marrowmap.core.store.base import fetch
from marrowmap.core.store.caseload import open_case
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.summaries import out_of_date
from marrowmap.workers.counting import count
from marrowmap.workers.work import Work


def run(work: Work, *, sample_id: int) -> None:
    case = open_case(work.db, fetch(work.db, Sample, sample_id))
    if case.revision is None or out_of_date(work.db, work.store.files, case):
        count(work, case)
