import json
import shutil

import flowio
import numpy as np
import pytest
from click.testing import CliRunner

import marrowmap
from marrowmap.cli import main
from marrowmap.core.simulation import simulate_donor


@pytest.fixture(scope="module")
def files(tmp_path_factory, patient):
    folder = tmp_path_factory.mktemp("mrd")
    normals = [simulate_donor(i).marrow(6000).write(folder / f"n{i}.fcs") for i in range(3)]
    follow_up = patient.follow_up(20_000, percent=3).write(folder / "follow-up.fcs")
    return follow_up, patient.diagnosis(6000).write(folder / "diagnosis.fcs"), normals


def run(*arguments, normals=()):
    arguments = [*arguments, *(word for path in normals for word in ("--normal", path))]
    return CliRunner().invoke(main, ["mrd", *map(str, arguments)], catch_exceptions=False)


def test_the_command_gives_the_librarys_result_and_marks_the_cells(files, patient, tmp_path):
    follow_up, diagnosis, normals = files
    export = tmp_path / "marked.fcs"
    output = run(follow_up, "--diagnosis", diagnosis, "--json", "--export", export, normals=normals)
    result = json.loads(output.stdout)
    assert result["status"] == "positive"
    assert result["percent"] == pytest.approx(3, rel=0.2)
    same = marrowmap.count_mrd(follow_up, normals=normals, diagnosis=diagnosis).result
    assert same.model_dump(mode="json").items() <= result.items()

    marked = flowio.FlowData(str(export))
    assert marked.pnn_labels[-2:] == ["MRD", "Denominator"]
    counted, kept = np.reshape(marked.events, (20_000, -1))[:, -2:].T > 0
    assert (counted.sum(), kept.sum()) == (result["events"], result["denominator"])
    assert patient.follow_up(20_000, percent=3).truth.leukaemic[counted].mean() > 0.95


def test_order_copies_and_the_patients_own_files_among_the_normals_change_nothing(files, tmp_path):
    follow_up, diagnosis, normals = files
    muddled = [follow_up, *normals[::-1], diagnosis, shutil.copy(normals[0], tmp_path / "copy.fcs")]
    plain = run(follow_up, "--diagnosis", diagnosis, normals=normals).stdout
    assert plain.startswith("positive: ")
    assert "research use" in plain
    assert run(follow_up, "--diagnosis", diagnosis, normals=muddled).stdout == plain


def test_failures_name_their_cause(files, tmp_path):
    follow_up, _, normals = files
    tiny = simulate_donor(9).marrow(200).write(tmp_path / "tiny.fcs")
    other = tmp_path / "other.csv"
    other.write_text("CD3,CD4\n" + "1000,2000\n3000,50\n" * 300)
    for output, cause in [
        (run(follow_up, "--json"), "Add at least 3"),
        (run(follow_up, normals=[follow_up]), "Add at least 3"),
        (run(follow_up, normals=[*normals, tiny]), "tiny.fcs has"),
        (run(other, normals=normals), "other.csv"),
        (run(follow_up, "--cutoff", "nan", normals=normals), "--cutoff"),
        (run(follow_up, "--export", follow_up, normals=normals), "new file"),
    ]:
        assert output.exit_code
        assert not output.stdout
        assert cause in output.stderr
