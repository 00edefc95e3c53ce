"""Workers on this machine that read the job table themselves, for a server with no Redis."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from marrowmap.core.store import jobs
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import Lane
from marrowmap.workers.repeating import repeat
from marrowmap.workers.runner import run_job
from marrowmap.workers.supervisor import supervised

_POLL_INTERVAL = 0.05


@contextmanager
def local_workers(store: Store) -> Iterator[None]:
    """Keep a worker running for each lane. On leaving, their jobs go back to the queue."""
    with store.session() as db:  # The last server's workers ended with it.
        jobs.requeue_lost(db, dead=jobs.busy_workers(db))
    with supervised(store, _poll):
        yield


def _poll(store: Store, lane: Lane) -> None:
    def run_next() -> None:
        with store.session() as db:
            waiting = jobs.runnable(db, lane)
        if waiting:
            run_job(store, waiting[0])

    repeat(run_next, f"the {lane} worker", every=_POLL_INTERVAL, until=threading.Event())
