"""Counting a follow-up, and fitting the models for it unless they are in the store."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from sqlalchemy import func, select
from sqlalchemy.exc import IntegrityError

from marrowmap.core import mrd
from marrowmap.core.arrays import Events
from marrowmap.core.errors import InputError
from marrowmap.core.provenance import VERSION, fingerprint
from marrowmap.core.store.caseload import Case
from marrowmap.core.store.mrd_models import (
    Inputs,
    PatientFit,
    PoolMember,
    PoolVersion,
    save_model,
    settled,
)
from marrowmap.core.store.revisions import LOCKED, Change, Examination, Revision, append
from marrowmap.core.store.samples import Preparation
from marrowmap.core.store.second_opinions import haemodilution
from marrowmap.workers.work import Work

Model = TypeVar("Model", PoolVersion, PatientFit)


def count(work: Work, case: Case) -> None:
    """Add a revision with the result under today's inputs. Decisions stay if the clusters do."""
    db, files, sample, last = work.db, work.store.files, case.sample, case.revision
    if case.obstacle or (last and last.locked):
        raise InputError(case.obstacle or LOCKED)
    pool, patient = fit_models(work, case.inputs)
    preparation = settled(sample)
    events = preparation.events(files)
    key = fingerprint("findings", preparation.key, pool.key, patient and patient.key)
    if last and last.examination.key == key:
        examination, decisions = last.examination, last.decisions
    else:
        work.progress("Scoring every cell", 0)
        save_model(
            files,
            key,
            mrd.examine(events, pool.load(files), patient.load(files) if patient else None),
        )
        examination = Examination(
            preparation=preparation, pool=pool, patient=patient, key=key, software=VERSION
        )
        decisions = {}
    settings = case.caseload.settings
    quality = mrd.Quality.from_report(
        preparation.report, blood_percent=haemodilution(db, files, sample)
    )
    reviewed = examination.under_review(files, decisions)
    reason = ", and ".join(case.stale).capitalize()
    if last and last.decisions and not decisions:
        reason = f"{reason or 'Counted again'}. The clusters are new, so earlier decisions lapsed."
    revision = Revision(
        sample_id=sample.id,
        number=last.number + 1 if last else 1,
        change=Change.COUNTED,
        user=work.job.user,
        reason=reason,
        patient=sample.info.patient,
        date=sample.info.date,
        examination=examination,
        settings=settings,
        quality=quality,
        decisions=decisions,
        result=mrd.conclude(*reviewed, settings=settings, quality=quality),
    )
    append(db, revision)
    work.commit()


def fit_models(work: Work, inputs: Inputs) -> tuple[PoolVersion, PatientFit | None]:
    pool = fit_pool(work, inputs.normals)
    if inputs.diagnosis is None:
        return pool, None
    files, diagnosis = work.store.files, settled(inputs.diagnosis)
    key = fingerprint("patient", diagnosis.key, pool.key)
    if known := work.db.scalar(select(PatientFit).filter_by(key=key)):
        return pool, known
    work.progress("Learning the patient's leukaemia", 0)
    model = mrd.fit_patient(diagnosis.events(files), pool.load(files))
    save_model(files, key, model)
    values = {"pool_id": pool.id, "preparation_id": diagnosis.id, "summary": model.summary}
    return pool, _add_once(work, PatientFit, key, lambda: PatientFit(key=key, **values))


def fit_pool(work: Work, normals: Sequence[Preparation]) -> PoolVersion:
    db, files, version = work.db, work.store.files, normals[0].version
    if not version.frozen:
        version.frozen = True
        work.commit()
        db.refresh(version)  # An import may have proposed it afresh just before.
    key = fingerprint("pool", *(settled(normal.sample).key for normal in normals))
    if known := db.scalar(select(PoolVersion).filter_by(key=key)):
        return known

    def each_normal() -> Iterator[Events]:
        for done, normal in enumerate(normals):
            work.progress("Learning the normal marrows", done / (len(normals) + 1))
            yield normal.events(files)

    def next_version() -> PoolVersion:
        earlier = db.scalar(select(func.count()).where(PoolVersion.tube_id == version.tube_id))
        return PoolVersion(
            tube_id=version.tube_id,
            number=(earlier or 0) + 1,
            key=key,
            size=len(normals),
            members=[PoolMember(preparation_id=normal.id) for normal in normals],
        )

    save_model(files, key, mrd.fit_pool(each_normal(), version.panel.names))
    return _add_once(work, PoolVersion, key, next_version)


def _add_once(work: Work, table: type[Model], key: str, make: Callable[[], Model]) -> Model:
    """Save a model's row, unless another worker has meanwhile fitted the same model."""
    try:
        work.db.add(row := make())
        work.commit()
    except IntegrityError:
        work.db.rollback()
        row = work.db.scalar(select(table).filter_by(key=key)) or make()
        work.db.add(row)
        work.commit()
    return row
