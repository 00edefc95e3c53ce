import json
from typing import get_args

import pytest
from click.testing import CliRunner

import marrowmap
from marrowmap.cli import main
from marrowmap.cli.compare import compare_command
from marrowmap.core.atlas.methods.recipes import Reference
from marrowmap.core.atlas.scores import silhouette_pca, silhouette_raw

METHODS = ["kmeans-lot", "flowsom-lot", "kmeans-logratio", "kme"]


def compare(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("scaling", ["cohort", "per-sample"])
def test_hipc_patients_separate(real_data, scaling):
    sheet = real_data / "hipc" / "samples.csv"
    rows = json.loads(compare(sheet, "--label", "patient", "--scaling", scaling, "--json").stdout)
    scores = {row["method"]: row["silhouette_pca"] for row in rows}
    assert min(scores["kmeans-lot"], scores["flowsom-lot"]) >= 0.6
    assert scores["kme"] >= 0.5


def test_each_k_and_method_is_scored_as_the_map_would_be(small_cohort):
    result = compare("--k", 4, 9, small_cohort.sheet, "--k", 4, "--label", "Timepoint", "--json")
    rows = json.loads(result.stdout)
    assert [(row["k"], row["method"]) for row in rows] == [(k, m) for k in (4, 9) for m in METHODS]
    assert all(row["seconds"] > 0 for row in rows)
    mapped = marrowmap.map_cohort(small_cohort.sheet, k=9)
    labels = [info.labels["timepoint"] for info in mapped.sheet.samples]
    assert rows[4]["silhouette_pca"] == pytest.approx(silhouette_pca(mapped.coordinates, labels))
    raw = silhouette_raw(mapped.saved.atlas.vectors, labels)
    assert rows[4]["silhouette_raw"] == pytest.approx(raw)


def test_the_four_classes_from_the_pooled_normals(small_cohort):
    result = compare(small_cohort.sheet, "--label", "class", "--k", 4, "--reference", "normals")
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["method", *METHODS]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "colour"], "has no column “colour”. Choose one of: file, patient"),
        (["--label", "file"], "two groups or more"),
        (["--label", "kind", "--k", 512, "--reference", "exact-barycenter"], "affordable up to"),
        (["--label", "kind", "--bandwidth", "nan"], "above 0"),
    ],
)
def test_mistakes_are_refused_before_any_file_is_read(small_cohort, options, message):
    result = compare(small_cohort.sheet, *options, "--json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr
    assert "Reading" not in result.stderr


def test_the_command_offers_every_reference():
    option = next(option for option in compare_command.params if option.name == "reference")
    assert tuple(option.type.choices) == get_args(Reference)
