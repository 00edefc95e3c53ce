"""Samples, and their events as prepared under a panel version."""

import hashlib
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, ForeignKey, UniqueConstraint, func, select
from sqlalchemy.orm import Mapped, Session, joinedload, mapped_column, relationship

from marrowmap.core.arrays import Events, Integers
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.gates import Gate, Step
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.cytometry.report import Report
from marrowmap.core.cytometry.sample import Kind, SampleInfo
from marrowmap.core.cytometry.tubes import Tube
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table, Typed
from marrowmap.core.store.cohorts import Cohort, CohortTube, PanelVersion
from marrowmap.core.store.files import DELETED, Files


class Sample(Table):
    __tablename__ = "sample"
    __table_args__ = (UniqueConstraint("cohort_id", "sha256"), NUMBERS_NEVER_REUSED)

    cohort_id: Mapped[int] = mapped_column(ForeignKey(Cohort.id))
    cohort: Mapped[Cohort] = relationship()
    sha256: Mapped[str]
    events: Mapped[int]
    channels: Mapped[Tube] = mapped_column(Typed(Tube), deferred=True)
    info: Mapped[SampleInfo] = mapped_column(Typed(SampleInfo))
    awaits_sheets: Mapped[bool] = mapped_column(default=False)
    """It is new, and has yet to be looked up in the cohort's sheets."""
    tube_id: Mapped[int | None] = mapped_column(ForeignKey(CohortTube.id), index=True)
    tube: Mapped[CohortTube | None] = relationship()
    gates: Mapped[dict[Step, Gate]] = mapped_column(
        Typed(dict[Step, Gate]), default=dict, deferred=True
    )
    """Those redrawn for this sample alone."""
    problem: Mapped[str] = mapped_column(default="")
    """Why it could not be prepared."""
    removed: Mapped[datetime | None]
    """A removed sample is hidden, but stays for the results that rest on it."""
    preparation: Mapped["Preparation | None"] = relationship(
        primaryjoin="and_(Sample.id == Preparation.sample_id, Preparation.current)", viewonly=True
    )

    @property
    def erased(self) -> bool:
        """Whether its patient was deleted, which leaves only its number."""
        return self.sha256.startswith(DELETED)

    @property
    def title(self) -> str:
        """Made of the sheet's identifiers, since a file's name may hold a patient's."""
        info = self.info
        if info.patient is None:
            return " · ".join(map(str, filter(None, [f"Sample {self.id}", info.kind, info.date])))
        parts = [info.patient, info.kind, info.date or f"sample {self.id}"]
        return " · ".join(map(str, filter(None, parts)))

    def recipe(self, version: PanelVersion) -> str:
        """A hash of how it is prepared under ``version``, with its present gates."""
        gates = [(str(step), gate.model_dump_json()) for step, gate in sorted(self.gates.items())]
        text = f"{version.id} {version.panel.model_dump_json()} {gates}"
        return hashlib.sha256(text.encode()).hexdigest()

    def recording(self, files: Files) -> Recording:
        return read_events(files.original(self.sha256), name=self.title)


class Preparation(Table):
    """One sample under one panel version and one set of redrawn gates. Its arrays never change."""

    __tablename__ = "preparation"
    __table_args__ = NUMBERS_NEVER_REUSED

    sample_id: Mapped[int] = mapped_column(ForeignKey(Sample.id), index=True)
    sample: Mapped[Sample] = relationship()
    panel_id: Mapped[int] = mapped_column(ForeignKey(PanelVersion.id))
    version: Mapped[PanelVersion] = relationship()
    recipe: Mapped[str]
    """A hash of the panel and the gates."""
    key: Mapped[str] = mapped_column(unique=True)
    current: Mapped[bool] = mapped_column(default=False)
    """Whether it follows the tube's newest panel and the sample's present gates."""
    software: Mapped[str]
    cells: Mapped[int]
    warnings: Mapped[tuple[str, ...]] = mapped_column(Typed(tuple[str, ...]))
    report: Mapped[Report] = mapped_column(Typed(Report), deferred=True)

    def events(self, files: Files) -> Events:
        return files.array(self.key, "events")

    def kept(self, files: Files) -> Integers:
        """The rows of the original file that the events are."""
        return files.array(self.key, "kept")


def of_patient(sample: Sample) -> ColumnElement[bool]:
    """The condition that selects ``sample`` and its patient's other samples."""
    patient = sample.info.patient
    return Sample.info["patient"].as_string() == patient if patient else Sample.id == sample.id


def of_kind(kind: Kind) -> ColumnElement[bool]:
    return Sample.info["kind"].as_string() == kind.value


def cohort_samples(
    db: Session, cohort_id: int, *only: ColumnElement[bool], removed: bool = False
) -> Sequence[Sample]:
    """A cohort's samples, with their current preparations, in the order that they arrived."""
    state = Sample.removed.is_not(None) if removed else Sample.removed.is_(None)
    query = select(Sample).where(Sample.cohort_id == cohort_id, state, *only).order_by(Sample.id)
    return db.scalars(query.options(joinedload(Sample.preparation))).all()


def tube_samples(db: Session, tube: CohortTube) -> list[Sample]:
    """Those of a tube's samples that are ready for analysis."""
    samples = cohort_samples(db, tube.cohort_id)
    return [sample for sample in samples if sample.tube_id == tube.id and sample.preparation]


def tubes_in_use(db: Session, cohort_id: int) -> dict[CohortTube, int]:
    """The cohort's tubes that have samples, with how many, the largest first."""
    size = func.count(Sample.id)
    query = select(CohortTube, size).join(Sample, Sample.tube_id == CohortTube.id)
    query = query.where(CohortTube.cohort_id == cohort_id, Sample.removed.is_(None))
    rows = db.execute(query.group_by(CohortTube.id).order_by(size.desc(), CohortTube.id))
    return dict(rows.all())
