"""Alembic migrations of the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine

from marrowmap.core.errors import InputError

_FOLDER = Path(__file__).parent


def configuration(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return config


def revision(engine: Engine) -> str | None:
    """The database's revision, or None if it is empty. One from a newer release is refused."""
    with engine.connect() as connection:
        found = MigrationContext.configure(connection).get_current_revision()
    if found not in {None, *_revisions()}:
        raise InputError("This store was made by a newer MarrowMap. Upgrade to open it.")
    return found


def require_current(engine: Engine) -> None:
    if revision(engine) != _revisions()[0]:
        raise InputError(
            "The store is empty, or was made by an older MarrowMap. Check --home and "
            "MARROWMAP_DATABASE_URL, and start this release's server on it first."
        )


def upgrade(engine: Engine) -> None:
    """Bring the database up to this release, all the way or not at all."""
    if revision(engine) != _revisions()[0]:
        with transaction(engine) as connection:
            migrate(connection, "head")


def migrate(connection: Connection, target: str) -> None:
    command.upgrade(configuration(connection), target)


@contextmanager
def transaction(engine: Engine) -> Iterator[Connection]:
    """A transaction that sees one state of the database, and covers changes to its tables."""
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")  # The driver itself begins only at a row's change.
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection
        connection.commit()


@cache
def _revisions() -> list[str]:
    """The newest first."""
    return [script.revision for script in ScriptDirectory(_FOLDER).walk_revisions()]
