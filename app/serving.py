"""Running the dashboard and its workers until they are stopped."""

import signal
import socket
import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import waitress
from sqlalchemy import select
from sqlalchemy.orm import Session
from threadpoolctl import threadpool_limits

from marrowmap.app.server import create_site
from marrowmap.app.uploads import LARGEST_REQUEST
from marrowmap.core.errors import InputError
from marrowmap.core.logs import start_logging
from marrowmap.core.store import accounts
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.cohorts import Cohort, name_cohort
from marrowmap.core.store.home import Store
from marrowmap.workers.local import local_workers
from marrowmap.workers.tasks import DEMO

_DEMO_USER, _DEMO_COHORT = "Demo", "Demo cohort"
_THREADS = 8


def serve(home: Path, *, port: int, demo: bool, say: Callable[[str], None]) -> None:
    start_logging()
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: it may be busy. Try another --port."
        ) from error
    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with listener, closing(Store(home)) as store:
        store.upgrade()
        with store.session() as db:
            invitation = _demo(db, address) if demo else _first_account(db, address)
        with local_workers(store):
            server = waitress.create_server(
                create_site(store).flask,
                sockets=[listener],
                threads=_THREADS,
                max_request_body_size=LARGEST_REQUEST,
            )
            threadpool_limits(1)
            say(f"MarrowMap is running at {address}, with its store in {store.home}.")
            say(f"{invitation}Press Ctrl+C to stop.")
            server.run()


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
