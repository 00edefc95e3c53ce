from contextlib import closing

import pytest
from argon2 import PasswordHasher, profiles
from services import Redis, running_postgres
from visitors import dashboard

from marrowmap.core.store import accounts
from marrowmap.core.store.home import Store


@pytest.fixture(autouse=True)
def _quick_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path) as server:
        yield server


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def database_url(request):
    """Of a new database. A test that asks for this runs on both kinds."""
    on_server = request.param == "PostgreSQL"
    return request.getfixturevalue("postgres").new_database() if on_server else None


@pytest.fixture
def store(tmp_path, request):
    both = "database_url" in request.fixturenames
    url = request.getfixturevalue("database_url") if both else None
    with closing(Store(tmp_path / "home", database_url=url)) as store:
        store.upgrade()
        yield store


@pytest.fixture
def site(store):
    with dashboard(store) as site:
        yield site
