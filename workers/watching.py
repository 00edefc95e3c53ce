"""Watching cytometers' export folders, and putting each finished file on the worklist."""

import secrets
from contextlib import AbstractContextManager
from time import monotonic

from sqlalchemy.orm import Session

from marrowmap.core.environment import Environment
from marrowmap.core.errors import InputError
from marrowmap.core.store import audit, folders
from marrowmap.core.store.folders import Entry, SeenFile, Watch
from marrowmap.core.store.home import Store
from marrowmap.core.store.uploads import Upload, UploadState
from marrowmap.workers.follow_ups import submit_follow_up
from marrowmap.workers.repeating import repeating

_USER = "(watched folder)"


class Watcher:
    """A file is finished once its size and time have stayed the same for a while.

    That is timed here, since a cytometer's clock may be wrong and a copy may keep an old time.
    Folders are polled, since network shares give no notice of changes.
    """

    def __init__(self, store: Store, environment: Environment) -> None:
        self._store, self._environment = store, environment
        self._first_seen: dict[int, dict[Entry, float]] = {}

    def running(self) -> AbstractContextManager[None]:
        interval = min(self._environment.settle_seconds / 2, 5)
        return repeating(self.look, "the look at the watched folders", every=interval)

    def look(self) -> None:
        with self._store.session() as db:
            for watch in folders.watches(db):
                problems = []
                try:
                    finished = self._finished(db, watch)
                except InputError as error:
                    finished, problems = [], [str(error)]
                for entry in finished:
                    try:
                        self._take(db, watch, entry)
                    except InputError as error:
                        db.rollback()
                        problems.append(str(error))
                watch.problem = next(iter(problems), "")
                db.commit()

    def _finished(self, db: Session, watch: Watch) -> list[Entry]:
        found = folders.unseen(db, watch, self._environment.import_roots)
        earlier, moment = self._first_seen.get(watch.id, {}), monotonic()
        times = self._first_seen[watch.id] = {entry: earlier.get(entry, moment) for entry in found}
        return [e for e in found if moment - times[e] >= self._environment.settle_seconds]

    def _take(self, db: Session, watch: Watch, entry: Entry) -> None:
        token = secrets.token_hex(16)
        entry.copy_to(self._store.files.upload(token))
        upload = Upload(
            cohort_id=watch.cohort_id,
            token=token,
            name=entry.name,
            size=entry.size,
            user=_USER,
            state=UploadState.RECEIVED,
        )
        submit_follow_up(db, upload, {})
        db.add(SeenFile(watch_id=watch.id, digest=entry.digest))
        audit.record(db, _USER, "changed", upload, f"taken from watch {watch.id}")
        db.commit()
