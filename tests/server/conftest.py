from contextlib import closing

import pytest
import small_lab
from argon2 import PasswordHasher, profiles
from services import Redis, running_postgres
from visitors import dashboard

from labs import Lab
from marrowmap.core.store import accounts
from marrowmap.core.store.backup import back_up, restore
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
        if "lab" in request.fixturenames:
            restore(request.getfixturevalue("backup"), store)
        store.upgrade()
        yield store


@pytest.fixture
def site(store):
    with dashboard(store) as site:
        yield site


@pytest.fixture(scope="session")
def lab_files(tmp_path_factory):
    return small_lab.write_files(tmp_path_factory.mktemp("files"))


@pytest.fixture(scope="session")
def backup(tmp_path_factory, lab_files):
    """Of the small lab. Samples 1 to 3 are normals; 4 and 5 one patient's, 6 and 7 another's."""
    folder = tmp_path_factory.mktemp("small-lab")
    with closing(small_lab.fill(folder / "home", lab_files).store) as store:
        back_up(store, folder / "backup")
    return folder / "backup"


@pytest.fixture
def lab(store, backup):
    """The small lab, in `store`."""
    return Lab(store, cohort_id=1)
