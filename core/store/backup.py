"""Backing up a store while it runs, and restoring it.

A backup is a folder of the store's files, its records as one SQLite file whichever database they
came from, and a manifest of checksums. So it also moves a store between SQLite and PostgreSQL.
"""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from sqlalchemy import JSON, Connection, Engine, MetaData, event, select, text

from marrowmap.core.atomic import atomic_write
from marrowmap.core.errors import InputError
from marrowmap.core.provenance import VERSION, file_sha256
from marrowmap.core.store import audit, migrations
from marrowmap.core.store.files import DELETED, LASTING
from marrowmap.core.store.home import Store, sqlite

_FORMAT, _MANIFEST, _RECORDS = 1, "manifest.json", "records.sqlite"
_NOT_COPIED = {"alembic_version", "attempt", "link", "sign_in", "worker"}
_TRIES = 5
# The files that a running store can delete, as its records name them.
_NEEDED = text(
    "SELECT 'originals/' || sha256 FROM sample UNION SELECT 'originals/' || sha256 FROM sheet "
    "UNION SELECT 'arrays/' || key || '.events.npy' FROM preparation "
    "UNION SELECT 'arrays/' || key || '.kept.npy' FROM preparation "
    "UNION SELECT 'uploads/' || token FROM upload WHERE state = 'RECEIVED'"
)


def back_up(store: Store, folder: Path) -> None:
    """Write the backup into ``folder``, which appears only once it is whole."""
    revision = migrations.revision(store.engine)
    if revision is None or not (store.home / "identity").exists():
        raise InputError(f"There is no store in {store.home}. Check --home and the settings.")
    if folder.exists():
        raise InputError(f"{folder} exists already. Name a new folder for the backup.")
    if any(folder.resolve().is_relative_to(store.home / name) for name in LASTING):
        raise InputError(f"{folder} is among the store's own files. Choose a folder elsewhere.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", f"{folder.name}.", folder.parent) as scratch:
        draft = Path(scratch, "backup")
        draft.mkdir(0o700)
        checksums = _snapshot(store, draft, revision)
        checksums[_RECORDS] = file_sha256(draft / _RECORDS)
        manifest = {"format": _FORMAT, "software": VERSION, "files": checksums}
        with atomic_write(draft / _MANIFEST) as stream:
            stream.write(json.dumps(manifest, indent=1).encode())
        draft.rename(folder)


def restore(folder: Path, store: Store) -> None:
    """Fill ``store``, which must be empty, once every file of the backup has been verified."""
    with store.sole_server():
        if (store.home / "identity").exists() or migrations.revision(store.engine):
            raise InputError(
                f"There is a store in {store.home} or its database already, and nothing is ever "
                "overwritten. Restore into a new --home and, with PostgreSQL, a new database."
            )
        names = _verified(folder)
        # Opening a database writes beside it, and the backup may be read-only.
        with tempfile.TemporaryDirectory(dir=store.home) as scratch:
            _copy_file(folder / _RECORDS, Path(scratch, _RECORDS))
            with _opened(Path(scratch, _RECORDS)) as records:
                revision = migrations.revision(records)
                assert revision is not None
                for name in names - {_RECORDS}:
                    store.files.folder(PurePosixPath(name).parts[0])
                    _copy_file(folder / name, store.home / name)
                _copy_records(records, store.engine, revision)
        migrations.upgrade(store.engine)
        store.take_new_identity()  # The original may still be running, on the same Redis.
        with store.session() as db:
            audit.record(db, audit.COMMAND_LINE, "changed", "the store", "restored from a backup")


