from dataclasses import dataclass

import pytest

from marrowmap.core import mrd
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.simulation import simulate_donor, simulate_patient


@dataclass(frozen=True)
class Bench:
    """A simulated lab with eight normals."""

    panel: Panel
    normals: list
    pool: mrd.Pool

    def cells(self, sample):
        """The prepared events, and which of them are leukaemic."""
        prepared = prepare(sample.recording, self.panel)
        return prepared.events, sample.truth.leukaemic[prepared.kept]

    def count(self, sample, model, **options):
        events = self.cells(sample)[0]
        return mrd.conclude(mrd.examine(events, self.pool, model), events, **options)


@pytest.fixture(scope="session")
def bench():
    marrows = [simulate_donor(i).marrow(60_000, regenerating=i % 2).recording for i in range(8)]
    panel = propose_panel(marrows)
    normals = [prepare(marrow, panel).events for marrow in marrows]
    return Bench(panel, normals, mrd.fit_pool(normals, panel.names))


@pytest.fixture(scope="session")
def patient():
    return simulate_patient(0, difficulty="distinct", clones=1)


@pytest.fixture(scope="session")
def diagnosis(bench, patient):
    return bench.cells(patient.diagnosis(20_000))[0]


@pytest.fixture(scope="session")
def model(bench, diagnosis):
    return mrd.fit_patient(diagnosis, bench.pool)


@pytest.fixture(scope="session")
def positive(bench, patient, model):
    """The findings and events of a follow-up at 0.5%."""
    events = bench.cells(patient.follow_up(100_000, percent=0.5))[0]
    return mrd.examine(events, bench.pool, model), events
