"""The JSON API, with which a lab information system submits follow-ups and fetches results.

docs/http-api.md describes it. The guard lets only tokens reach these addresses.
"""

import secrets
from typing import Any

import flask
from flask import request
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from marrowmap.app.guard import API
from marrowmap.app.site import Site, Visit
from marrowmap.core.atomic import atomic_write
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.errors import InputError
from marrowmap.core.store import jobs
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import NotFoundError, fetch
from marrowmap.core.store.caseload import CaseState
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.jobs import Job
from marrowmap.core.store.revisions import signed_reports
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers import follow_ups
from marrowmap.workers.tasks import FOLLOW_UP

LARGEST_BODY = 512 * 2**20
_V1 = f"{API}v1"


def register(site: Site) -> None:
    @site.route(f"{_V1}/cohorts", Role.VIEWER)
    def cohorts(visit: Visit) -> ResponseReturnValue:
        found = visit.db.scalars(select(Cohort).order_by(Cohort.id))
        return [{"id": c.id, "name": c.name, "simulated": c.simulated} for c in found]

    @site.route(f"{_V1}/cohorts/<int:cohort_id>/follow-ups", Role.ANALYST, "POST")
    def submit(visit: Visit, cohort_id: int) -> ResponseReturnValue:
        request.max_content_length = LARGEST_BODY
        upload = _receive(visit, fetch(visit.db, Cohort, cohort_id))
        visit.record("changed", upload, "submitted a follow-up")
        return _submission(visit, upload), 202, {"Location": f"{_V1}/submissions/{upload.id}"}

    @site.route(f"{_V1}/submissions/<int:upload_id>", Role.VIEWER)
    def submission(visit: Visit, upload_id: int) -> ResponseReturnValue:
        upload = fetch(visit.db, Upload, upload_id)
        if not upload.details:
            raise NotFoundError("There is no such submission.")
        return _submission(visit, upload)

    @site.route(f"{_V1}/follow-ups/<int:sample_id>", Role.VIEWER)
    def follow_up(visit: Visit, sample_id: int) -> ResponseReturnValue:
        return _result(visit, _follow_up(visit, sample_id))

    @site.route(f"{_V1}/follow-ups/<int:sample_id>/report", Role.VIEWER)
    def report(visit: Visit, sample_id: int) -> flask.Response:
        sample = _follow_up(visit, sample_id)
        reports = signed_reports(visit.db, sample.id)
        if not reports:
            raise NotFoundError("No report of this follow-up has been signed yet.")
        if reports[-1].revision.patient != sample.info.patient:
            flask.abort(409, "The report was signed for another patient. It must be amended first.")
        name = sample.cohort.file_name(f"sample-{sample.id}-report-{reports[-1].number}.pdf")
        return visit.download(sample, name, reports[-1].pdf)


def _receive(visit: Visit, cohort: Cohort) -> Upload:
    sent = request.files.getlist("file")
    if len(sent) != 1:
        raise InputError("Send one file, as the part “file” of a multipart/form-data body.")
    if any(values[1:] for values in request.form.listvalues()):
        raise InputError("A field was given twice. Send each of them once.")
    details = follow_ups.read_details(request.form)
    if not details["patient"]:
        raise InputError("Give the patient's identifier, as the field “patient”.")
    token = secrets.token_hex(16)
    with atomic_write(visit.store.files.upload(token)) as stream:
        sent[0].save(stream, 2**22)
        size = stream.tell()
    upload = Upload(
        cohort_id=cohort.id,
        token=token,
        name=(sent[0].filename or "").replace("\0", "")[-1000:] or "The file",
        size=size,
        user=visit.user.name,
        state=UploadState.RECEIVED,
    )
    follow_ups.submit_follow_up(visit.db, upload, details)
    return upload


def _submission(visit: Visit, upload: Upload) -> dict[str, Any]:
    # Jobs are read before the rows that they write, or one that ends in between would look failed.
    own = select(Job).filter_by(lock=FOLLOW_UP.lock.format(upload_id=upload.id))
    job = visit.db.scalar(own.order_by(Job.id.desc()).limit(1))
    under_way = select(Job.id).where(Job.cohort_id == upload.cohort_id, Job.state.in_(jobs.ACTIVE))
    cohort_is_busy = visit.db.scalar(under_way.limit(1)) is not None
    visit.db.refresh(upload)

    def answer(state: str, message: str = "", result: Any = None) -> dict[str, Any]:
        return {"submission": upload.id, "state": state, "message": message, "follow_up": result}

    if job and job.state in jobs.ACTIVE:
        return answer("working")
    if refusal := follow_ups.refusal(upload):
        return answer("failed", refusal)
    stopped = (job and job.message) or "It was not counted. See the worklist."
    if upload.sample is None:
        return answer("failed", stopped)
    result = _result(visit, upload.sample)
    if result["state"] == CaseState.NEW and cohort_is_busy:
        return answer("working")
    if result["result"] is None:
        return answer("failed", result["problem"] or stopped, result)
    return answer("done", result=result)


def _follow_up(visit: Visit, number: int) -> Sample:
    sample = fetch(visit.db, Sample, number)
    if sample.removed or sample.info.kind is not Kind.FOLLOW_UP:
        raise NotFoundError("There is no such follow-up.")
    return sample


def _result(visit: Visit, sample: Sample) -> dict[str, Any]:
    return follow_ups.follow_up_result(visit.db, visit.store.files, sample)
