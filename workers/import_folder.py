"""The job that imports a folder on the server, as if it had been dropped on the cohort."""

from itertools import islice

from marrowmap.core.cytometry import limits
from marrowmap.core.environment import read_environment
from marrowmap.core.errors import InputError
from marrowmap.core.store import folders, uploads
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers import import_files
from marrowmap.workers.work import Work


def run(work: Work, *, path: str) -> None:
    folder = folders.allowed_folder(path, read_environment(home=work.store.home).import_roots)
    found = list(islice(folders.entries(folder), limits.ARCHIVE_MEMBERS + 1))
    if not 0 < len(found) <= limits.ARCHIVE_MEMBERS:
        many = f"over {limits.ARCHIVE_MEMBERS:,} files. Import its subfolders one by one"
        raise InputError(f"{folder} holds {many if found else 'no files'}.")
    for done, entry in enumerate(found):
        work.progress("Copying the files", done / len(found))
        upload = Upload(
            cohort_id=work.job.cohort_id,
            user=work.job.user,
            name=entry.name,
            size=entry.size,
            modified=entry.modified,
        )
        upload = uploads.begin(work.db, upload)
        work.commit()
        if upload.state is UploadState.ARRIVING:
            try:
                entry.copy_to(work.store.files.upload(upload.token))
                upload.state = UploadState.RECEIVED
            except InputError as error:
                upload.state, upload.message = UploadState.FAILED, str(error)
    work.commit()
    import_files.run(work)
