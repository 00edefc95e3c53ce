"""The routes behind the drop zone. As in tus, a file is announced, then sent in chunks."""

from typing import Any

from flask import request
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field, ValidationError

from marrowmap.app.site import Site, Visit
from marrowmap.core import wording
from marrowmap.core.cytometry import limits
from marrowmap.core.errors import InputError
from marrowmap.core.store import uploads
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers.follow_ups import read_details, submit_follow_up
from marrowmap.workers.tasks import IMPORT

LARGEST_REQUEST = 16 * 2**20
_MOST_TUBES = 12


class _File(BaseModel):
    name: str = Field(pattern=r"^[^\x00]{1,1000}$")
    size: int = Field(ge=0, lt=2**62)
    modified: int | None = Field(None, gt=-(2**62), lt=2**62)


class _Batch(BaseModel):
    files: list[_File] = Field(max_length=limits.ARCHIVE_MEMBERS)
    details: dict[str, Any] = {}
    """Those of a follow-up. Without them, the files are for the cohort's ordinary import."""


def register(site: Site) -> None:
    @site.route("/cohorts/<int:cohort_id>/uploads", Role.ANALYST, "POST")
    def announce(visit: Visit, cohort_id: int) -> ResponseReturnValue:
        cohort = fetch(visit.db, Cohort, cohort_id)
        try:
            batch = _Batch.model_validate_json(request.get_data())
        except ValidationError as error:
            most = f"{limits.ARCHIVE_MEMBERS:,}"
            raise InputError(
                f"These files cannot be taken. Drop at most {most} at once."
            ) from error
        details = read_details(batch.details) if batch.details else {}
        if details and not details["patient"]:
            raise InputError("Choose the patient first, and then drop the file.")
        if details and len(batch.files) > _MOST_TUBES:
            raise InputError(f"Drop the files of one specimen: at most {_MOST_TUBES} tubes.")
        shared = {"cohort_id": cohort.id, "user": visit.user.name, "details": details}
        begun = [uploads.begin(visit.db, Upload(**shared, **dict(file))) for file in batch.files]
        visit.record("changed", cohort, f"began to upload {wording.count(len(begun), 'file')}")
        return {
            "uploads": [
                {
                    "address": f"/uploads/{upload.id}",
                    "offset": upload.offset(visit.store.files),
                    "known": upload.state is UploadState.IMPORTED,
                }
                for upload in begun
            ],
            "next": f"/follow-ups/new?uploads={'-'.join(str(upload.id) for upload in begun)}"
            if details
            else None,
        }

    @site.route("/uploads/<int:upload_id>", Role.ANALYST, "PATCH")
    def append(visit: Visit, upload_id: int) -> ResponseReturnValue:
        upload = fetch(visit.db, Upload, upload_id)
        offset = request.headers.get("Upload-Offset", -1, type=int)
        uploads.append(visit.store.files, upload, offset, request.get_data())
        if upload.state is UploadState.RECEIVED and upload.details:
            submit_follow_up(visit.db, upload, upload.details)
        elif upload.state is UploadState.RECEIVED:
            IMPORT.enqueue(visit.db, user=visit.user.name, cohort_id=upload.cohort_id)
        return {"offset": upload.offset(visit.store.files)}
