import csv
import io
import json

import numpy as np
import pytest
from click.testing import CliRunner
from pypdf import PdfReader

from marrowmap import learn_rules
from marrowmap.cli import main
from marrowmap.core.alpods import review, summary
from marrowmap.core.alpods.diagnosis import diagnose
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.simulation import simulate_donor


def run(*arguments):
    return CliRunner().invoke(main, ["rules", *map(str, arguments)], catch_exceptions=False)


def cells(rules, sample):
    return prepare(sample.recording, rules.panel).events


def relabelled(sheet, folder, change):
    """A copy of the sheet whose rows (file, patient, tissue) have passed through `change`."""
    header, *rows = csv.reader(sheet.read_text().splitlines())
    rows = change([[str(sheet.with_name(file)), *rest] for file, *rest in rows])
    (folder / "other.csv").write_text("\n".join(map(",".join, [header, *rows])))
    return folder / "other.csv"


def test_learn_then_apply_from_files(tissue_sheet, tissue_rules, tmp_path):
    learnt = json.loads(
        run(
            "learn", tissue_sheet, "--label", "Tissue", "--out", tmp_path, "--rounds", 3, "--json"
        ).stdout
    )
    assert (learnt["balanced_accuracy"], learnt["better_than_chance"]) == (1, True)
    assert 2 <= len(learnt["populations"]) <= 9
    assert RuleSet.load(tmp_path) == tissue_rules
    assert "Donor" not in (tmp_path / "rules.json").read_text()
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "rules.pdf").pages)
    assert learnt["populations"][0]["rule"] in text
    assert "Simulated data" in text

    donor = simulate_donor(50)
    files = [
        donor.blood(8000).write(tmp_path / "b.fcs"),
        donor.marrow(8000).write(tmp_path / "m.fcs"),
    ]
    blood, marrow = json.loads(run("apply", tmp_path, *files, "--json").stdout)
    assert (blood["diagnosis"], marrow["diagnosis"]) == ("blood", "marrow")
    assert "For marrow: many (" in marrow["explanation"]
    assert "of the cells come from blood" in run("apply", tmp_path, files[0]).stdout
    assert run("export", tmp_path, files[0], "--out", tmp_path / "b.xml").exit_code == 0
    assert run("export", tmp_path, files[0], "--out", files[1]).exit_code == 1


def test_the_order_and_case_of_a_sheet_change_nothing(tissue_sheet, tissue_rules, tmp_path):
    def shuffle(rows):
        rows[0][2] = " marrow"
        return rows[::-1]

    assert (
        learn_rules(relabelled(tissue_sheet, tmp_path, shuffle), "TISSUE", rounds=3).rules
        == tissue_rules
    )


def test_rules_no_better_than_chance_say_so_and_diagnose_nothing(tissue_sheet, tmp_path):
    def by_donor(rows):
        return [[file, patient, "ab"[int(patient[-1]) % 2]] for file, patient, _ in rows]

    sheet = relabelled(tissue_sheet, tmp_path, by_donor)
    said = run(
        "learn", sheet, "--label", "tissue", "--out", tmp_path, "--no-pdf", "--rounds", 3
    ).stdout
    assert said.startswith(("These rules are not shown to beat chance", "No population was found"))
    (result,) = json.loads(
        run("apply", tmp_path, tissue_sheet.with_name("blood0.fcs"), "--json").stdout
    )
    assert result["diagnosis"] is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--label", "site"], "no column of classes called “site”. Choose one of: Tissue"),
        (["--label", "tissue", "--class", "marrow"], "this label has 1"),
        (["--label", "tissue", "--class", "spleen"], "Choose among: blood, marrow"),
    ],
)
def test_a_bad_label_names_the_sheet_and_the_remedy(tissue_sheet, tmp_path, options, message):
    result = run("learn", tissue_sheet, "--out", tmp_path / "out", *options)
    assert result.exit_code == 1
    assert "samples.csv" in result.stderr
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_folder_with_no_rules_is_refused(tissue_sheet, tmp_path):
    assert "rules.json cannot be read" in run("apply", tmp_path, tissue_sheet).stderr
    assert "is not a rule set" in run("apply", tissue_sheet, tissue_sheet).stderr


def test_haemodilution_follows_the_share_of_blood(tissue_rules):
    for percent in (0, 40, 80):
        samples = [simulate_donor(100 + i).marrow(8000, blood_percent=percent) for i in range(8)]
        found = [diagnose(tissue_rules, cells(tissue_rules, s)).haemodilution for s in samples]
        assert np.median([own.percent for own in found]) == pytest.approx(percent, abs=15)
        assert sum(own.low <= percent <= own.high for own in found) >= 6


def test_too_few_cells_are_not_judged(tissue_rules):
    found = diagnose(tissue_rules, cells(tissue_rules, simulate_donor(50).marrow(8000))[:300])
    assert (found.diagnosis, found.haemodilution) == (None, None)
    assert "has 300 cells" in found.explanation


def test_a_rejection_ends_the_claim_to_be_held_out_and_a_name_does_not(tissue_rules):
    named = review.annotate(tissue_rules, 0, name="=1+1", comment="")
    assert summary.headline(named) == summary.headline(tissue_rules)
    rejected = review.judge(named, 1, "rejected")
    assert "no longer held out" in summary.headline(rejected)
    found = diagnose(rejected, cells(rejected, simulate_donor(50).marrow(8000)))
    assert 2 not in [opinion.population for opinion in found.opinions]
    assert review.judge(rejected, 1, "accepted").edited_score is None

    first = next(csv.DictReader(io.StringIO(summary.rules_csv(named).decode("utf-8-sig"))))
    assert first["name"] == "'=1+1"
    end = "low" if first["low"] else "high"
    shown = named.axis(first["marker"]).transform.apply(float(first[end]))
    assert shown == pytest.approx(float(first[f"{end}_transformed"]))


def test_flowcap_aml_leaving_one_out(real_data):
    rules = learn_rules(real_data / "flowcap-aml-small" / "samples.csv", "condition").rules
    assert rules.validation.rounds == 20
    assert rules.validation.score.right >= 19
