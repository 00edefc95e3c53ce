"""Running one job, the same in a local process and under Celery."""

import errno
import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from sqlalchemy.exc import OperationalError

from marrowmap.core.errors import InputError
from marrowmap.core.logs import log_fault
from marrowmap.core.store import jobs
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import Job, State
from marrowmap.workers.work import SupersededError, Work

HEARTBEAT_INTERVAL = 5
logger = logging.getLogger(__name__)


def worker_name(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


def run_job(store: Store, number: int) -> None:
    """Do the job, unless another worker has claimed it."""
    with store.session() as db:
        job = jobs.claim(db, number, worker_name(os.getpid()))
    if job is None:
        return
    try:
        with _heartbeats(store, job), store.session() as db:
            work = Work(store, db, job)
            import_module(f"marrowmap.workers.{job.kind}").run(work, **job.arguments)
            work.commit(state=State.DONE)
    except SupersededError:
        pass
    except Exception as error:
        with store.session() as db:
            jobs.report(db, job, state=State.FAILED, message=explain(error, f"job {job.id}"))


def explain(error: Exception, where: str) -> str:
    """What to tell the user of a failure. One that is not theirs to fix is logged too."""
    if isinstance(error, InputError):
        return str(error)
    log_fault(logger, where, error)
    if _is_full_disk(error):
        return "The server's disk is full. Free some space, then try again."
    if isinstance(error, OperationalError):
        return "The database did not answer, or could not write. Try again in a moment."
    if isinstance(error, MemoryError):
        return "The server ran out of memory."
    return f"MarrowMap met a fault of its own. The server's log has the details, under “{where}”."


def _is_full_disk(error: Exception) -> bool:
    if isinstance(error, OperationalError):
        codes = (getattr(error.orig, name, None) for name in ("sqlite_errorname", "sqlstate"))
        return any(code in ("SQLITE_FULL", "53100") for code in codes)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def _heartbeats(store: Store, job: Job) -> Iterator[None]:
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(HEARTBEAT_INTERVAL):
            # If this beat fails, the next may get through.
            with suppress(OperationalError), store.session() as db:
                jobs.report(db, job)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
