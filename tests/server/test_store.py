import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from click.testing import CliRunner
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError
from visitors import add_user, person

from marrowmap.cli import main
from marrowmap.core.errors import InputError
from marrowmap.core.store import audit
from marrowmap.core.store.accounts import Role
from marrowmap.core.store.base import Table, now
from marrowmap.core.store.home import Store
from servers import COMMAND


def test_the_migrations_make_the_tables_that_the_code_declares(store, database_url):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_a_store_from_a_newer_release_is_refused_untouched(store):
    with store.session() as db:
        db.execute(text("UPDATE alembic_version SET version_num = 'later'"))
    store.close()
    before = {path: path.read_bytes() for path in store.home.iterdir()}
    with closing(Store(store.home)) as again, pytest.raises(InputError, match="newer MarrowMap"):
        again.upgrade()
    assert {path: path.read_bytes() for path in store.home.iterdir()} == before


def test_a_folder_and_a_database_of_different_stores_are_refused(tmp_path, postgres):
    url = postgres.new_database()
    with closing(Store(tmp_path / "shared", database_url=url)) as store:
        store.upgrade()
        add_user(store, "Admin", Role.ADMIN)
    for wrong in Store(tmp_path / "unmounted", database_url=url), Store(tmp_path / "shared"):
        with closing(wrong), pytest.raises(InputError, match="different stores"):
            wrong.upgrade()


def test_files_are_private_in_a_folder_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    with closing(Store(tmp_path)) as store, store.sole_server():
        store.upgrade()
        store.secret()
        store.cache.remember("key", lambda: b"value")
        store.files.upload("token").write_text("")
        assert (tmp_path / "marrowmap.sqlite-wal").exists()
        assert [path for path in tmp_path.iterdir() if path.stat().st_mode & 0o077] == []


def test_the_database_itself_keeps_the_audit_trail_as_it_is(store, database_url):
    with store.session() as db:
        audit.record(db, "Signer", "signed", "report 1")
    replace = "INSERT OR REPLACE INTO audit_entry SELECT * FROM audit_entry"
    statements = ["UPDATE audit_entry SET detail = 'x'", "DELETE FROM audit_entry"]
    for statement in [*statements, "TRUNCATE audit_entry" if database_url else replace]:
        with pytest.raises(DBAPIError, match="append-only"), store.session() as db:
            db.execute(text(statement))
    with store.session() as db:
        assert [entry.subject for entry in audit.search(db)] == ["report 1"]


def test_the_trail_is_searched_by_person_action_day_and_row(store, database_url):
    with store.session() as db:
        audit.record(db, "A", "changed", "sample 12", "100% sure")
        audit.record(db, "B", "changed", "sample 120")
        audit.record(db, "B", "viewed", audit.name_samples([3, 11, 12, 13]))

    def found(**wanted):
        with store.session() as db:
            return [entry.id for entry in audit.search(db, **wanted)]

    today = now().astimezone().date()
    assert found(text="Sample 12") == [3, 1]
    assert found(text="sample 4") == []
    assert found(text="%") == [1]
    assert found(user="B", action="changed") == [2]
    assert found(first=today, last=today) == [3, 2, 1]
    assert found(last=today - timedelta(days=1)) == found(first=today + timedelta(days=1)) == []


def test_the_trail_is_exported_and_that_is_entered_in_it(site):
    admin = person(site, "=Admin()", Role.ADMIN)
    admin.get("/admin/audit.csv")
    lines = admin.get("/admin/audit.csv?action=exported").text.splitlines()
    assert len(lines) == 2
    assert lines[1].endswith(",'=Admin(),exported,the audit trail,audit-trail.csv")
    assert "YYYY-MM-DD" in admin.get("/admin/audit.csv?first=03/04/2026").text


def test_a_viewing_does_not_take_the_write_lock_until_it_is_saved(store):
    with store.session() as db, closing(sqlite3.connect(store.engine.url.database, 0)) as other:
        audit.record(db, "Viewer", "viewed", "sample 1")
        assert list(audit.search(db)) == []
        other.executescript("BEGIN IMMEDIATE; ROLLBACK")
    with store.session() as db:
        assert len(list(audit.search(db))) == 1


def test_the_cache_in_redis_is_one_stores_own_and_may_fail(store, redis):
    with closing(Store(store.home, redis_url=redis.url)) as shared, redis.client() as client:
        client.set("another program's", "value")
        assert shared.cache.remember("key", lambda: b"first") == b"first"
        assert shared.cache.remember("key", lambda: b"second") == b"first"
        shared.cache.clear()
        assert client.keys() == [b"another program's"]
        redis.stop()
        assert shared.cache.remember("key", lambda: b"third") == b"third"


def test_no_library_gets_its_words_into_the_log():
    script = """if True:
        import logging, threading, warnings
        from marrowmap.core.logs import start_logging
        start_logging()
        name = "-".join(["patient", "name"])
        def fail():
            raise ValueError(name)
        logging.getLogger("celery.worker").error(f"Task failed: {name}")
        warnings.warn(name)
        thread = threading.Thread(target=fail)
        thread.start(), thread.join()
        try:
            fail()
        except ValueError:
            logging.getLogger("waitress").exception("Exception while serving %s", name)
        fail()
    """
    log = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "patient-name" not in log
    assert log.count("ValueError in") == 3
    assert "celery.worker" in log
    assert "UserWarning" in log


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("DATABASE_URL", "mysql://me:hunter2@db/x", "must look like postgresql://"),
        ("DATABASE_URL", "postgresql://me:hunter2/@db/x", "%-encoded"),
        ("REDIS_URL", "hunter2", "must look like redis://"),
        ("REDIS", "redis://:hunter2@cache", "is not a setting"),
        ("URL", "http://flow.hospital.example", "must look like https://"),
        ("URL", "https://hospital.example/flow", "no path"),
        ("HOST", "0.0.0.0", "needs MARROWMAP_URL"),
        ("IDLE_MINUTES", "half an hour", "valid number"),
        ("IMPORT_ROOTS", "exports", "not the full path"),
        ("IMPORT_ROOTS", "/", "must not overlap"),
        ("OIDC_CLIENT_SECRET", "hunter2", "needs all of"),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is_shown(tmp_path, name, value, message):
    arguments = ["serve", "--home", str(tmp_path / "home"), "--port", "0"]
    result = CliRunner().invoke(main, arguments, env={f"MARROWMAP_{name}": value})
    assert result.exit_code == 1
    assert f"MARROWMAP_{name}" in result.output
    assert message in result.output
    assert "hunter2" not in result.output
    assert not (tmp_path / "home").exists()


def test_a_wrong_password_for_a_service_is_explained(tmp_path, postgres, redis):
    for name, url in {"DATABASE": postgres.url, "REDIS": redis.url}.items():
        wrong = {f"MARROWMAP_{name}_URL": url.replace("-password", "-hunter2")}
        arguments = [COMMAND, "serve", "--home", tmp_path / name, "--port", "0"]
        said = subprocess.run(arguments, env=os.environ | wrong, capture_output=True, text=True)
        assert f"MARROWMAP_{name}_URL" in said.stderr
        assert "password" in said.stderr
        assert "hunter2" not in said.stderr
