"""A lab's store: one folder, with the database and the cache in it or on their own servers."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, create_engine, delete, event, make_url, select
from sqlalchemy.engine import URL
from sqlalchemy.orm import Mapped, Session

from marrowmap.core.atomic import atomic_write
from marrowmap.core.errors import InputError
from marrowmap.core.store import migrations
from marrowmap.core.store.accounts import has_users
from marrowmap.core.store.base import Table
from marrowmap.core.store.cache import Cache, DiskCache, RedisCache
from marrowmap.core.store.files import Files


class _Identity(Table):
    """Also written in the folder, so that a database is never used with another store's files."""

    __tablename__ = "identity"

    value: Mapped[str]


class Store:
    def __init__(
        self, home: Path, *, database_url: str | None = None, redis_url: str | None = None
    ) -> None:
        self.home, self.database_url, self.redis_url = home.resolve(), database_url, redis_url
        # A folder that exists may be shared with others, so each thing in it is private too.
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.files = Files(self.home)
        self.engine = (
            _postgresql(database_url) if database_url else sqlite(self.home / "marrowmap.sqlite")
        )

    @cached_property
    def cache(self) -> Cache:
        if self.redis_url:
            return RedisCache(self.redis_url, prefix=f"marrowmap:{self.identity}:cache:")
        return DiskCache(self.files.folder("cache"))

    @cached_property
    def identity(self) -> str:
        """Keeps this store's cookies and Redis keys apart from any other's."""
        return (self.home / "identity").read_text()

    def upgrade(self) -> None:
        """Create the tables, or bring them up to this release."""
        path = self.home / "identity"
        if path.exists() and migrations.revision(self.engine) is None:
            raise self._mismatch()
        migrations.upgrade(self.engine)
        with self.session() as db:
            is_new = not path.exists() and not has_users(db)
        if is_new:
            self.take_new_identity()
        self.check()

    def check(self) -> None:
        """Refuse a store that this release cannot use as it is."""
        migrations.require_current(self.engine)
        with self.session() as db:
            recorded = db.scalar(select(_Identity.value))
        if not (self.home / "identity").exists() or recorded != self.identity:
            raise self._mismatch()

    def take_new_identity(self) -> None:
        identity = secrets.token_hex(6)
        with self.session() as db:
            db.execute(delete(_Identity))
            db.add(_Identity(value=identity))
        with atomic_write(self.home / "identity") as stream:
            stream.write(identity.encode())

    @contextmanager
    def session(self) -> Iterator[Session]:
        """A session that commits when the block ends, and rolls back if it raises."""
        with Session(self.engine, expire_on_commit=False) as db:
            yield db
            db.commit()

    @contextmanager
    def sole_server(self) -> Iterator[None]:
        """Keep other servers off the store. SQLite's lock is portable, and dies with its holder."""
        with closing(sqlite3.connect(_private(self.home / "server.lock"), timeout=0)) as lock:
            try:
                lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                raise InputError(
                    f"A server is already running on the store in {self.home}. "
                    "Use that one, stop it, or choose another --home."
                ) from error
            yield

    def secret(self) -> str:
        """The key that signs this store's cookies, made on first use."""
        path = self.home / "secret"
        if not path.exists():
            with atomic_write(path) as stream:
                stream.write(secrets.token_hex().encode())
        return path.read_text()

    def compact(self) -> None:
        """Leave no trace of deleted rows in SQLite's files. PostgreSQL reuses its space in time."""
        if self.engine.name == "sqlite":
            with self.engine.connect() as connection:
                connection.exec_driver_sql("VACUUM")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()
        if "cache" in vars(self):
            self.cache.close()

    def _mismatch(self) -> InputError:
        return InputError(
            f"The folder {self.home} and the database belong to different stores. Give the same "
            "--home (or MARROWMAP_HOME) and MARROWMAP_DATABASE_URL as the store was made with."
        )


# Parameters hold patient data, and must stay out of exceptions.
_ENGINE_OPTIONS: dict[str, Any] = {"hide_parameters": True, "max_overflow": -1}


def sqlite(path: Path) -> Engine:
    engine = create_engine(URL.create("sqlite", database=str(_private(path))), **_ENGINE_OPTIONS)
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: Any, _record: Any) -> None:
    pragmas = "busy_timeout=30000", "journal_mode=WAL", "foreign_keys=ON", "secure_delete=ON"
    for pragma in pragmas:
        connection.execute(f"PRAGMA {pragma}")


def _postgresql(url: str) -> Engine:
    return create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,  # Carry on after the database has been restarted.
        connect_args={"connect_timeout": 10, "client_encoding": "utf8"},
        **_ENGINE_OPTIONS,
    )


def _private(path: Path) -> Path:
    """Create the file for its owner alone. SQLite gives its journals the same mode."""
    if not path.exists():  # Opening and closing a database would drop this process's locks on it.
        path.touch(0o600)
    return path
