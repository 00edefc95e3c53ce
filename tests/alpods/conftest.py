import csv

import pytest

from marrowmap import learn_rules
from marrowmap.core.simulation import simulate_donor


@pytest.fixture(scope="session")
def tissue_sheet(tmp_path_factory):
    """A simulated marrow and a blood from each of seven donors."""
    folder = tmp_path_factory.mktemp("tissues")
    with (folder / "samples.csv").open("w", newline="") as stream:
        sheet = csv.writer(stream)
        sheet.writerow(["file", "patient", "Tissue"])
        for seed in range(7):
            for tissue in ("marrow", "blood"):
                name = f"{tissue}{seed}.fcs"
                getattr(simulate_donor(seed), tissue)(8000).write(folder / name)
                sheet.writerow([name, f"Donor{seed}", tissue])
    return folder / "samples.csv"


@pytest.fixture(scope="session")
def tissue_rules(tissue_sheet):
    return learn_rules(tissue_sheet, "tissue", rounds=3).rules
