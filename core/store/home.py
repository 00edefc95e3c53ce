"""A lab's store: one folder, with the database and the cache in it or on their own servers."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import create_engine, event
from sqlalchemy.engine import URL
from sqlalchemy.orm import Session

from marrowmap.core.atomic import atomic_write
from marrowmap.core.store.cache import Cache
from marrowmap.core.store.files import Files
from marrowmap.core.store.migrations import upgrade


class Store:
    def __init__(self, home: Path) -> None:
        self.home = home.resolve()
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        url = URL.create("sqlite", database=str(self.home / "marrowmap.sqlite"))
        # Parameters hold patient data, and must stay out of exceptions and so out of logs.
        self.engine = create_engine(url, hide_parameters=True, max_overflow=-1)
        event.listen(self.engine, "connect", _configure_sqlite)
        self.files = Files(self.home)
        self.cache = Cache(self.home / "cache")

    def upgrade(self) -> None:
        """Create the tables, or bring them up to this release."""
        upgrade(self.engine)

    @contextmanager
    def session(self) -> Iterator[Session]:
        """A session that commits when the block ends, and rolls back if it raises."""
        with Session(self.engine, expire_on_commit=False) as db:
            yield db
            db.commit()

    def secret(self) -> str:
        """The key that signs this store's cookies, made on first use."""
        path = self.home / "secret"
        if not path.exists():
            with atomic_write(path) as stream:
                stream.write(secrets.token_hex().encode())
        return path.read_text()

    def close(self) -> None:
        self.engine.dispose()
        self.cache.close()


def _configure_sqlite(connection: Any, _record: Any) -> None:
    for pragma in "busy_timeout = 30000", "journal_mode = WAL", "foreign_keys = ON":
        connection.execute(f"PRAGMA {pragma}")
