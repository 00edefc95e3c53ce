"""Running the dashboard and its workers until they are stopped."""

import socket
from collections.abc import Callable
from contextlib import AbstractContextManager

import waitress
from sqlalchemy import select
from sqlalchemy.orm import Session
from threadpoolctl import threadpool_limits

from marrowmap.app.http_api import LARGEST_BODY
from marrowmap.app.server import create_site
from marrowmap.core.environment import Environment
from marrowmap.core.errors import InputError
from marrowmap.core.store import accounts
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.cohorts import Cohort, name_cohort
from marrowmap.core.store.home import Store
from marrowmap.workers.local import local_workers
from marrowmap.workers.tasks import DEMO
from marrowmap.workers.watching import Watcher

_DEMO_USER, _DEMO_COHORT = "Demo", "Demo cohort"
_THREADS = 8


def serve(
    store: Store, environment: Environment, *, demo: bool, say: Callable[[str], None]
) -> None:
    with _listen(environment) as listener, store.sole_server():
        address = environment.url or f"http://127.0.0.1:{listener.getsockname()[1]}"
        store.upgrade()
        store.files.remove_abandoned()
        with store.session() as db:
            invitation = _demo(db, address) if demo else _first_account(db, address)
        with _workers(store), Watcher(store, environment).running():
            server = waitress.create_server(
                create_site(store, environment).flask,
                sockets=[listener],
                threads=_THREADS,
                max_request_body_size=LARGEST_BODY,
            )
            threadpool_limits(1)
            say(f"MarrowMap is running at {address}, with its store in {store.home}.")
            if store.redis_url:
                say("Its jobs go through Redis, so `marrowmap worker` must be running too.")
            say(f"{invitation}Press Ctrl+C to stop.")
            server.run()


def _listen(environment: Environment) -> socket.socket:
    host, port = environment.host, environment.port
    try:
        return socket.create_server((host, port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used on {host}: it may be busy. Try another --port."
        ) from error


def _workers(store: Store) -> AbstractContextManager[None]:
    if store.redis_url is None:
        return local_workers(store)
    from marrowmap.workers.distributed import sending_jobs

    return sending_jobs(store)


def _first_account(db: Session, address: str) -> str:
    if accounts.has_users(db):
        return ""
    link = f"{address}/welcome/{accounts.issue_link(db, None)}"
    return f"Create the first account with this one-time link:\n\n  {link}\n\n"


def _demo(db: Session, address: str) -> str:
    user = accounts.find_user(db, _DEMO_USER)
    if user is None and accounts.has_users(db):
        raise InputError("This store has real accounts. Give the demo a --home of its own.")
    user = user or accounts.create_user(db, _DEMO_USER, None, Role.ADMIN)
    cohort = db.scalar(select(Cohort).where(Cohort.simulated).order_by(Cohort.id))
    if cohort is None:
        cohort = name_cohort(db, Cohort(simulated=True), _DEMO_COHORT)
        DEMO.enqueue(db, user=user.name, cohort_id=cohort.id)
    link = f"{address}/welcome/{accounts.issue_link(db, user)}?next=/cohorts/{cohort.id}/map"
    return f"Sign in to the simulated demo with this one-time link:\n\n  {link}\n\n"
