"""The job that counts a cohort's waiting follow-ups, and fits patients' models in advance."""

from sqlalchemy import select

from marrowmap.core import wording
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.errors import InputError
from marrowmap.core.store import jobs
from marrowmap.core.store.caseload import Caseload, open_case
from marrowmap.core.store.jobs import Job, Lane
from marrowmap.core.store.mrd_models import UnsettledError
from marrowmap.core.store.samples import Sample
from marrowmap.workers.counting import count, fit_models
from marrowmap.workers.runner import explain
from marrowmap.workers.tasks import COUNT_COHORT
from marrowmap.workers.work import SupersededError, Work


def run(work: Work) -> None:
    assert work.job.cohort_id is not None
    caseload = Caseload(work.db, work.job.cohort_id)
    waiting = [case.sample for case in reversed(caseload.cases()) if case.wants_count]
    diagnoses = [sample for sample in caseload.samples if sample.info.kind is Kind.DIAGNOSIS]
    failures = []
    for sample in [*waiting, *diagnoses]:
        if _keeps_others_waiting(work):
            COUNT_COHORT.enqueue(work.db, user=work.job.user, cohort_id=caseload.cohort_id)
            return
        try:
            _attend_to(work, sample)
        except UnsettledError:
            continue  # The import that settles it is followed by this job again.
        except (SupersededError, OSError):
            raise
        except Exception as error:
            work.db.rollback()
            failures.append(f"{sample.title}: {explain(error, f'sample {sample.id}')}")
    if failures:
        raise InputError(wording.listing(failures, 3))


def _attend_to(work: Work, sample: Sample) -> None:
    work.db.expire_all()  # People carry on reviewing and correcting meanwhile.
    case = open_case(work.db, sample)
    if case.wants_count:
        count(work, case)
    elif sample.info.kind is Kind.DIAGNOSIS and case.inputs.diagnosis and not case.inputs.obstacle:
        fit_models(work, case.inputs)


def _keeps_others_waiting(work: Work) -> bool:
    """Nobody watches this job, so it gives way to an import or an atlas."""
    others = select(Job.id).where(Job.id.in_(jobs.runnable(work.db, Lane.LONG)))
    return work.db.scalar(others.where(Job.kind != COUNT_COHORT.kind).limit(1)) is not None
