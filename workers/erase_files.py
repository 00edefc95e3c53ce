"""The job that removes a deleted patient's files, and what is left of their rows on disk."""

from marrowmap.core.store.erasure import remove_files
from marrowmap.workers.work import Work


def run(work: Work, *, names: list[str]) -> None:
    work.progress("Removing the files", 0)
    remove_files(work.db, work.store.files, names)
    work.store.files.remove_abandoned()
    work.store.cache.clear()  # Its keys do not say whose they are.
    work.progress("Compacting the records", 0)
    work.store.compact()
