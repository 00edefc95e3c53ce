from dataclasses import replace

import numpy as np
import pytest
from flowutils.gating import points_in_polygon
from hypothesis import given
from hypothesis import strategies as st

from gating_peer import differences
from marrowmap import learn_rules, read_events
from marrowmap.core.alpods.gatingml import gating_ml, unclip
from marrowmap.core.alpods.review import annotate
from marrowmap.core.cytometry.fcs_export import write_fcs
from marrowmap.core.cytometry.gates import Axis, Gate, Step
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.transforms import Transform
from marrowmap.core.simulation import simulate_patient

# Our curved transforms are interpolated to 1e-5 of the scale, so an event that close to a limit
# may fall on either side.
MOST_DIFFERENT = 1e-4


@pytest.fixture(scope="module")
def awkward_file(tmp_path_factory):
    """With a clog, aggregates off scale in three detectors, and gains."""
    recording = simulate_patient(3).diagnosis(30_000, percent=20, clog=True).recording
    values = recording.values.copy()
    values[::100, 3:5] = values[::150, 4:6] = values[7::100, 6] = 262_143
    keywords = {**recording.keywords, "$P1G": "2.5", "$P5G": "0.5"}
    path = tmp_path_factory.mktemp("awkward") / "awkward.fcs"
    with path.open("wb") as file:
        write_fcs(replace(recording, values=values, keywords=keywords), file)
    return path


def test_flowkit_selects_our_events_from_the_raw_file(tissue_rules, awkward_file):
    recording = read_events(awkward_file)
    assert recording.channels[4].gain == 0.5
    steps = prepare(recording, tissue_rules.panel).report.steps
    assert {step.step for step in steps if step.lost} == set(Step) - {Step.IMPORTED}
    named = annotate(tissue_rules, 0, name="<b>A & B</b>\x00", comment="")
    assert max(differences(named, awkward_file)) <= MOST_DIFFERENT


def test_arcsinh_scales_export_too(tissue_sheet):
    rules = learn_rules(tissue_sheet, "tissue", transform="arcsinh", rounds=2).rules
    assert max(differences(rules, tissue_sheet.with_name("marrow0.fcs"))) <= MOST_DIFFERENT


def test_the_template_takes_each_files_own_matrix(tissue_rules, tissue_sheet):
    path = tissue_sheet.with_name("marrow0.fcs")
    template = gating_ml(tissue_rules, read_events(path), template=True)
    assert b"spectrumMatrix" not in template.xml
    assert "check them on each file" in template.notes[0]
    assert max(differences(tissue_rules, path, template=True)) < 1e-3


def test_a_real_compensated_export_is_not_compensated_again(real_data):
    folder = real_data / "flowcap-aml-small"
    rules = learn_rules(folder / "samples.csv", "condition", rounds=2).rules
    assert max(differences(rules, folder / "sample1.fcs")) == 0


@given(st.integers(0, 10**6))
def test_an_unclipped_polygon_holds_the_events_that_pile_up_inside_it(seed):
    rng, scale = np.random.default_rng(seed), Transform(kind="linear")
    angles = (np.arange(7) + rng.random(7)) * 2 * np.pi / 7
    corners = rng.random(2) + rng.uniform(0.1, 1, (7, 1)) * np.c_[np.cos(angles), np.sin(angles)]
    axis = Axis(name="A", transform=scale)
    gate = Gate(x=axis, y=axis, polygons=[corners.tolist()])
    points = rng.uniform(-1, 2, (300, 2))
    theirs = points_in_polygon(np.array(unclip(gate.polygons[0], scale, scale)), points)
    assert (gate.contains(*points.T) == theirs).all()
