"""A follow-up's history: each count, decision and signature adds a revision. None is altered."""

import datetime
from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sqlalchemy import ForeignKey, UniqueConstraint, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from marrowmap.core import mrd
from marrowmap.core.arrays import Events
from marrowmap.core.errors import InputError
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table, Typed
from marrowmap.core.store.files import Files
from marrowmap.core.store.mrd_models import PatientFit, PoolVersion
from marrowmap.core.store.samples import Preparation, Sample

LOCKED = "This follow-up is signed and locked. A signer can open an amendment."
OVERTAKEN = (
    "This follow-up has changed since you opened it, so nothing was saved. Reload the page to see "
    "who changed what."
)
_load_findings = lru_cache(maxsize=16)(partial(mrd.load, mrd.Findings))


class Examination(Table):
    """Every event of one preparation, scored against one pool and one patient's model."""

    __tablename__ = "examination"
    __table_args__ = NUMBERS_NEVER_REUSED

    preparation_id: Mapped[int] = mapped_column(ForeignKey(Preparation.id), index=True)
    preparation: Mapped[Preparation] = relationship()
    pool_id: Mapped[int] = mapped_column(ForeignKey(PoolVersion.id))
    pool: Mapped[PoolVersion] = relationship()
    patient_id: Mapped[int | None] = mapped_column(ForeignKey(PatientFit.id))
    patient: Mapped[PatientFit | None] = relationship()
    key: Mapped[str]
    software: Mapped[str]

    def findings(self, files: Files) -> mrd.Findings:
        return _load_findings(files.model(self.key))

    def under_review(
        self, files: Files, decisions: dict[int, mrd.Decision]
    ) -> tuple[mrd.Findings, Events, dict[int, mrd.Decision]]:
        """The arguments of ``mrd.conclude``, ``counted_rows`` and ``label_events``."""
        events = self.preparation.events(files)
        if any(decision.polygon for decision in decisions.values()):
            # A gate is drawn round cells as a plot shows them: piled up at the ends of its axes.
            limits = [marker.transform.limits for marker in self.preparation.version.panel.markers]
            events = np.clip(events, *np.array(limits, np.float32).T)
        return self.findings(files), events, decisions


class Change(StrEnum):
    COUNTED = "Counted"
    ACCEPTED = "Accepted"
    REJECTED = "Rejected"
    REDRAWN = "Redrew"
    SIGNED = "Signed"
    REOPENED = "Opened an amendment"


class Revision(Table):
    """The result as one change left it. The highest number is the present state."""

    __tablename__ = "revision"
    __table_args__ = (UniqueConstraint("sample_id", "number"), NUMBERS_NEVER_REUSED)

    sample_id: Mapped[int] = mapped_column(ForeignKey(Sample.id))
    number: Mapped[int]
    change: Mapped[Change]
    cluster: Mapped[int | None]
    user: Mapped[str]
    reason: Mapped[str] = mapped_column(default="")
    patient: Mapped[str | None]
    date: Mapped[datetime.date | None]
    examination_id: Mapped[int] = mapped_column(ForeignKey(Examination.id))
    examination: Mapped[Examination] = relationship()
    settings: Mapped[mrd.Settings] = mapped_column(Typed(mrd.Settings))
    quality: Mapped[mrd.Quality] = mapped_column(Typed(mrd.Quality))
    decisions: Mapped[dict[int, mrd.Decision]] = mapped_column(Typed(dict[int, mrd.Decision]))
    result: Mapped[mrd.Result] = mapped_column(Typed(mrd.Result))

    @property
    def locked(self) -> bool:
        return self.change is Change.SIGNED

    @property
    def title(self) -> str:
        return f"{self.change} cluster {self.cluster}" if self.cluster else str(self.change)

    def result_with(self, files: Files, decisions: dict[int, mrd.Decision]) -> mrd.Result:
        """What the result is with these decisions."""
        reviewed = self.examination.under_review(files, decisions)
        return mrd.conclude(*reviewed, settings=self.settings, quality=self.quality)

    def followed_by(self, change: Change, *, user: str, reason: str, **changed: Any) -> "Revision":
        same = (
            "sample_id",
            "patient",
            "date",
            "examination",
            "settings",
            "quality",
            "decisions",
            "result",
        )
        values = {name: getattr(self, name) for name in same} | changed
        return Revision(number=self.number + 1, change=change, user=user, reason=reason, **values)


class SignedReport(Table):
    """A report as it was signed. Its bytes are kept with the signature, and never made again."""

    __tablename__ = "report"
    __table_args__ = NUMBERS_NEVER_REUSED

    revision_id: Mapped[int] = mapped_column(ForeignKey(Revision.id), unique=True)
    revision: Mapped[Revision] = relationship()
    number: Mapped[int]
    """From 1. Each amendment replaces the report before it."""
    sha256: Mapped[str]
    pdf: Mapped[bytes] = mapped_column(deferred=True)


def history(db: Session, sample_id: int) -> Sequence[Revision]:
    query = select(Revision).filter_by(sample_id=sample_id)
    return db.scalars(query.order_by(Revision.number)).all()


def signed_reports(db: Session, sample_id: int) -> Sequence[SignedReport]:
    """The last is the one in force."""
    query = select(SignedReport).join(Revision).where(Revision.sample_id == sample_id)
    return db.scalars(query.order_by(SignedReport.number)).all()


def append(db: Session, revision: Revision) -> Revision:
    """Of two writers who started from the same revision, the second is refused."""
    db.add(revision)
    try:
        db.flush()
    except IntegrityError as error:
        db.rollback()
        raise InputError(OVERTAKEN) from error
    return revision
