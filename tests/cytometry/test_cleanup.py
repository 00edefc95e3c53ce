from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from recordings import column

from marrowmap.core import parallel
from marrowmap.core.cytometry.gates import Axis, Gate, Step
from marrowmap.core.cytometry.preparation import plot_steps, prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.cytometry.stability import assess_stability
from marrowmap.core.cytometry.transforms import Transform
from marrowmap.core.errors import InputError
from marrowmap.core.simulation import INSTRUMENTS, simulate_donor, simulate_patient

EVENTS = 30_000


@pytest.fixture(scope="module")
def normal():
    return simulate_donor(500).marrow(EVENTS)


@pytest.fixture(scope="module")
def panel(normal):
    return propose_panel([normal.recording])


def share_kept(prepared, mask):
    return mask[prepared.kept].sum() / mask.sum()


def step(report, which):
    return next(own for own in report.steps if own.step is which)


@given(st.integers(0, 2**32 - 1), st.integers(3, 12))
def test_a_polygon_selects_what_matplotlib_does(seed, corners):
    rng = np.random.default_rng(seed)
    axis = Axis(name="FSC", transform=Transform(kind="linear"))
    polygon, points = rng.random((corners, 2)), rng.random((500, 2), dtype=np.float32)
    gate = Gate(x=axis, y=axis, polygons=[polygon.tolist()])
    assert np.array_equal(gate.contains(*points.T), Path(polygon).contains_points(points))


@pytest.mark.parametrize("seed", range(501, 507))
def test_clean_up_keeps_leukocytes_and_removes_the_rest(panel, seed):
    sample = simulate_donor(seed).marrow(EVENTS, regenerating=seed % 2 == 0)
    prepared, truth = prepare(sample.recording, panel), sample.truth
    assert share_kept(prepared, truth.denominator) > 0.99
    assert share_kept(prepared, truth.mask("B cells", "late B precursors")) > 0.97
    assert share_kept(prepared, truth.mask("debris")) < 0.15
    assert share_kept(prepared, truth.mask("doublet")) < 0.3
    assert len(prepared.kept) == pytest.approx(truth.denominator.sum(), rel=0.07)
    assert step(prepared.report, Step.FLOW).lost == 0


@pytest.mark.parametrize("seed", range(501, 507))
@pytest.mark.parametrize("percent", [1, 95])
def test_blasts_survive_whether_rare_or_dominant(panel, seed, percent):
    sample = simulate_patient(seed).diagnosis(EVENTS, percent=percent)
    assert share_kept(prepare(sample.recording, panel), sample.truth.leukaemic) > 0.98


@pytest.mark.parametrize("seed", [482, 488, 514, 515])
def test_few_lymphocytes_are_found_beside_larger_populations(panel, seed):
    sample = simulate_donor(seed).marrow(EVENTS, regenerating=seed % 2 == 0)
    prepared = prepare(sample.recording, panel)
    t_cells = prepared.events[sample.truth.mask("T cells")[prepared.kept]]
    for name in ("FSC", "CD45"):
        index = panel.names.index(name)
        found = prepared.report.markers[index].lymphocytes
        assert found == pytest.approx(np.median(t_cells[:, index]), abs=0.02)


def test_blasts_with_no_cd45_survive(normal, panel):
    recording, blasts = normal.recording, normal.truth.mask("stem cells", "myeloid progenitors")
    values = recording.values.copy()
    values[blasts, column(recording, "V500-A")] = 0
    assert share_kept(prepare(replace(recording, values=values), panel), blasts) > 0.9


def test_gates_do_not_move_with_what_the_sample_is_made_of(normal, panel):
    def limits(rows):
        report = prepare(
            replace(normal.recording, values=normal.recording.values[rows]), panel
        ).report
        gates = [step(report, which).gate for which in (Step.DEBRIS, Step.CD45)]
        return [float(gate.x.transform.invert(gate.polygons[0][0][0])) for gate in gates]

    whole = limits(slice(None))
    assert limits(normal.truth.denominator) == pytest.approx(whole, rel=0.05)
    assert limits(~normal.truth.mask("neutrophils", "monocytes")) == pytest.approx(whole, rel=0.1)


def test_saturation_removes_aggregates_but_not_bright_or_granular_cells(normal, panel):
    recording = normal.recording
    values = recording.values.copy()
    values[:3000, column(recording, "SSC-A")] = values[:1000, column(recording, "PE-A")] = 262_143
    values[:50, column(recording, "APC-A")] = 262_143
    prepared = prepare(replace(recording, values=values), panel.edited(steps=[Step.SATURATION]))
    assert prepared.kept[0] == 50
    assert len(prepared.kept) > EVENTS - 60
    assert any(flag.code == "saturation" for flag in prepared.report.warnings)


