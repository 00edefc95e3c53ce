"""Deleting a patient.

Their rows go in one transaction, and their files in a job that it queues. A model that other
patients' results rest on stays, and is named so that the lab can build it again.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy import delete, event, select, update
from sqlalchemy.orm import Session

from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.errors import InputError
from marrowmap.core.store import jobs, redaction
from marrowmap.core.store.atlases import AtlasVersion, Place
from marrowmap.core.store.base import Table, fetch, now
from marrowmap.core.store.cohorts import Cohort, CohortTube
from marrowmap.core.store.files import DELETED, Files
from marrowmap.core.store.jobs import Job, State
from marrowmap.core.store.mrd_models import PatientFit, PoolMember, PoolVersion
from marrowmap.core.store.revisions import Examination, Revision, SignedReport
from marrowmap.core.store.rule_sets import Learning, Member
from marrowmap.core.store.samples import Preparation, Sample
from marrowmap.core.store.uploads import Upload

_FILE_NAMES = ("sha256", "key", "token")
"""The columns, in whatever table, whose values name files."""


@dataclass(frozen=True)
class Holding:
    """What one cohort holds of a patient."""

    cohort: Cohort
    samples: Sequence[Sample]
    uploads: Sequence[Upload]
    revisions: Sequence[int]
    """Including those made in their name of a sample that has since been given to another."""
    reports: int
    sheet_rows: int
    models: Sequence[str]


def holdings(db: Session, files: Files, patient: str) -> list[Holding]:
    """One identifier may mean different people in different cohorts, so each is listed apart."""
    found = [_holding(db, files, cohort, patient) for cohort in db.scalars(select(Cohort)).all()]
    found = [h for h in found if h.samples or h.uploads or h.revisions or h.sheet_rows]
    return sorted(found, key=lambda holding: holding.cohort.id)


def erase(db: Session, files: Files, patient: str, chosen: Sequence[Holding]) -> list[str]:
    """Delete the rows, and give the names of files for ``remove_files`` once that is committed."""
    _hold_jobs(db, [holding.cohort.id for holding in chosen])
    names: set[str] = set()
    for holding in chosen:
        names |= redaction.rewrite_sheets(db, files, holding.cohort, patient, holding.samples)
        _cascade(db, Upload.__table__, Upload.id.in_([u.id for u in holding.uploads]), names)
        _cascade(db, Revision.__table__, Revision.id.in_(holding.revisions), names)
        for sample in holding.samples:
            _erase_sample(db, sample, names)
    db.flush()
    db.expire_all()
    if all(sample.info.patient != patient for sample in db.scalars(select(Sample))):
        redaction.redact_notes(db, patient)
    return sorted(names)


def remove_files(db: Session, files: Files, names: Collection[str]) -> None:
    """Remove the files with these names, but for those that a row still needs."""
    unused = set(names)
    for table in Table.metadata.tables.values():
        for column in _file_columns(table):
            unused -= set(db.scalars(select(column).where(column.in_(names))))
    for name in unused:
        files.remove(name)


@event.listens_for(Sample.removed, "set")
def _never_restore(sample: Sample, removed: object, *_: object) -> None:
    if removed is None and (sample.sha256 or "").startswith(DELETED):
        raise InputError("This sample's patient has been deleted, so it cannot be restored.")


def _holding(db: Session, files: Files, cohort: Cohort, patient: str) -> Holding:
    everyone = db.scalars(select(Sample).filter_by(cohort_id=cohort.id).order_by(Sample.id)).all()
    samples = [sample for sample in everyone if sample.info.patient == patient]
    numbers = [sample.id for sample in samples]

    def is_theirs(upload: Upload) -> bool:
        if upload.sample_id in numbers or upload.details.get("patient") == patient:
            return True
        unclaimed = upload.sample_id is None and not upload.details.get("patient")
        return unclaimed and redaction.mentions(upload.name, patient)

    uploads = list(filter(is_theirs, db.scalars(select(Upload).filter_by(cohort_id=cohort.id))))
    theirs = Revision.sample_id.in_(numbers) | (Revision.patient == patient)
    in_cohort = select(Revision.id).join(Sample).where(Sample.cohort_id == cohort.id)
    revisions = db.scalars(in_cohort.where(theirs)).all()
    reports = db.scalars(select(SignedReport.id).where(SignedReport.revision_id.in_(revisions)))
    sheet_rows = redaction.count_rows(db, files, cohort, patient, samples)
    models = _models(db, numbers)
    return Holding(cohort, samples, uploads, revisions, len(reports.all()), sheet_rows, models)


def _models(db: Session, samples: Sequence[int]) -> list[str]:
    """The shared models that were built with any of these samples."""
    preparations = select(Preparation.id).where(Preparation.sample_id.in_(samples))
    atlases = select(Place.atlas_id).where(Place.sample_id.in_(samples), Place.row.is_not(None))
    pools = select(PoolMember.pool_id).where(PoolMember.preparation_id.in_(preparations))
    kinds: list[tuple[str, Any, sa.Select[Any]]] = [
        ("atlas version", AtlasVersion, atlases),
        ("normal pool version", PoolVersion, pools),
        ("rule set", Learning, select(Member.learning_id).where(Member.sample_id.in_(samples))),
    ]
    return [
        f"{noun} {model.number} of {fetch(db, CohortTube, model.tube_id).name}"
        for noun, table, numbers in kinds
        for model in db.scalars(select(table).where(table.id.in_(numbers)).order_by(table.id))
    ]


def _hold_jobs(db: Session, cohort_ids: Sequence[int]) -> None:
    """A job under way could write the patient's data again. Writing to the rest makes them wait."""
    theirs = update(Job).where(Job.cohort_id.in_(cohort_ids), Job.state.in_(jobs.ACTIVE))
    if State.RUNNING in db.scalars(theirs.values(due=Job.due).returning(Job.state)).all():
        raise InputError("A job is working on this cohort. Wait for it, or cancel it, then delete.")


