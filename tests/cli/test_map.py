import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from marrowmap.cli import main
from marrowmap.core.atlas.scores import silhouette_pca


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def rows(path):
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def components(table):
    return np.array([[float(row[f"PC{n}"]) for n in (1, 2, 3)] for row in table])


@pytest.fixture(scope="module")
def out(small_cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("map") / "out"
    result = run("map", small_cohort.sheet, "--out", folder, "--k", 16, "--json")
    assert json.loads(result.stdout)["samples"] == len(small_cohort.samples)
    return folder


def test_map_writes_the_sheet_back_beside_its_numbers(out, small_cohort):
    sheet, table = rows(small_cohort.sheet), rows(out / "coordinates.csv")
    assert list(table[0])[:4] == ["file", "PC1", "PC2", "PC3"]
    assert [{name: row[name] for name in sheet[0]} for row in table] == sheet
    for row in rows(out / "weights.csv"):
        assert sum(map(float, list(row.values())[1:])) == pytest.approx(1)
    nodes = rows(out / "nodes.csv")
    assert (len(nodes), len(nodes[0])) == (16, 11)
    assert "CD34 PerCP-Cy5.5" in nodes[0]
    assert "Simulated data. For research use only" in (out / "map.html").read_text("utf-8")


def test_place_puts_a_member_where_the_map_has_it(out, small_cohort):
    member = small_cohort.samples[2].path
    placed = json.loads(run("place", out, member, "--json").stdout)
    assert components(placed) == pytest.approx(components(rows(out / "coordinates.csv"))[2:3])
    assert placed[0]["nearest"][0] == member.name


def test_place_names_the_markers_of_another_tube(out, real_data):
    result = run("place", out, real_data / "flowcap-aml" / "subject01.lmd", "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "subject01.lmd" in result.stderr
    assert "CD34 is missing" in result.stderr


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("atlas.npz", lambda old: old[:-9], "damaged"),
        ("atlas.json", lambda old: old[:50], "damaged"),
        ("atlas.json", lambda old: old.replace(b'"format": 1', b'"format": 99'), "newer"),
    ],
)
def test_place_refuses_an_atlas_it_cannot_trust(out, small_cohort, tmp_path, name, change, message):
    copy = shutil.copytree(out, tmp_path / "copy")
    (copy / name).write_bytes(change((copy / name).read_bytes()))
    result = run("place", copy, small_cohort.samples[0].path)
    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.parametrize(("second", "message"), [("gone.fcs", "gone.fcs"), ("copy.fcs", "copy of")])
def test_map_names_a_missing_or_repeated_file(small_cohort, tmp_path, second, message):
    shutil.copy(small_cohort.samples[0].path, tmp_path / "copy.fcs")
    (tmp_path / "sheet.csv").write_text(f"file\n{small_cohort.samples[0].path}\n{second}\n")
    result = run("map", tmp_path / "sheet.csv", "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_help_imports_no_science():
    script = "import sys, marrowmap.cli; print({'numpy', 'dash', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_hipc_patients_separate(real_data, tmp_path):
    scores = []
    for seed in range(5):
        sheet = real_data / "hipc" / "samples.csv"
        run("map", sheet, "--out", tmp_path, "--scaling", "per-sample", "--seed", seed)
        table = rows(tmp_path / "coordinates.csv")
        scores.append(silhouette_pca(components(table), [row["patient"] for row in table]))
    assert np.median(scores) >= 0.65


def test_b_all_maps_with_every_cell(real_data, tmp_path):
    result = run("map", real_data / "b-all" / "samples.csv", "--out", tmp_path, "--json")
    assert json.loads(result.stdout)["cells"] == 94 * 10_000


def test_raw_flowcap_files_put_the_leukaemias_apart(real_data, tmp_path):
    run("map", real_data / "flowcap-aml" / "samples.csv", "--out", tmp_path)
    table = rows(tmp_path / "coordinates.csv")
    places, normal = components(table), np.array([row["kind"] == "normal" for row in table])
    distances = np.linalg.norm(places - places[normal].mean(axis=0), axis=1)
    assert distances[~normal].min() > 1.5 * distances[normal].max()