def test_a_clog_is_cut_out_and_flagged(panel):
    sample = simulate_donor(508).marrow(100_000, clog=True)
    prepared = prepare(sample.recording, panel.edited(steps=[Step.FLOW]))
    assert share_kept(prepared, sample.truth.clogged) < 0.05
    assert share_kept(prepared, ~sample.truth.clogged) > 0.99
    assert "unstable-flow" in [flag.code for flag in prepared.report.flags]


def test_an_export_sorted_by_population_is_not_taken_for_unstable(normal, panel):
    values = normal.recording.values[np.argsort(normal.truth.labels)]
    assert (
        step(prepare(replace(normal.recording, values=values), panel).report, Step.FLOW).lost == 0
    )


@given(st.integers(0, 2**32 - 1), st.integers(3000, 60_000), st.sampled_from([1, 100, 300]))
def test_a_stable_run_loses_nothing(seed, count, events_per_tick):
    rng = np.random.default_rng(seed)
    time = np.floor(rng.exponential(1 / events_per_tick, count).cumsum() + rng.random())
    events = rng.normal(size=(count, 4)) + 8 * (rng.random((count, 4)) < [0.001, 0.01, 0.1, 0.5])
    stability = assess_stability(time, events)
    assert stability.spans == [(-np.inf, np.inf)]
    assert not stability.unsettled


def test_a_slow_drift_is_flagged_and_not_cut():
    time = np.arange(50_000.0)
    events = np.random.default_rng(0).normal(time / time[-1])[:, None]
    stability = assess_stability(time, events)
    assert (stability.spans, stability.unsettled) == ([(-np.inf, np.inf)], True)


def test_plots_agree_with_the_report_and_the_polygons(normal, panel):
    prepared, plots = prepare(normal.recording, panel), plot_steps(normal.recording, panel)
    assert [(plot.x.name, plot.y.name) for plot in plots] == [
        ("FSC", "SSC"),
        ("Time", "FSC"),
        ("FSC", "SSC"),
        ("FSC", "FSC-H"),
        ("CD45", "SSC"),
    ]
    for plot, report in zip(plots, prepared.report.steps, strict=True):
        assert (len(plot.points), plot.passed.sum()) == (report.entering, report.kept)
        if report.gate and not report.gate.rescues:
            assert np.array_equal(report.gate.contains(*plot.points.T), plot.passed)


def test_the_reported_gates_select_the_same_events_on_other_scales(normal, panel):
    prepared = prepare(normal.recording, panel)
    gates = {own.step: own.gate for own in prepared.report.steps if own.gate}
    edited = panel.with_transform("CD45", Transform(kind="arcsinh"))
    edited = edited.with_transform("SSC", Transform(kind="logicle"))
    assert np.array_equal(prepare(normal.recording, edited, gates=gates).kept, prepared.kept)


def test_a_redrawn_gate_overrides_the_panels(normal, panel):
    plot = plot_steps(normal.recording, panel)[2]

    def right_of(x):
        return Gate(x=plot.x, y=plot.y, polygons=[[(x, -1), (x, 2), (2, 2), (2, -1)]])

    fixed = panel.edited(gates={Step.DEBRIS: right_of(0.3)})
    for gates, origin, limit in [(None, "panel", 0.3), ({"debris": right_of(0.4)}, "redrawn", 0.4)]:
        prepared = prepare(normal.recording, fixed, gates=gates)
        assert step(prepared.report, Step.DEBRIS).origin == origin
        assert prepared.events[:, 0].min() == pytest.approx(limit, abs=1e-3)
    with pytest.raises(InputError, match="no event is left after removing debris"):
        prepare(normal.recording, panel, gates={Step.DEBRIS: right_of(1.5)})


def test_the_lymphocytes_show_drift(panel):
    def cd45(gain):
        instrument = replace(INSTRUMENTS[0], gains={"CD45": gain})
        recording = simulate_donor(509).marrow(EVENTS, instrument=instrument).recording
        summary = prepare(recording, panel).report.markers[panel.names.index("CD45")]
        return panel.markers[panel.names.index("CD45")].transform.invert(summary.lymphocytes)

    assert cd45(0.5) / cd45(1) == pytest.approx(0.5, rel=0.1)


def test_the_result_does_not_depend_on_the_cores(panel, monkeypatch):
    recording = simulate_donor(510).marrow(100_000).recording
    results = []
    for cores in (1, 3):
        monkeypatch.setattr(parallel, "CORES", cores)
        results.append(prepare(recording, panel).events)
    assert np.array_equal(*results)
