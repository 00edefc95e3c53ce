"""What a running job is given."""

import time
from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from marrowmap.core.store import jobs
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import Job

_REPORT_INTERVAL = 0.25


class SupersededError(Exception):
    """The job was cancelled, or given to another worker. Its unsaved work is dropped."""


@dataclass
class Work:
    """One attempt at a job.

    What is added to ``db`` is saved by ``commit``, or with the job's completion, and only while
    this attempt is the current one. So a job that starts again must find nothing half done: write
    files first, and keep writes to ``db`` for last, since SQLite has one writer at a time.
    """

    store: Store
    db: Session
    job: Job
    _reported: tuple[str, float] = field(default=("", 0.0), init=False)

    def progress(self, stage: str, share: float) -> None:
        """Show progress, and stop here if cancelled. This may commit."""
        last_stage, last_time = self._reported
        if stage != last_stage or time.monotonic() > last_time + _REPORT_INTERVAL:
            self._reported = stage, time.monotonic()
            self.commit(stage=stage, share=share)

    def commit(self, **job_values: object) -> None:
        if not jobs.report(self.db, self.job, **job_values):
            raise SupersededError
        self.db.commit()
