"""Files on their way in. A file arrives in chunks, and can carry on from where it stopped."""

import os
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import BigInteger, ForeignKey, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from marrowmap.core.cytometry import limits
from marrowmap.core.cytometry.archives import is_clutter
from marrowmap.core.errors import InputError
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table, now
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.files import Files
from marrowmap.core.store.samples import Sample

LARGEST_FILE = limits.TABLE_BYTES
PAUSE = timedelta(seconds=30)
"""When a cohort has had no chunk for this long, its unfinished uploads count as interrupted."""


class UploadState(StrEnum):
    ARRIVING = "arriving"
    RECEIVED = "received"
    IMPORTED = "imported"
    DUPLICATE = "duplicate"
    FAILED = "failed"
    DISMISSED = "dismissed"


class Upload(Table):
    __tablename__ = "upload"
    __table_args__ = NUMBERS_NEVER_REUSED

    cohort_id: Mapped[int] = mapped_column(ForeignKey(Cohort.id), index=True)
    token: Mapped[str] = mapped_column(unique=True, default=lambda: secrets.token_hex(16))
    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    modified: Mapped[int | None] = mapped_column(BigInteger)
    """The sender's time stamp. With the name and size, it tells a file that is dropped again."""
    details: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """What the page said about the file. Empty for a cohort's ordinary import."""
    packed: Mapped[bool] = mapped_column(default=False)
    """Whether it came out of an archive."""
    user: Mapped[str]
    state: Mapped[UploadState] = mapped_column(default=UploadState.ARRIVING)
    touched: Mapped[datetime] = mapped_column(default=now)
    message: Mapped[str] = mapped_column(default="")
    sample_id: Mapped[int | None] = mapped_column(ForeignKey(Sample.id))
    sample: Mapped[Sample | None] = relationship()

    def offset(self, files: Files) -> int:
        """How many of its bytes are no longer wanted from the sender."""
        path = files.upload(self.token)
        if self.state is not UploadState.ARRIVING:
            return self.size
        # The last byte counts only with the state, so that a crash between the two loses nothing.
        return min(path.stat().st_size, self.size - 1) if path.exists() else 0


def begin(db: Session, upload: Upload) -> Upload:
    """Add ``upload``, or give the earlier upload of the same file to carry on with."""
    same = select(Upload).filter_by(
        cohort_id=upload.cohort_id, name=upload.name, size=upload.size, modified=upload.modified
    )
    for earlier in db.scalars(same) if upload.modified else ():
        waiting = earlier.state in (UploadState.ARRIVING, UploadState.RECEIVED)
        in_use = (
            earlier.state is UploadState.IMPORTED and earlier.sample and not earlier.sample.removed
        )
        if (waiting or in_use) and earlier.details == upload.details:
            earlier.touched = now()
            return earlier
    if is_clutter(upload.name):
        upload.state = UploadState.DISMISSED
    elif not 0 < upload.size <= LARGEST_FILE:
        limit = f"it is past the limit of {LARGEST_FILE >> 30} GB. Split it."
        upload.message = (
            f"{upload.name}: {limit if upload.size else 'it is empty. Export it again.'}"
        )
        upload.state = UploadState.FAILED
    db.add(upload)
    db.flush()
    return upload


def append(files: Files, upload: Upload, offset: int, chunk: bytes) -> None:
    """Write ``chunk`` at ``offset``. One that does not follow on from the last is ignored."""
    if upload.state is not UploadState.ARRIVING or offset != upload.offset(files):
        return
    if offset + len(chunk) > upload.size:
        raise InputError("It is longer than was announced. Drop it again.")
    path = files.upload(upload.token)
    path.touch(0o600)
    with path.open("r+b") as stream:
        stream.seek(offset)
        stream.write(chunk)
        stream.flush()
        os.fsync(stream.fileno())
    upload.touched = now()
    if offset + len(chunk) == upload.size:
        upload.state = UploadState.RECEIVED


def in_state(db: Session, cohort_id: int, *states: UploadState) -> Sequence[Upload]:
    query = select(Upload).where(Upload.cohort_id == cohort_id, Upload.state.in_(states))
    return db.scalars(query.order_by(Upload.id)).all()


def more_expected(db: Session, cohort_id: int) -> bool:
    """Whether files are arriving at this moment."""
    recent = select(Upload.id).where(Upload.cohort_id == cohort_id, Upload.touched > now() - PAUSE)
    return bool(in_state(db, cohort_id, UploadState.ARRIVING) and db.scalar(recent.limit(1)))


def dismiss(files: Files, upload: Upload) -> None:
    """Take a failed, duplicate or interrupted upload off the page."""
    upload.state = UploadState.DISMISSED
    files.upload(upload.token).unlink(missing_ok=True)
