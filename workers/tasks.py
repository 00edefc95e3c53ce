"""The kinds of job, and how to ask for one. Light to import: a job's code loads in its worker."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy.orm import Session

from marrowmap.core.store import jobs
from marrowmap.core.store.base import now
from marrowmap.core.store.jobs import Job, Lane


@dataclass(frozen=True)
class Task:
    """A kind of job. It is done by ``run(work, **arguments)`` in ``workers/<kind>.py``."""

    kind: str
    title: str
    lane: Lane
    lock: str
    """Formatted with ``cohort_id`` and the arguments. Jobs with one lock run one at a time."""

    def enqueue(
        self, db: Session, *, user: str, cohort_id: int | None, delay: float = 0, **arguments: Any
    ) -> Job:
        """Ask for the job. It starts once ``db`` commits, and ``delay`` seconds have passed."""
        job = Job(
            kind=self.kind,
            lane=self.lane,
            lock=self.lock.format(cohort_id=cohort_id, **arguments),
            cohort_id=cohort_id,
            user=user,
            due=now() + timedelta(seconds=delay),
            arguments=arguments,
        )
        return jobs.enqueue(db, job)


IMPORT = Task("import_files", "Importing files", Lane.LONG, "cohort {cohort_id}")
ATLAS = Task("build_atlas", "Building the atlas", Lane.LONG, "cohort {cohort_id}")
PANEL = Task("revise_panel", "Applying the new panel", Lane.LONG, "cohort {cohort_id}")
COMPARE = Task("compare_methods", "Comparing methods", Lane.LONG, "methods {cohort_id}")
IMPORT_FOLDER = Task("import_folder", "Importing a folder", Lane.LONG, "cohort {cohort_id}")
ERASE = Task("erase_files", "Removing a patient's files", Lane.QUICK, "erasure")
PREPARE_PART = Task("prepare_part", "Preparing samples", Lane.LONG, "samples {sample_ids}")
DEMO = Task("simulate_demo", "Simulating the demo cohort", Lane.LONG, "cohort {cohort_id}")
FOLLOW_UP = Task("take_follow_up", "Counting the follow-up", Lane.QUICK, "upload {upload_id}")
COUNT = Task("count_follow_up", "Counting the follow-up", Lane.QUICK, "count {sample_id}")
COUNT_COHORT = Task("count_cohort", "Counting follow-ups", Lane.LONG, "counts {cohort_id}")
VALIDATE = Task("validate_mrd", "Validating the count", Lane.LONG, "validation {tube_id}")
RULES = Task("learn_rules", "Learning rules", Lane.LONG, "cohort {cohort_id}")

TASKS = {task.kind: task for task in list(globals().values()) if isinstance(task, Task)}
