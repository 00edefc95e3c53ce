"""Spreading a job's work over the other workers of its lane."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import select

from marrowmap.core.store import jobs, roster
from marrowmap.core.store.jobs import Job, State
from marrowmap.workers.runner import run_job
from marrowmap.workers.tasks import Task
from marrowmap.workers.work import Work

_POLL_INTERVAL = 0.05


def share_out(work: Work, task: Task, parts: Sequence[Mapping[str, Any]], *, stage: str) -> None:
    """Do ``task`` with each of ``parts`` as its arguments, if there are other workers to help.

    This job takes parts too, so it never waits for a worker that is busy. Parts may fail, or not be
    run at all: the caller must afterwards do whatever is still missing.
    """
    db, job = work.db, work.job
    if len(parts) < 2 or job.lane is not task.lane or len(roster.present(db, task.lane)) < 2:
        return
    for arguments in parts:
        task.enqueue(db, user=job.user, cohort_id=job.cohort_id, **arguments).parent_id = job.id
    work.commit()
    unfinished = select(Job.id, Job.state).where(
        Job.parent_id == job.id, Job.state.in_(jobs.ACTIVE)
    )
    while left := db.execute(unfinished.order_by(Job.id)).all():
        work.progress(stage, 1 - len(left) / len(parts))
        if waiting := [number for number, state in left if state is State.QUEUED]:
            run_job(work.store, waiting[-1])  # The others start from the first.
        else:
            time.sleep(_POLL_INTERVAL)
