"""Submitting a follow-up and asking for its result, from a page or from a lab's other systems."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from marrowmap.core.cytometry.sample import Kind, SampleInfo
from marrowmap.core.cytometry.sample_table import Field
from marrowmap.core.errors import InputError
from marrowmap.core.store import jobs
from marrowmap.core.store.caseload import open_case
from marrowmap.core.store.files import Files
from marrowmap.core.store.jobs import Job
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.summaries import summarise
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers.tasks import COUNT, FOLLOW_UP, IMPORT

DETAILS = {key: Field(key) for key in ("patient", "date", "mrd_molecular", "mrd_flow")}
TO_UPLOAD = "to-upload"
"""The folder, in the demo's store, of follow-ups that a visitor can try uploading."""
_LONGEST_DETAIL = 100


def submit_follow_up(db: Session, upload: Upload, details: Mapping[str, Any]) -> Job:
    """Have a received file counted as a follow-up. ``details`` are text, as in a sample sheet."""
    upload.details = read_details(details)
    db.add(upload)
    db.flush()
    return FOLLOW_UP.enqueue(db, user=upload.user, cohort_id=upload.cohort_id, upload_id=upload.id)


def follow_up_result(db: Session, files: Files, sample: Sample) -> dict[str, Any]:
    """The follow-up's ``Summary``, ready for JSON."""
    return summarise(db, files, open_case(db, sample)).model_dump(mode="json")


def read_details(details: Mapping[str, Any]) -> dict[str, str]:
    """``details`` in their one spelling, as an upload keeps them."""
    if unknown := details.keys() - DETAILS.keys():
        raise InputError(f"“{min(unknown)[:40]}” is not one of {', '.join(DETAILS)}.")
    info = with_details(SampleInfo(""), details)
    return {key: field.text(info) for key, field in DETAILS.items()}


def with_details(info: SampleInfo, details: Mapping[str, Any]) -> SampleInfo:
    for key, value in details.items():
        field, text = DETAILS[key], "" if value is None else str(value)
        if len(text) > _LONGEST_DETAIL:
            raise InputError(f"{field.title}: keep it to {_LONGEST_DETAIL} characters.")
        try:
            info = field.typed(info, text)
        except InputError as error:
            raise InputError(f"{field.title}: {error}") from error
    return info


def refusal(upload: Upload) -> str:
    """Why a follow-up's upload has no result of its own; empty if it has one, or may yet."""
    if upload.sample is None:
        dismissed = f"{upload.name} was not taken in. Drop a cytometer's file."
        return upload.message or (dismissed if upload.state is UploadState.DISMISSED else "")
    info, given = upload.sample.info, upload.details
    same = all(given[key] in ("", DETAILS[key].text(info)) for key in ("patient", "date"))
    if same and info.kind is Kind.FOLLOW_UP:
        return ""
    return (
        f"{upload.name} is already in the cohort, as {upload.sample.title}. Check that it is the "
        "right file, or correct that sample's details."
    )


def upload_job(db: Session, upload: Upload) -> Job | None:
    return _last_job(db, [FOLLOW_UP.lock.format(upload_id=upload.id)])


def counting_job(db: Session, sample: Sample) -> Job | None:
    """The job that is counting or preparing ``sample``, or else the last of its own that ended."""
    numbers = db.scalars(select(Upload.id).filter_by(sample_id=sample.id))
    locks = [FOLLOW_UP.lock.format(upload_id=number) for number in numbers]
    own = _last_job(db, [*locks, COUNT.lock.format(sample_id=sample.id)])
    if sample.preparation is None and not sample.problem:
        return jobs.active(db, IMPORT.lock.format(cohort_id=sample.cohort_id)) or own
    return own


def _last_job(db: Session, locks: list[str]) -> Job | None:
    return db.scalar(select(Job).where(Job.lock.in_(locks)).order_by(Job.id.desc()).limit(1))
