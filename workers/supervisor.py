"""Keeping a worker process running for each lane, whichever way its jobs reach it."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TypeAlias

from threadpoolctl import threadpool_limits

from marrowmap.core.logs import log_fault, start_logging
from marrowmap.core.store import jobs, roster
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import Lane
from marrowmap.workers.repeating import repeating
from marrowmap.workers.runner import HEARTBEAT_INTERVAL, worker_name
from marrowmap.workers.tasks import TASKS

Loop: TypeAlias = Callable[[Store, Lane], None]
"""Takes a lane's jobs for ever."""

_CHECK_INTERVAL = 1.0
_PAUSE_AFTER_FAULT = 5.0
logger = logging.getLogger(__name__)


@contextmanager
def supervised(store: Store, loop: Loop, lanes: Sequence[Lane] = tuple(Lane)) -> Iterator[None]:
    """Run ``loop`` in a process for each of ``lanes``. On leaving, their jobs are queued again."""
    workers = {_start(store, loop, lane): lane for lane in lanes}
    own_name, next_announcement = worker_name(os.getpid()), 0.0

    def check() -> None:
        nonlocal next_announcement
        dead = [worker for worker in workers if not worker.is_alive()]
        for worker in dead:
            lane = workers.pop(worker)
            workers[_start(store, loop, lane)] = lane
        if dead or time.monotonic() > next_announcement:
            with store.session() as db:
                jobs.requeue_lost(db, dead=list(map(_name, dead)))
                roster.announce(db, own_name, {_name(w): lane for w, lane in workers.items()})
            next_announcement = time.monotonic() + HEARTBEAT_INTERVAL

    try:
        with repeating(check, "the check on the workers", every=_CHECK_INTERVAL):
            yield
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
        with store.session() as db:
            jobs.requeue_lost(db, dead=list(map(_name, workers)), blame=False)
            roster.announce(db, own_name, {})


def warm_up(lane: Lane) -> None:
    """Load the lane's code before its first job, and leave the cores to our own threads."""
    for task in TASKS.values():
        if task.lane is lane:
            import_module(f"marrowmap.workers.{task.kind}")
    threadpool_limits(1)


def _start(store: Store, loop: Loop, lane: Lane) -> BaseProcess:
    # A fork after OpenMP has been used hangs or aborts.
    context = multiprocessing.get_context("spawn")
    arguments = loop, lane, store.home, store.database_url, store.redis_url
    worker = context.Process(target=_work, args=arguments, daemon=True)
    worker.start()
    return worker


def _name(worker: BaseProcess) -> str:
    assert worker.pid is not None
    return worker_name(worker.pid)


def _work(loop: Loop, lane: Lane, home: Path, database: str | None, redis: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the supervisor, which stops us.
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    start_logging()
    try:
        warm_up(lane)
        loop(Store(home, database_url=database, redis_url=redis), lane)
    except Exception as error:  # multiprocessing would print its message.
        log_fault(logger, f"the {lane} worker, which will be started again", error)
        time.sleep(_PAUSE_AFTER_FAULT)


def _end_with_supervisor() -> None:
    supervisor = multiprocessing.parent_process()
    assert supervisor is not None
    supervisor.join()
    os._exit(1)
