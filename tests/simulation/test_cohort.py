import csv
import json

import flowio
import numpy as np
import pytest
from click.testing import CliRunner

from marrowmap.cli.simulate import simulate_command
from marrowmap.core.errors import InputError
from marrowmap.core.simulation import write_cohort


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("cohort"), events=20_000, extra_follow_ups=2)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.*")}


def test_the_sheet_lists_every_file_but_the_extra_follow_ups(cohort):
    with cohort.sheet.open() as file:
        rows = list(csv.DictReader(file))
    assert {row["file"] for row in rows} == {p.name for p in cohort.sheet.parent.glob("*.fcs")}
    for row, sample in zip(rows, cohort.samples, strict=True):
        data = flowio.FlowData(str(sample.path), only_text=True)
        assert data.event_count == (5_000 if row["kind"] == "diagnosis" else 20_000)
        assert data.text["date"] == sample.info.date.strftime("%d-%b-%Y").upper()
        assert data.text["cyt"].startswith(row["instrument"])
        assert float(row["simulated_percent"]) == pytest.approx(sample.percent, rel=1e-3)
    assert {row["mrd_molecular"] for row in rows} >= {"", "<0.02%", "not done"}
    assert [sample.info.patient for sample in cohort.extra] == ["SIM-001", "SIM-002"]
    assert {sample.path.parent.name for sample in cohort.extra if sample.path.exists()} == {
        "to-upload"
    }


def test_each_patient_has_a_diagnosis_and_then_follow_ups(cohort):
    for number in range(1, 13):
        visits = [
            s.info for s in cohort.samples + cohort.extra if s.info.patient == f"SIM-{number:03}"
        ]
        assert [visit.kind for visit in visits] == ["diagnosis"] + ["follow-up"] * (len(visits) - 1)
        assert [visit.date for visit in visits] == sorted({visit.date for visit in visits})


def test_the_labs_results_follow_the_truth_but_for_a_few_discordant_cases(cohort):
    follow_ups = [sample for sample in cohort.samples if sample.info.kind == "follow-up"]
    for field in ("mrd_flow", "mrd_molecular"):
        values = [(getattr(sample.info, field), sample.percent) for sample in follow_ups]
        pairs = [(v.percent, true) for v, true in values if v.state == "measured" and true]
        assert 0.7 < np.corrcoef(np.log(pairs).T)[0, 1] < 0.999
    assert sum(s.percent == 0 and s.info.mrd_molecular.state == "measured" for s in follow_ups) == 1
    assert sum(s.percent > 0.2 and s.info.mrd_flow.state == "below" for s in follow_ups) == 1


def test_a_larger_cohort_of_the_same_seed_holds_the_same_files(tmp_path):
    shares = []
    write_cohort(
        tmp_path / "a", patients=1, normals=1, events=1_000, progress=lambda _, s: shares.append(s)
    )
    write_cohort(tmp_path / "b", patients=2, normals=2, events=1_000, extra_follow_ups=1)
    write_cohort(tmp_path / "c", patients=1, normals=1, events=1_000, seed=1)
    small, large, other = (contents(tmp_path / name) for name in "abc")
    del small["samples.csv"]
    assert all(data == large[name] and data != other[name] for name, data in small.items())
    assert shares == pytest.approx(np.linspace(0, 1, len(small) + 1))


def test_an_existing_sheet_is_not_replaced(tmp_path):
    (tmp_path / "samples.csv").write_text("file\nreal.fcs\n")
    with pytest.raises(InputError, match=r"samples\.csv already exists"):
        write_cohort(tmp_path, patients=1, normals=0, events=1_000)
    assert contents(tmp_path) == {"samples.csv": b"file\nreal.fcs\n"}


def test_the_command_writes_a_cohort_and_prints_its_truth(tmp_path):
    arguments = ["--patients", "1", "--normals", "1", "--events", "1000", "--extra-follow-ups", "1"]
    result = CliRunner().invoke(simulate_command, [*arguments, "--out", str(tmp_path), "--json"])
    printed = json.loads(result.stdout)
    files = {sample["file"] for sample in printed["samples"] + printed["extra"]}
    assert files == {str(path) for path in tmp_path.rglob("*.fcs")}
    assert printed["samples"][0]["percent"] > 10


def test_the_command_names_a_folder_that_it_cannot_write_to(tmp_path):
    (tmp_path / "file").touch()
    out = str(tmp_path / "file" / "cohort")
    result = CliRunner().invoke(simulate_command, ["--events", "1000", "--out", out])
    assert result.exit_code == 1
    assert f"Cannot write to {out}" in result.stderr
