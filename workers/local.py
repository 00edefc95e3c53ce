"""Workers as supervised processes on this machine, for a server with no Redis."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path

from sqlalchemy.exc import OperationalError
from threadpoolctl import threadpool_limits

from marrowmap.core.logs import log_fault, start_logging
from marrowmap.core.store import jobs
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import Lane
from marrowmap.workers.runner import run_job, worker_name
from marrowmap.workers.tasks import TASKS

_POLL_INTERVAL = 0.05
_SWEEP_INTERVAL = 1.0
logger = logging.getLogger(__name__)


@contextmanager
def local_workers(store: Store) -> Iterator[None]:
    """Keep a worker running for each lane. On leaving, their jobs go back to the queue."""
    workers = {lane: _start(store, lane) for lane in Lane}
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.wait(_SWEEP_INTERVAL):
            dead = {lane: worker for lane, worker in workers.items() if not worker.is_alive()}
            try:
                with store.session() as db:
                    jobs.requeue_lost(db, dead=[_name(worker) for worker in dead.values()])
            except OperationalError as error:  # A full disk, say: try again at the next sweep.
                log_fault(logger, "the sweep for lost jobs", error)
            else:
                workers.update({lane: _start(store, lane) for lane in dead})

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()
        for worker in workers.values():
            worker.kill()
            worker.join()
        with store.session() as db:
            jobs.requeue_lost(db, dead=[_name(w) for w in workers.values()], blame=False)


def _start(store: Store, lane: Lane) -> BaseProcess:
    # A fork after OpenMP has been used hangs or aborts.
    context = multiprocessing.get_context("spawn")
    worker = context.Process(target=_work, args=(store.home, lane), daemon=True)
    worker.start()
    return worker


def _name(worker: BaseProcess) -> str:
    assert worker.pid is not None
    return worker_name(worker.pid)


def _work(home: Path, lane: Lane) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the server, which then stops us.
    threading.Thread(target=_end_with_server, daemon=True).start()
    start_logging()
    store = Store(home)
    warm_up(lane)
    while True:
        with store.session() as db:
            waiting = jobs.runnable(db, lane)
        if waiting:
            run_job(store, waiting[0])
        else:
            time.sleep(_POLL_INTERVAL)


def warm_up(lane: Lane) -> None:
    """Load the lane's code before its first job, and leave the cores to our own threads."""
    for task in TASKS.values():
        if task.lane is lane:
            import_module(f"marrowmap.workers.{task.kind}")
    threadpool_limits(1)


def _end_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    os._exit(1)
