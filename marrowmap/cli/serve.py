"""``marrowmap serve``, and the commands that look after its store."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import platformdirs

from marrowmap.cli import options
from marrowmap.core.errors import InputError
from marrowmap.core.logs import start_logging

if TYPE_CHECKING:
    from marrowmap.core.environment import Environment
    from marrowmap.core.store.home import Store

_home = click.option(
    "--home",
    type=options.FOLDER,
    help="The store's folder. [default: MARROWMAP_HOME, or your data folder]",
)


@click.command("serve")
@click.option("--demo", is_flag=True, help="Show a simulated cohort, and print a sign-in link.")
@click.option("--port", type=click.IntRange(0, 65535), help="[default: MARROWMAP_PORT, or 8050]")
@_home
def serve_command(demo: bool, port: int | None, home: Path | None) -> None:
    """Start the dashboard. With no settings, it serves this machine only."""
    given: dict[str, Any] = {"home": home, "port": port}
    if demo and "MARROWMAP_IDLE_MINUTES" not in os.environ:
        given["idle_minutes"] = 24 * 60  # There is no password with which to come back.
    if demo and home is None:
        if os.environ.get("MARROWMAP_DATABASE_URL"):
            raise InputError("The demo would use MARROWMAP_DATABASE_URL. Unset it, or give --home.")
        given["home"] = platformdirs.user_data_path("marrowmap-demo")
    with _opened(**given) as (store, environment):
        _become_service(store)
        from marrowmap.app.serving import serve  # Slow to load, so a bad setting is told first.

        serve(store, environment, demo=demo, say=click.echo)


@click.command("worker")
@click.option(
    "--lane",
    "lanes",
    type=click.Choice(["quick", "long"]),
    multiple=True,
    help="Start a process for follow-ups (quick) or cohorts (long). Repeatable. [default: both]",
)
@_home
def worker_command(lanes: tuple[str, ...], home: Path | None) -> None:
    """Start a Celery worker, with the same settings as the server."""
    from marrowmap.core.store.jobs import Lane
    from marrowmap.workers.distributed import consume
    from marrowmap.workers.supervisor import supervised

    if not os.environ.get("MARROWMAP_REDIS_URL"):
        raise InputError("Set MARROWMAP_REDIS_URL. Without Redis, the server has its own workers.")
    with _opened(home=home) as (store, _):
        store.check()
        _become_service(store)
        with supervised(store, consume, list(map(Lane, lanes or Lane))):
            click.echo(f"Working for the store in {store.home}. Press Ctrl+C to stop.")
            while True:
                time.sleep(60)


@click.command("backup")
@click.argument("folder", type=options.FOLDER)
@_home
def backup_command(folder: Path, home: Path | None) -> None:
    """Copy the whole store into a new FOLDER. The server may be running."""
    from marrowmap.core.store.backup import back_up

    with _opened(home=home) as (store, _):
        back_up(store, folder)
    click.echo(f"The store in {store.home} is backed up in {folder}, which holds patient data.")


@click.command("restore")
@click.argument("folder", type=options.EXISTING_FOLDER)
@_home
def restore_command(folder: Path, home: Path | None) -> None:
    """Fill an empty store from the backup in FOLDER."""
    from marrowmap.core.store.backup import restore

    with _opened(home=home) as (store, _):
        restore(folder, store)
    click.echo(f"The backup is restored in {store.home}.")


@click.command("password")
@click.argument("name")
@_home
def password_command(name: str, home: Path | None) -> None:
    """Set the password of the account NAME, and enable it: the way back in for an administrator."""
    from marrowmap.core.store import accounts, audit

    with _opened(home=home) as (store, _):
        store.check()
        with store.session() as db:
            user = accounts.find_user(db, name)
            if user is None or user.method is accounts.Method.TOKEN:
                known = ", ".join(accounts.administrators(db)) or "none yet"
                raise InputError(f"Nobody is called “{name}”. The administrators are: {known}.")
            password = click.prompt("New password", hide_input=True, confirmation_prompt=True)
            accounts.set_password(db, user, password)
            user.method, user.disabled = accounts.Method.PASSWORD, False
            audit.record(db, audit.COMMAND_LINE, "changed", user, "set its password")
    click.echo(f"{user.name} can sign in with the new password.")


@contextmanager
def _opened(**given: Any) -> Iterator[tuple["Store", "Environment"]]:
    from sqlalchemy.exc import DBAPIError

    from marrowmap.core.environment import read_environment
    from marrowmap.core.store.home import Store

    environment = read_environment(**given)
    urls = {"database_url": environment.database_url, "redis_url": environment.redis_url}
    with closing(Store(environment.home, **urls)) as store:
        try:
            yield store, environment
        except DBAPIError as error:
            where = "at MARROWMAP_DATABASE_URL" if store.database_url else f"in {store.home}"
            cause = str(error.orig).partition("\n")[0]  # Further lines may quote a row.
            raise InputError(f"The database {where} cannot be used: {cause}.") from error


def _become_service(store: "Store") -> None:
    """Check that Redis answers, keep new files private, and stop cleanly when asked."""
    from marrowmap.core.store.cache import redis_problem

    if store.redis_url and (problem := redis_problem(store.redis_url)):
        raise InputError(f"Redis cannot be reached at MARROWMAP_REDIS_URL: {problem}")
    os.umask(0o077)
    start_logging()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
