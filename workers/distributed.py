"""Workers on any host, reached through Celery and Redis.

A message holds only a job's number, and a worker must still claim the job in the table. So a
message that comes twice does no harm, and one that Redis loses is simply sent again.
"""

import contextlib
import math
import os
import time
import warnings
from collections.abc import Iterator

from celery import Celery, signals
from celery.exceptions import SecurityWarning

from marrowmap.core.store import jobs
from marrowmap.core.store.cache import connect_redis
from marrowmap.core.store.home import Store
from marrowmap.core.store.jobs import Lane
from marrowmap.workers.repeating import repeating
from marrowmap.workers.runner import run_job, worker_name

_TASK = "run_job"
_SEND_INTERVAL = 0.05
_PATIENCE = 2.0
"""A job that is neither in Redis nor claimed this many seconds after it was sent is sent again."""


@contextlib.contextmanager
def sending_jobs(store: Store) -> Iterator[None]:
    """Send each job to the workers when it can start, and queue again those that fall silent."""
    assert store.redis_url is not None
    app, redis = _celery(store), connect_redis(store.redis_url)
    sent: dict[Lane, dict[int, float]] = {lane: {} for lane in Lane}

    def send() -> None:
        for lane in Lane:
            with store.session() as db:
                waiting = jobs.runnable(db, lane)
            drained = bool(waiting) and not redis.llen(_prefix(store) + lane)
            oldest = time.monotonic() - _PATIENCE if drained else -math.inf
            times = sent[lane] = {
                n: t for n, t in sent[lane].items() if n in waiting and t > oldest
            }
            for number in waiting:
                if number not in times:
                    app.send_task(_TASK, [number], queue=lane.value, retry=False)
                    times[number] = time.monotonic()

    def sweep() -> None:
        with store.session() as db:
            jobs.requeue_lost(db)

    with (
        app,
        redis,
        repeating(send, "sending jobs through Redis", every=_SEND_INTERVAL),
        repeating(sweep, "the sweep for lost jobs", every=1),
    ):
        yield


def consume(store: Store, lane: Lane) -> None:
    """Be a Celery worker that does the lane's jobs one at a time, in this process."""
    app = _celery(store)

    @app.task(name=_TASK)
    def run(number: int) -> None:
        run_job(store, number)

    # Its only one is about running as root, which the server does not complain of either.
    warnings.simplefilter("ignore", SecurityWarning)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Celery then leaves ours alone.
    app.Worker(
        hostname=f"{lane}@{worker_name(os.getpid())}",
        queues=[lane.value],
        pool="solo",
        concurrency=1,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def _celery(store: Store) -> Celery:
    app = Celery("marrowmap", broker=store.redis_url, set_as_current=False)
    app.conf.update(
        broker_transport_options={"global_keyprefix": _prefix(store), "socket_connect_timeout": 2},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        accept_content=["json"],
        task_acks_late=False,  # Late acknowledgement would have Redis hand a long job out twice.
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
    )
    return app


def _prefix(store: Store) -> str:
    return f"marrowmap:{store.identity}:queue:"