def _erase_sample(db: Session, sample: Sample, names: set[str]) -> None:
    """A sample that an atlas was built with leaves blank rows, to keep the atlas's rows in step."""
    prepared = select(Preparation.id).filter_by(sample_id=sample.id)
    fits = select(PatientFit.id).where(PatientFit.preparation_id.in_(prepared))
    # A file that was once taken for this patient's may be another's now, with reports of its own.
    db.execute(update(Examination).where(Examination.patient_id.in_(fits)).values(patient_id=None))

    in_atlas = select(Place).where(Place.sample_id == sample.id, Place.row.is_not(None))
    places = db.scalars(in_atlas).all()
    if not places:
        _cascade(db, Sample.__table__, Sample.id == sample.id, names)
        return
    kept = {
        Place.__table__: [place.id for place in places],
        Preparation.__table__: [place.preparation_id for place in places],
    }
    _delete_dependants(db, Sample.__table__, Sample.id == sample.id, names, kept)
    names |= {sample.sha256, *(place.preparation.key for place in places)}
    sample.sha256, sample.info, sample.removed = f"{DELETED}{sample.id}", SampleInfo(""), now()
    sample.events, sample.gates, sample.problem, sample.awaits_sheets = 0, {}, "", False
    for place in places:
        place.coordinates, place.counts, place.nearest = [], [], []
    blank = {"cells": 0, "warnings": (), "report": sa.literal_column("'null'"), "current": False}
    own = update(Preparation).filter_by(sample_id=sample.id)
    db.execute(own.values(key=DELETED + sa.cast(Preparation.id, sa.String), **blank))


def _cascade(
    db: Session, table: Any, which: Any, names: set[str], kept: Mapping[Any, list[int]] = {}
) -> None:
    """Delete rows and all that refer to them, noting the files that they name."""
    _delete_dependants(db, table, which, names, kept)
    doomed = which & table.c.id.not_in(kept.get(table, []))
    for column in _file_columns(table):
        names.update(db.scalars(select(column).where(doomed)))
    db.execute(delete(table).where(doomed))


def _delete_dependants(
    db: Session, table: Any, which: Any, names: set[str], kept: Mapping[Any, list[int]]
) -> None:
    if numbers := db.scalars(select(table.c.id).where(which)).all():
        for other in Table.metadata.sorted_tables:
            for key in other.foreign_keys:
                if key.column.table is table:
                    _cascade(db, other, key.parent.in_(numbers), names, kept)


def _file_columns(table: sa.Table) -> list[sa.Column[str]]:
    return [table.c[name] for name in _FILE_NAMES if name in table.c]