def _snapshot(store: Store, draft: Path, revision: str) -> dict[str, str]:
    """Copy records and files that agree, and give the files' checksums.

    A file is written before its record, so copying files after the records finds every one but
    those deleted meanwhile. Then the records are copied again, with the few files that are new.
    """
    checksums: dict[str, str] = {}
    for _ in range(_TRIES):
        # An upload grows, so an earlier copy of one cannot be trusted.
        for name in [n for n in checksums if n.startswith("uploads/") or _gone(store, n)]:
            del checksums[name]
            (draft / name).unlink()
        (draft / _RECORDS).unlink(missing_ok=True)
        with _opened(draft / _RECORDS) as records:
            _copy_records(store.engine, records, revision)
            with records.connect() as connection:
                needed = {name for name in connection.scalars(_NEEDED) if DELETED not in name}
        for name in store.files.lasting():
            if name not in checksums:
                with suppress(FileNotFoundError):
                    checksums[name] = _copy_file(store.home / name, draft / name)
        if not (missing := needed - set(checksums)):
            return checksums
    raise InputError(
        f"No backup was made: {store.home / min(missing)} is missing. If files are being "
        "imported, try again afterwards; if not, copy the file back from an earlier backup."
    )


def _gone(store: Store, name: str) -> bool:
    return not (store.home / name).exists()


def _verified(folder: Path) -> set[str]:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        newer, checksums = manifest["format"] > _FORMAT, manifest["files"]
        checksums[_RECORDS]
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a whole backup. Name one made by `backup`.") from error
    if newer:
        raise InputError(f"{folder} was made by a newer MarrowMap. Upgrade to restore it.")
    for name, checksum in checksums.items():
        parts, path = Path(name).parts, folder / name
        ours = name == _RECORDS or (parts[0] in LASTING and ".." not in parts)
        if not (ours and path.is_file() and file_sha256(path) == checksum):
            raise InputError(f"{path} is missing or damaged. Restore another copy of the backup.")
    return set(checksums)


def _copy_file(source: Path, target: Path) -> str:
    """Gives the checksum of what was read."""
    digest = hashlib.sha256()
    with source.open("rb") as reading, atomic_write(target) as writing:
        while block := reading.read(2**22):
            digest.update(block)
            writing.write(block)
    return digest.hexdigest()


@contextmanager
def _opened(path: Path) -> Iterator[Engine]:
    engine = sqlite(path)
    try:
        yield engine
    finally:
        engine.dispose()


def _copy_records(source: Engine, target: Engine, revision: str) -> None:
    """Copy one state of ``source`` into an empty database, in one transaction."""
    with migrations.transaction(source) as reading, migrations.transaction(target) as writing:
        migrations.migrate(writing, revision)
        originals = _tables(reading).tables
        for table in _tables(writing).sorted_tables:
            if table.name in _NOT_COPIED:
                continue
            original = originals[table.name]
            query = select(original).order_by(original.c.id).execution_options(yield_per=500)
            for rows in reading.execute(query).mappings().partitions():
                writing.execute(table.insert(), list(map(dict, rows)))
            if last := _last_number(reading, table.name):
                _set_last_number(writing, table.name, last)


def _tables(connection: Connection) -> MetaData:
    """The tables as they are, which need not be as this release declares them."""
    tables = MetaData()

    @event.listens_for(tables, "column_reflect")
    def keep_nulls(_inspector: Any, _table: Any, column: dict[str, Any]) -> None:
        if isinstance(column["type"], JSON):
            column["type"] = JSON(none_as_null=column["nullable"])

    tables.reflect(connection)
    return tables


def _last_number(connection: Connection, table: str) -> int | None:
    """The highest number ever given, even to a deleted row: the audit trail may still name it."""
    query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, 'id'))"
    if connection.dialect.name == "sqlite":
        query = (
            "SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = :table), max(id)) "
            f'FROM "{table}"'
        )
    return connection.scalar(text(query), {"table": table})


def _set_last_number(connection: Connection, table: str, last: int) -> None:
    statements = ["SELECT setval(pg_get_serial_sequence(:table, 'id'), :last)"]
    if connection.dialect.name == "sqlite":
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :table",
            "INSERT INTO sqlite_sequence VALUES (:table, :last)",
        ]
    for statement in statements:
        connection.execute(text(statement), {"table": table, "last": last})
