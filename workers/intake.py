"""Turning received uploads into samples and sheets. One bad file never stops the rest."""

import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sqlalchemy import select

from marrowmap.core.cytometry import archives
from marrowmap.core.cytometry.files import Content, classify, read_events
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.cytometry.sheets import preview_sheet
from marrowmap.core.cytometry.tubes import Tube, describe_tube
from marrowmap.core.errors import InputError
from marrowmap.core.parallel import map_threads
from marrowmap.core.provenance import file_sha256
from marrowmap.core.store import audit, uploads
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.files import Files
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.sheets import SampleSheet
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers.runner import explain
from marrowmap.workers.work import Work

_BATCH = 32


@dataclass(frozen=True)
class EventsFile:
    """What is kept of a recording once it has been read and its original stored."""

    sha256: str
    events: int
    channels: Tube
    simulated: bool


@dataclass(frozen=True)
class _SheetFile:
    sha256: str


_Found = EventsFile | _SheetFile | list[Upload] | str
"""What an upload turned out to be: an archive gives its members, and a bad file a message."""


def take_in(work: Work, cohort: Cohort) -> None:
    """Read all of the cohort's received uploads, saving after every few."""
    done = 0
    while waiting := [
        upload
        for upload in uploads.in_state(work.db, cohort.id, UploadState.RECEIVED)
        if not upload.details
    ]:
        batch, found = waiting[:_BATCH], []
        work.progress("Reading the files", done / (done + len(waiting)))
        for content in map_threads(lambda upload: _read(work.store.files, upload), batch):
            found.append(content)
            work.progress("Reading the files", (done + len(found)) / (done + len(waiting)))
        for upload, content in zip(batch, found, strict=True):
            _record(work, cohort, upload, content)
        work.commit()
        for upload in batch:
            work.store.files.upload(upload.token).unlink(missing_ok=True)
        done += len(batch)


def store_events(files: Files, path: Path, recording: Recording) -> EventsFile:
    """Keep the original of a recording that was read from ``path``."""
    simulated = "simulated" in recording.keywords.get("$CYT", "").casefold()
    found = EventsFile(
        file_sha256(path), len(recording.values), describe_tube(recording), simulated
    )
    files.keep_original(path, found.sha256)
    return found


def add_sample(work: Work, cohort: Cohort, upload: Upload, found: EventsFile) -> Sample | None:
    """The upload's new sample, or None if the cohort has this very file already."""
    sample = work.db.scalar(select(Sample).filter_by(cohort_id=cohort.id, sha256=found.sha256))
    if sample and not sample.removed:
        upload.state, upload.sample = UploadState.DUPLICATE, sample
        return None
    if sample is None:
        sample = Sample(
            cohort=cohort, sha256=found.sha256, events=found.events, channels=found.channels
        )
        work.db.add(sample)
    detail = "uploaded again after its removal, with new details" if sample.removed else "uploaded"
    # A file that was removed and comes again starts afresh: its labels may have been the mistake.
    sample.info, sample.removed, sample.awaits_sheets = SampleInfo(upload.name), None, True
    upload.state, upload.sample = UploadState.IMPORTED, sample
    cohort.simulated |= found.simulated
    audit.record(work.db, upload.user, "changed", sample, detail)
    return sample


def receive(files: Files, path: Path, *, cohort_id: int, name: str, user: str) -> Upload:
    """Move a file that is already on the store's disk in among the uploads."""
    token, size = secrets.token_hex(16), path.stat().st_size
    path.replace(files.upload(token))
    state = UploadState.RECEIVED
    return Upload(cohort_id=cohort_id, token=token, name=name, size=size, user=user, state=state)


def _read(files: Files, upload: Upload) -> _Found:
    path = files.upload(upload.token)
    try:
        match classify(path, name=upload.name):
            case Content.EVENTS:
                return store_events(files, path, read_events(path, name=upload.name))
            case Content.SHEET:
                preview_sheet(path, name=upload.name)
                sha256 = file_sha256(path)
                files.keep_original(path, sha256)
                return _SheetFile(sha256)
            case Content.ARCHIVE:
                return _unpack(files, upload)
    except InputError as error:
        return str(error)
    except OSError:
        raise  # The machine's fault and not the file's, so the upload waits for another try.
    except Exception as error:
        return f"{upload.name}: {explain(error, f'upload {upload.id}')}"


def _unpack(files: Files, upload: Upload) -> list[Upload]:
    if upload.packed:
        raise InputError(f"{upload.name}: it is a zip inside a zip. Unpack it first.")
    folder = files.upload(f"{upload.token}.unpacked")
    folder.mkdir(exist_ok=True)
    try:
        members = []
        for name, path in archives.unpack(files.upload(upload.token), folder, name=upload.name):
            inner = str(PurePosixPath(upload.name, name))
            members.append(
                receive(files, path, cohort_id=upload.cohort_id, name=inner, user=upload.user)
            )
            members[-1].packed = True
        return members
    finally:
        shutil.rmtree(folder)


def _record(work: Work, cohort: Cohort, upload: Upload, found: _Found) -> None:
    upload.state = UploadState.IMPORTED
    match found:
        case EventsFile():
            add_sample(work, cohort, upload, found)
        case _SheetFile(sha256):
            work.db.add(SampleSheet(cohort_id=cohort.id, name=upload.name, sha256=sha256))
        case list():
            work.db.add_all(found)
        case str():
            upload.state, upload.message = UploadState.FAILED, found
