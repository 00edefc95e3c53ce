import pytest
from hypothesis import settings

from labs import Lab
from marrowmap.core.simulation import write_cohort
from support import ROOT, require

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep a folder's tests in one process, where they share their servers and fitted models."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which are not ours to redistribute."""
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "the public data sets in ../shared/data")
    return folder


@pytest.fixture
def offline_lab(tmp_path):
    lab = Lab.start(tmp_path / "home")
    yield lab
    lab.store.close()


@pytest.fixture(scope="session")
def small_cohort(tmp_path_factory):
    """Simulated files with their sheet, and one more follow-up. Tests must not change them."""
    folder = tmp_path_factory.mktemp("small-cohort")
    return write_cohort(folder, patients=2, normals=2, events=6000, seed=1, extra_follow_ups=1)
