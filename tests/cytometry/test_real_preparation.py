import csv
import json

import flowio
import numpy as np
import pytest
from recordings import column, compensated

from marrowmap.core.cytometry.acquisition import acquire
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.gates import Step
from marrowmap.core.cytometry.preparation import plot_steps, prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.errors import InputError


def cohort(folder):
    return [read_events(path) for path in sorted(folder.iterdir()) if path.name != "samples.csv"]


@pytest.fixture(scope="module")
def flowcap(real_data):
    return cohort(real_data / "flowcap-aml")


def test_every_instrument_is_prepared_and_compensated_as_expected(real_data):
    expected = json.loads((real_data / "instruments" / "expected.json").read_text())
    checked = 0
    for name, facts in expected.items():
        recording = read_events(real_data / "instruments" / name)
        panel = propose_panel([recording])
        report = prepare(recording, panel).report
        assert panel.scale.transformed == facts["state"].startswith("ALREADY"), name
        warned = any(flag.code.endswith("-loss") for flag in report.warnings)
        assert report.kept > 0.7 * report.events or warned, name
        assert len(plot_steps(recording, panel)) == len(report.steps)
        medians = (facts["spillover"] or {}).get("median_compensated")
        assert report.compensation.applied == bool(medians), name
        if medians:
            columns = [column(recording, own) for own in facts["spillover"]["channels"]]
            values = recording.values @ acquire(recording, panel).weights[:, columns]
            assert np.median(values, axis=0) == pytest.approx(medians, rel=1e-5), name
            checked += 1
    assert checked == 6


@pytest.mark.filterwarnings("ignore:.*offset")
def test_flowcap_agrees_with_the_instruments_own_compensation(real_data, flowcap):
    panel = propose_panel(flowcap).edited(steps=())
    assert panel.names == ("FSC", "SSC", "CD15", "CD13", "CD45", "CD16", "CD56")
    for recording in flowcap:
        with (real_data / "flowcap-aml" / recording.name).open("rb") as file:
            first = flowio.FlowData(file, nextdata_offset=0, ignore_offset_error=True)
        steps = np.reshape(first.events, (-1, 7))
        events = prepare(recording, panel).events
        for index, marker in enumerate(panel.markers[2:], start=2):
            # The first dataset spans the top four decades in 1,024 steps. Background is under 400.
            bright = (steps[:, index] > 400) & (steps[:, index] < 1023)
            theirs = 2**20 * 10 ** ((steps[bright, index] + 0.5) / 256 - 4)
            ours = marker.transform.invert(events[bright, index])
            assert np.median(np.abs(ours / theirs - 1)) < 0.02, (recording.name, marker.name)


def test_flowcap_keeps_its_cells_and_its_cd45_negative_blasts(flowcap):
    panel = propose_panel(flowcap)
    for recording in flowcap:
        report = prepare(recording, panel).report
        assert report.compensation.applied
        assert [step.lost for step in report.steps if step.step is Step.FLOW] == [0]
        assert report.kept > 0.7 * report.events
    patient = next(recording for recording in flowcap if recording.name == "subject07.lmd")
    everything = acquire(patient, panel)
    blasts = everything.linear("CD56", np.arange(30_000)) > 20_000
    assert np.mean(everything.linear("CD45", np.flatnonzero(blasts)) < 1500) > 0.03
    assert blasts[prepare(patient, panel).kept].sum() > 0.99 * blasts.sum()


def test_compensated_exports_of_real_files_are_recognised(real_data, flowcap):
    for recording in [*flowcap, read_events(real_data / "aml-mrd-tube" / "patient.fcs")]:
        export = compensated(recording)
        assert prepare(export, propose_panel([export])).report.compensation.state == "already"


def test_the_small_flowcap_set_is_transformed_but_not_compensated(real_data, flowcap):
    small = cohort(real_data / "flowcap-aml-small")
    panel = propose_panel(small)
    assert {marker.transform.kind for marker in panel.markers[2:]} == {"logicle"}
    for recording in small:
        report = prepare(recording, panel).report
        assert (report.compensation.state, report.warnings) == ("already", ())
        assert report.kept > 400
    with pytest.raises(InputError, match="range is 10,000, not 1,048,576"):
        propose_panel([*flowcap, small[0]])


@pytest.mark.parametrize("folder", ["hipc", "b-all"])
def test_transformed_cohorts_are_left_wholly_alone(real_data, folder):
    recordings = cohort(real_data / folder)
    panel = propose_panel(recordings)
    for recording in recordings:
        columns = [column(recording, marker.spelling) for marker in panel.markers]
        assert len(columns) == len(recording.channels)
        assert np.array_equal(prepare(recording, panel).events, recording.values[:, columns])


def test_the_labelled_cells_fit_their_tubes_panel_and_survive(real_data):
    folder = real_data / "aml-mrd-tube"
    panel = propose_panel([read_events(folder / "patient.fcs")])
    prepared = prepare(read_events(folder / "labelled-cells.csv"), panel)
    with (folder / "labelled-cells.csv").open() as file:
        labels = np.array([row["Population"] for row in csv.DictReader(file)])[prepared.kept]
    kept = {name: np.sum(labels == name) / 1000 for name in set(labels)}
    assert kept.pop("Erythroid Cells") < 0.2
    assert kept["Residual Leukemic Cells"] > 0.99
    assert min(kept.values()) > 0.9
    cd19 = prepared.events[:, panel.names.index("CD19")]
    assert np.median(cd19[labels == "Mature B Cells"]) > np.quantile(
        cd19[labels == "T and NK Cells"], 0.99
    )
