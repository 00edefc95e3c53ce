import pytest
from hypothesis import settings

from support import ROOT, require

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which are not ours to redistribute."""
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "the public data sets in ../shared/data")
    return folder
