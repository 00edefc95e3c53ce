"""The table of jobs, which is the truth about them wherever they run."""

from collections.abc import Collection
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import Index, exists, select, text, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Mapped, Session, aliased, mapped_column

from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table, now

TRIES = 3
SILENCE = timedelta(seconds=30)
"""A running job with no heartbeat for this long has lost its worker."""


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.QUEUED, State.RUNNING)


class Lane(StrEnum):
    """Each lane has its own workers, so that a follow-up never waits behind a cohort."""

    QUICK = "quick"
    LONG = "long"


_RUNNING = text("state = 'RUNNING'")
_UNSYNCHRONISED = {"synchronize_session": False}


class Job(Table):
    __tablename__ = "job"
    __table_args__ = (
        Index("ix_job_lock", "lock", unique=True, sqlite_where=_RUNNING, postgresql_where=_RUNNING),
        NUMBERS_NEVER_REUSED,
    )

    kind: Mapped[str]
    arguments: Mapped[dict[str, Any]]
    lane: Mapped[Lane]
    lock: Mapped[str]
    """What the job works on. Jobs with the same lock run one at a time, in order."""
    cohort_id: Mapped[int | None] = mapped_column(index=True)
    parent_id: Mapped[int | None] = mapped_column(index=True)
    """The job that this is a part of. Parts stop when it does."""
    user: Mapped[str]
    state: Mapped[State] = mapped_column(default=State.QUEUED, index=True)
    due: Mapped[datetime] = mapped_column(default=now)
    attempt: Mapped[int] = mapped_column(default=0)
    crashes: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str] = mapped_column(default="")
    heartbeat: Mapped[datetime | None]
    stage: Mapped[str] = mapped_column(default="")
    share: Mapped[float] = mapped_column(default=0.0)
    message: Mapped[str] = mapped_column(default="")
    """Why it failed, for the user."""


def enqueue(db: Session, job: Job) -> Job:
    """Add ``job``, or bring forward its twin if one is still waiting."""
    due = job.due or now()
    waiting = select(Job).where(
        Job.state == State.QUEUED, Job.kind == job.kind, Job.lock == job.lock
    )
    for twin in db.scalars(waiting).all():
        # The write fails if a worker has just claimed the twin, and holds off any that is about to.
        if twin.arguments == job.arguments and _change(
            db, twin.id, Job.state == State.QUEUED, due=min(due, twin.due)
        ):
            return twin
    db.add(job)
    db.flush()
    return job


def runnable(db: Session, lane: Lane) -> list[int]:
    """The numbers of the lane's jobs that could start now, oldest first."""
    other = aliased(Job)
    earlier = (other.state == State.QUEUED) & (other.due <= now()) & (other.id < Job.id)
    locked = exists().where(other.lock == Job.lock, (other.state == State.RUNNING) | earlier)
    ready = select(Job.id).where(Job.state == State.QUEUED, Job.lane == lane, Job.due <= now())
    return list(db.scalars(ready.where(~locked).order_by(Job.id)))


def claim(db: Session, number: int, worker: str) -> Job | None:
    """Take the job, unless another worker has it or holds its lock."""
    start = {"state": State.RUNNING, "attempt": Job.attempt + 1, "heartbeat": now()}
    try:
        won = _change(db, number, Job.state == State.QUEUED, worker=worker, stage="", **start)
    except IntegrityError:
        db.rollback()
        return None
    return db.get(Job, number, populate_existing=True) if won else None


def report(db: Session, job: Job, **values: Any) -> bool:
    """Record a heartbeat and ``values``. False if this attempt was cancelled or superseded."""
    current = (Job.state == State.RUNNING) & (Job.attempt == job.attempt)
    return _change(db, job.id, current, heartbeat=now(), **values)


def cancel(db: Session, number: int) -> None:
    _change(db, number, Job.state.in_(ACTIVE), state=State.CANCELLED)


def requeue_lost(db: Session, *, dead: Collection[str] = (), blame: bool = True) -> None:
    """Queue again the jobs that have gone silent, or whose worker is known to be ``dead``.

    Without ``blame``, as when the server is stopped, this does not count as one of the tries.
    """
    lost = (Job.state == State.RUNNING) & ((Job.heartbeat < now() - SILENCE) | Job.worker.in_(dead))
    for number, crashes in db.execute(select(Job.id, Job.crashes + int(blame)).where(lost)).all():
        if crashes < TRIES:
            _change(db, number, lost, state=State.QUEUED, crashes=crashes)
        else:
            message = f"Its worker stopped {TRIES} times. The server may lack memory or disk space."
            _change(db, number, lost, state=State.FAILED, crashes=crashes, message=message)


def busy_workers(db: Session) -> list[str]:
    return list(db.scalars(select(Job.worker).filter_by(state=State.RUNNING)))


def active(db: Session, lock: str) -> Job | None:
    """The job that holds ``lock``, or else is next in line for it."""
    query = select(Job).where(Job.lock == lock, Job.state.in_(ACTIVE))
    return db.scalar(query.order_by(Job.state != State.RUNNING, Job.due).limit(1))


def latest(db: Session, kind: str, cohort_id: int) -> Job | None:
    """The cohort's job of this kind that is under way or next, or else the last that ended."""
    found = select(Job).where(Job.kind == kind, Job.cohort_id == cohort_id)
    active = found.where(Job.state.in_(ACTIVE)).order_by(Job.id)
    return db.scalar(active.limit(1)) or db.scalar(found.order_by(Job.id.desc()).limit(1))


def _change(db: Session, number: int, condition: Any, **values: Any) -> bool:
    statement = update(Job).where(Job.id == number, condition).values(values).returning(Job.id)
    changed = db.scalar(statement, execution_options=_UNSYNCHRONISED) is not None
    if changed and values.get("state", State.RUNNING) is not State.RUNNING:
        parts = update(Job).where(Job.parent_id == number, Job.state.in_(ACTIVE))
        db.execute(parts.values(state=State.CANCELLED), execution_options=_UNSYNCHRONISED)
    return changed
