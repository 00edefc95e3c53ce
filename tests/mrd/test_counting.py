"""The count against the simulator's truth, and against real healthy marrows."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from marrowmap.core import mrd
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.proposal import propose_panel
from marrowmap.core.errors import InputError
from marrowmap.core.mrd import Origin, Status
from marrowmap.core.mrd.phenotype import describe
from marrowmap.core.mrd.trees import ThreeTrees, three_trees
from marrowmap.core.simulation import INSTRUMENTS, simulate_donor, simulate_patient


@pytest.mark.parametrize("percent", [20, 90])
def test_the_leukaemic_cells_of_a_diagnosis_are_found(bench, patient, percent):
    events, truth = bench.cells(patient.diagnosis(20_000, percent=percent))
    rows = mrd.fit_patient(events, bench.pool).rows
    assert truth[rows].mean() > 0.95
    assert truth[rows].sum() > 0.95 * truth.sum()


def test_two_clones_are_counted_apart(bench, patient, diagnosis):
    other = simulate_patient(5, difficulty="distinct", clones=1)
    both = np.concatenate([diagnosis, bench.cells(other.diagnosis(20_000))[0]])
    model = mrd.fit_patient(both, bench.pool)
    assert len(model.clones) == 2
    sample = other.follow_up(100_000, percent=0.5)
    result = bench.count(sample, model)
    assert result.percent == pytest.approx(sample.truth.percent, rel=0.15)
    assert max(result.cluster_events.values()) > 0.95 * result.events


def test_a_healthy_diagnosis_is_said_to_be_so_and_gives_no_negative(bench, patient):
    model = mrd.fit_patient(bench.cells(patient.marrow(20_000))[0], bench.pool)
    assert model.clones == ()
    lenient = mrd.Settings(negative_without_diagnosis=True, cutoff=5)
    result = bench.count(patient.follow_up(60_000, percent=0), model, settings=lenient)
    assert result.status is Status.INADEQUATE
    assert "no population" in result.explanation


@pytest.mark.parametrize(
    ("percent", "status"),
    [
        (0, Status.NOT_DETECTED),
        (0.025, Status.DETECTED),
        (0.07, Status.BELOW_CUTOFF),
        (0.3, Status.POSITIVE),
        (40, Status.POSITIVE),
    ],
)
def test_levels_get_their_status_and_an_interval_that_covers(
    bench, patient, model, percent, status
):
    result = bench.count(patient.follow_up(170_000, percent=percent, regenerating=True), model)
    assert result.status is status
    assert result.interval[0] <= percent <= result.interval[1]
    assert result.problems == ()


def test_the_counted_events_are_the_leukaemic_ones(bench, patient, positive):
    counted = mrd.label_events(*positive) > 0
    truth = bench.cells(patient.follow_up(100_000, percent=0.5))[1]
    assert truth[counted].mean() > 0.95
    assert counted[truth].mean() > 0.9


@pytest.mark.parametrize("known", [True, False])
def test_a_shifted_phenotype_is_found_with_or_without_the_diagnosis(bench, patient, model, known):
    sample = patient.follow_up(100_000, percent=1, shifted=True)
    events = bench.cells(sample)[0]
    findings = mrd.examine(events, bench.pool, model if known else None)
    result = mrd.conclude(findings, events)
    assert result.status is Status.POSITIVE
    assert result.percent == pytest.approx(sample.truth.percent, rel=0.15)
    assert any(c.origin is Origin.DIFFERENT and c.counted for c in findings.clusters)
    rows = np.concatenate([cluster.rows for cluster in findings.clusters])
    assert len(np.unique(rows)) == len(rows)


def test_the_search_alone_gives_a_negative_only_if_the_lab_allows(bench, patient):
    blank = patient.follow_up(200_000, percent=0)
    assert bench.count(blank, None).status is Status.INADEQUATE
    allowed = bench.count(blank, None, settings=mrd.Settings(negative_without_diagnosis=True))
    assert allowed.status is Status.NOT_DETECTED
    assert any("could be missed" in note for note in allowed.notes)


@pytest.mark.parametrize(
    ("marker", "gain"), [("CD45", 0.2), ("CD38", 6), ("CD13", 0.15), ("CD34", 0.2), ("CD7", 0.1)]
)
def test_a_drifted_blank_is_neither_negative_nor_positive(bench, patient, model, marker, gain):
    instrument = replace(INSTRUMENTS[0], gains={marker: gain})
    result = bench.count(patient.follow_up(60_000, percent=0, instrument=instrument), model)
    assert result.status is Status.INADEQUATE
    assert f"{marker} is {'higher' if gain > 1 else 'lower'}" in result.explanation


def test_gross_drift_is_not_called_disease(bench):
    events = bench.normals[0] + np.float32(0.4)
    result = mrd.conclude(mrd.examine(events, bench.pool), events)
    assert result.status is Status.INADEQUATE
    assert "drifted" in result.explanation


@pytest.mark.parametrize("size", [1, 30, 5000])
def test_too_few_cells_are_inadequate(bench, patient, model, size):
    events = bench.cells(patient.follow_up(10_000, percent=0))[0][:size]
    result = mrd.conclude(mrd.examine(events, bench.pool, model), events)
    assert result.status is Status.INADEQUATE
    assert "too few cells" in result.explanation


@pytest.mark.parametrize("normals", [1, 2])
def test_one_or_two_normals_find_much_disease_but_exclude_none(bench, patient, diagnosis, normals):
    small = replace(bench, pool=mrd.fit_pool(bench.normals[:normals], bench.panel.names))
    model, lenient = mrd.fit_patient(diagnosis, small.pool), mrd.Settings(cutoff=4)
    blank = small.count(patient.follow_up(60_000, percent=0), model, settings=lenient)
    assert blank.status is Status.INADEQUATE
    assert "Add normal" in blank.explanation
    relapse = small.count(patient.follow_up(60_000, percent=5), model)
    assert relapse.status is Status.POSITIVE
    assert relapse.percent == pytest.approx(5, rel=0.2)


def test_a_wild_value_in_every_file_changes_nothing(bench, diagnosis, positive):
    def spoil(events):
        return np.concatenate([events, np.full((1, events.shape[1]), 1e7, np.float32)])

    pool = mrd.fit_pool((spoil(events[:15_000]) for events in bench.normals), bench.panel.names)
    events = spoil(positive[1])
    for model in (mrd.fit_patient(spoil(diagnosis), pool), None):
        result = mrd.conclude(mrd.examine(events, pool, model), events)
        assert result.percent == pytest.approx(mrd.conclude(*positive).percent, rel=0.1)


def test_missing_or_tiny_normals_are_refused_with_the_remedy(bench):
    with pytest.raises(InputError, match="Add at least 3"):
        mrd.fit_pool([], bench.panel.names)
    with pytest.raises(InputError, match="Normal 2 has 50 cells"):
        mrd.fit_pool([bench.normals[0], bench.normals[1][:50]], bench.panel.names)


def test_normals_are_read_one_at_a_time(bench):
    size = 6 * bench.normals[0].nbytes

    def normals():
        for _ in range(4):
            assert tracemalloc.get_traced_memory()[0] < 2 * size
            yield np.tile(bench.normals[0], (6, 1))

    tracemalloc.start()
    try:
        assert mrd.fit_pool(normals(), bench.panel.names).size == 4
    finally:
        tracemalloc.stop()


def test_saved_models_give_the_same_result_on_mapped_events(bench, model, positive, tmp_path):
    findings, events = positive
    for name, value in {"pool": bench.pool, "patient": model, "findings": findings}.items():
        mrd.save(value, tmp_path / name)
    np.save(tmp_path / "events.npy", events)
    mapped = np.load(tmp_path / "events.npy", mmap_mode="r")
    pool = mrd.load(mrd.Pool, tmp_path / "pool")
    again = mrd.examine(mapped, pool, mrd.load(mrd.PatientModel, tmp_path / "patient"))
    expected = mrd.conclude(findings, events)
    assert mrd.conclude(again, mapped) == expected
    assert mrd.conclude(mrd.load(mrd.Findings, tmp_path / "findings"), mapped) == expected


@pytest.mark.parametrize(
    ("population", "words"),
    [
        ("T cells", {"CD7+", "CD45+", "CD34−", "CD33−", "CD117−"}),
        ("myeloid progenitors", {"CD34+", "CD117+", "HLA-DR+", "dim", "CD7−", "CD56−"}),
        ("monocytes", {"CD33+", "CD13+", "CD34−"}),
    ],
)
def test_known_populations_are_described_as_in_a_textbook(bench, population, words):
    sample = simulate_donor(20).marrow(30_000)
    prepared = prepare(sample.recording, bench.panel)
    cells = prepared.events[sample.truth.mask(population)[prepared.kept]]
    assert words <= set(describe(cells, bench.pool.normals, bench.pool.markers).split())


def test_the_first_pair_sets_the_clone_apart_better_than_most(bench, diagnosis, model):
    low, high = np.quantile(diagnosis[model.rows], [0.05, 0.95], axis=0)
    normal = np.concatenate(bench.normals)
    inside = ((normal > low) & (normal < high)).astype(float)
    overlaps = inside.T @ inside
    x, y = map(bench.pool.markers.index, model.clones[0].pairs[0])
    assert overlaps[x, y] <= np.quantile(overlaps[np.triu_indices(len(low), 1)], 0.1)


def test_three_trees_mark_the_leukaemic_nodes(bench, patient, diagnosis, tmp_path):
    sample = patient.follow_up(30_000, percent=5)
    trees = three_trees(bench.pool.normals.draw(30_000), diagnosis, bench.cells(sample)[0])
    np.testing.assert_allclose(trees.weights.sum(axis=1), 1)
    assert trees.tree.edges.shape == (63, 2)
    assert trees.percent == pytest.approx(sample.truth.percent, rel=0.25)
    mrd.save(trees, tmp_path)
    assert mrd.load(ThreeTrees, tmp_path).percent == trees.percent


@pytest.mark.parametrize("host", ["06", "12"])  # Over-compensated, and rich in CD56+ myeloid cells.
def test_the_hardest_real_blanks_are_not_positive_and_their_dilutions_are(real_data, host):
    files = {p.stem[-2:]: read_events(p) for p in sorted(real_data.glob("flowcap-aml/*.lmd"))}
    panel = propose_panel(files.values())
    cells = {name: prepare(recording, panel).events for name, recording in files.items()}
    pool = mrd.fit_pool([cells[n] for n in cells if n not in ("05", "07", host)], panel.names)
    assert mrd.fit_patient(cells[host], pool).clones == ()
    for name in ("05", "07"):
        model = mrd.fit_patient(cells[name][::2], pool)
        for added, statuses in ((0, {"inadequate", "not-detected"}), (500, {"positive"})):
            events = np.concatenate([cells[host], cells[name][1::2][:added]])
            assert mrd.conclude(mrd.examine(events, pool, model), events).status in statuses
