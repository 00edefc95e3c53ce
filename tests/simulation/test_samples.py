import csv
from dataclasses import replace

import numpy as np
import pytest

from marrowmap.core.errors import InputError
from marrowmap.core.simulation import (
    BLOOD_POPULATIONS,
    INSTRUMENTS,
    LABELS,
    MARKERS,
    MARROW_POPULATIONS,
    SEPARATIONS,
    simulate_donor,
    simulate_patient,
)

FSC_A, FSC_H, SSC_A, TIME = 0, 1, 2, -1


def compensated(sample):
    """Columns by MARKERS, compensated with the file's own matrix."""
    values, matrix = sample.recording.values, sample.recording.spillover.matrix
    return np.c_[values[:, [FSC_A, SSC_A]], values[:, 3:-1] @ np.linalg.inv(matrix)]


def shown(sample, *labels):
    return np.arcsinh(compensated(sample)[sample.truth.mask(*labels)] / 150)


def distance(a, b):
    gap = a.mean(0) - b.mean(0)
    return np.sqrt(gap @ np.linalg.solve((np.cov(a.T) + np.cov(b.T)) / 2, gap))


@pytest.fixture(scope="module")
def marrow():
    return simulate_donor(0).marrow(300_000)


def test_a_sample_repeats_whatever_was_drawn_before_it():
    first = simulate_patient(3).follow_up(5_000, percent=1)
    patient = simulate_patient(np.int64(3))
    patient.follow_up(1_000, percent=1, shifted=True)
    again = patient.follow_up(5_000, percent=np.float64(1), seed=0)
    np.testing.assert_array_equal(first.recording.values, again.recording.values)
    np.testing.assert_array_equal(first.truth.labels, again.truth.labels)


def test_no_cell_is_in_two_samples():
    patient = simulate_patient(3)
    samples = [
        patient.diagnosis(2_000, percent=1),
        patient.follow_up(2_000, percent=1),
        patient.follow_up(2_000, percent=1, seed=1),
        patient.follow_up(2_000, percent=1.001),
        patient.marrow(2_000),
        simulate_donor(3).marrow(2_000),
    ]
    scatter = np.log([sample.recording.values[:, FSC_A] for sample in samples])
    assert np.abs(np.corrcoef(scatter) - np.eye(len(samples))).max() < 0.1


def test_events_are_raw_18_bit_values_of_every_normal_kind(marrow):
    values = marrow.recording.values
    assert values.dtype == np.float32
    assert values.shape == (300_000, len(marrow.recording.channels))
    assert np.isfinite(values).all()
    assert values.max() == 2**18 - 1
    assert (np.diff(values[:, TIME]) >= 0).all()
    present = {LABELS[label] for label in np.unique(marrow.truth.labels)}
    assert present == {label for label in LABELS if "leukaemic" not in label}


def test_compensation_recovers_the_light_but_leaves_its_spread(marrow):
    light, cd34, cd56 = marrow.truth.light, MARKERS.index("CD34"), MARKERS.index("CD56")
    error = compensated(marrow) - light
    assert np.abs(np.median(error, axis=0)).max() < 40
    neutrophils = marrow.truth.mask("neutrophils")
    raw_error = marrow.recording.values[:, 3] - light[:, cd34]
    assert np.median(raw_error[neutrophils]) > 1_000
    assert error[neutrophils, cd34].std() > 2 * error[marrow.truth.mask("T cells"), cd34].std()
    assert (compensated(marrow)[:, cd56] < 0).mean() > 0.05


def test_a_singlet_gate_removes_most_doublets_but_not_all(marrow):
    ratio = marrow.recording.values[:, FSC_H] / marrow.recording.values[:, FSC_A]
    passes = ratio > np.quantile(ratio[marrow.truth.denominator], 0.01)
    assert 0.05 < passes[marrow.truth.mask("doublet")].mean() < 0.35


def test_neutrophils_mature_without_a_gap(marrow):
    stages = ["myeloid progenitors", "myeloblasts", "promyelocytes", "myelocytes", "neutrophils"]
    cd34 = [np.median(shown(marrow, stage)[:, MARKERS.index("CD34")]) for stage in stages]
    assert cd34[0] > cd34[1] > cd34[2]
    cd117 = shown(marrow, *stages[:4])[:, MARKERS.index("CD117")]
    counts = np.histogram(cd117, bins=8, range=(1, 4))[0]
    assert counts.min() > 0.2 * np.median(counts)


@pytest.mark.parametrize("percent", [0, 0.02, 1, 100])
def test_the_leukaemic_count_is_a_binomial_draw_that_is_reported_exactly(percent):
    patient = simulate_patient(1, clones=2)
    truths = [patient.follow_up(20_000, percent=percent, seed=s).truth for s in range(10)]
    for truth in truths:
        names = np.array(LABELS)[truth.labels]
        cells = np.char.startswith(names, "leukaemic").sum()
        counted = (~np.isin(names, ["debris", "doublet", "erythroblasts"])).sum()
        assert truth.percent == 100 * cells / counted
        assert truth.specimen_percent == pytest.approx(percent)
    expected = sum(truth.denominator.sum() for truth in truths) * percent / 100
    assert abs(sum(truth.leukaemic.sum() for truth in truths) - expected) <= 4 * expected**0.5


def test_a_diagnosis_holds_every_clone_and_normal_cells():
    patient = simulate_patient(2, clones=3)
    truth = patient.diagnosis(20_000).truth
    assert truth.percent == pytest.approx(patient.blast_percent, abs=1.5)
    for label in ("leukaemic clone 1", "leukaemic clone 2", "leukaemic clone 3", "T cells"):
        assert truth.mask(label).sum() > 50


def test_blood_dilutes_marrow_and_its_leukaemia_by_the_stated_share():
    truth = simulate_patient(1).follow_up(100_000, percent=5, blood_percent=40).truth
    assert truth.from_blood[truth.denominator].mean() == pytest.approx(0.4, abs=0.01)
    assert truth.specimen_percent == pytest.approx(3)
    assert truth.percent == pytest.approx(3, abs=0.25)
    assert not (truth.from_blood & truth.leukaemic).any()


def test_the_listed_populations_tell_marrow_from_blood_and_regeneration_adds_precursors():
    donors = [simulate_donor(seed) for seed in range(12)]

    def counts(samples):
        labels = np.concatenate([sample.truth.labels for sample in samples])
        return dict(zip(LABELS, np.bincount(labels, minlength=len(LABELS)), strict=True))

    resting = counts(donor.marrow(30_000) for donor in donors)
    blood = counts(donor.blood(30_000) for donor in donors)
    regenerating = counts(donor.marrow(30_000, regenerating=True) for donor in donors)
    assert all(resting[name] > 3 * blood[name] for name in MARROW_POPULATIONS)
    assert all(blood[name] > 1.5 * resting[name] for name in BLOOD_POPULATIONS)
    for name in ("myeloid progenitors", "CD7+ precursors", "late B precursors", "CD56+ monocytes"):
        assert regenerating[name] > 1.5 * resting[name]


def test_donors_differ_by_more_than_one_donor_does_from_day_to_day():
    # On markers that a cell lacks, the day's compensation error outweighs the donor.
    expressed = [MARKERS.index(marker) for marker in ("CD13", "CD33", "CD45")]

    def centre(donor, day):
        sample = simulate_donor(donor).marrow(5_000, seed=day)
        return shown(sample, "neutrophils")[:, expressed].mean(0)

    days = np.var([centre(0, day) for day in range(20)], axis=0).sum()
    donors = np.var([centre(donor, 0) for donor in range(20)], axis=0).sum()
    assert 0.02 < days < donors / 2


@pytest.mark.parametrize("difficulty", SEPARATIONS)
def test_the_stated_separation_can_be_measured_in_the_patients_own_events(difficulty):
    low, high = SEPARATIONS[difficulty]
    ratios = []
    for seed in range(6):
        patient = simulate_patient(seed, difficulty=difficulty, clones=1 + seed % 3)
        assert len(patient.clones) == 1 + seed % 3
        assert all(low <= clone.separation < high for clone in patient.clones)
        sample = patient.follow_up(100_000, percent=2)
        normal, clone = shown(sample, patient.clones[0].nearest), patient.clones[0]
        if len(normal) > 50:
            ratios.append(distance(shown(sample, "leukaemic clone 1"), normal) / clone.separation)
    assert np.median(ratios) == pytest.approx(1, abs=0.2)


def test_a_clone_keeps_its_phenotype_unless_it_shifts():
    for seed in range(5):
        patient = simulate_patient(seed, clones=1)
        before, kept, shifted = (
            shown(sample, "leukaemic clone 1")
            for sample in (
                patient.diagnosis(4_000),
                patient.follow_up(4_000, percent=30),
                patient.follow_up(4_000, percent=30, shifted=True),
            )
        )
        assert distance(before, kept) < 2
        assert distance(before, shifted) > 2.5


def test_a_gain_changes_its_own_marker_only():
    donor = simulate_donor(0)
    drifted = replace(INSTRUMENTS[0], gains={"CD45": 0.5})
    ratio = donor.marrow(5_000, instrument=drifted).truth.light / donor.marrow(5_000).truth.light
    np.testing.assert_allclose(np.median(ratio, axis=0), [1] * 10 + [0.5], atol=0.06)


def test_a_clog_slows_and_dims_one_stretch(marrow):
    assert not marrow.truth.clogged.any()
    sample = simulate_donor(0).marrow(50_000, clog=True)
    clogged, gaps = sample.truth.clogged, np.diff(sample.recording.values[:, TIME], prepend=0)
    assert np.count_nonzero(np.diff(clogged)) == 2
    assert gaps[clogged].mean() > 4 * gaps[~clogged].mean()
    cd45 = compensated(sample)[:, -1]
    assert np.median(cd45[clogged]) < 0.75 * np.median(cd45[~clogged])


@pytest.mark.parametrize(
    "ask",
    [
        lambda: simulate_patient(0, clones=4),
        lambda: simulate_patient(0, difficulty="hard"),
        lambda: simulate_patient(0).follow_up(100, percent=float("nan")),
        lambda: simulate_donor(0).marrow(100, blood_percent=120),
        lambda: simulate_donor(0).marrow(0),
    ],
)
def test_impossible_requests_are_refused(ask):
    with pytest.raises(InputError, match="simulated"):
        ask()


REAL_POPULATIONS = {
    "Normal Myeloid Precursors": ("stem cells", "myeloid progenitors"),
    "Promyelocytes": ("promyelocytes",),
    "Myelocyte, Metamyelocytes and Band Cells": ("myelocytes", "metamyelocytes"),
    "Segmented Neutrophils": ("neutrophils",),
    "Monoblasts and Promonocytes": ("monoblasts", "promonocytes"),
    "Mature Monocytes": ("monocytes",),
    "Erythroid Precursors": ("erythroid progenitors", "proerythroblasts"),
    "Erythroid Cells": ("erythroblasts",),
    "B Cell Precursors": ("early B precursors", "late B precursors"),
    "Mature B Cells": ("B cells",),
    "Basophils": ("basophils",),
    "Eosinophils": ("eosinophils",),
    "Plasmacytoid Dendritic Cells": ("pDC",),
    "Plasma Cells": ("plasma cells",),
}


def test_positions_and_widths_resemble_a_real_tube(real_data):
    # The real tube has CD19 where the panel has CD7.
    detectors = ["FSC", "SSC", "PerCP-Cy5.5", "PE", "FITC", "APC", "APC-R700", "PE-Cy7", "V450"]
    columns = [f"{name}-A" for name in (*detectors, "V500-C")]
    with (real_data / "aml-mrd-tube" / "labelled-cells.csv").open() as file:
        rows = list(csv.DictReader(file))
    samples = [simulate_donor(s).marrow(20_000, instrument=INSTRUMENTS[s % 2]) for s in range(16)]
    offsets, widths = [], []
    for name, labels in REAL_POPULATIONS.items():
        cells = [[float(row[c]) for c in columns] for row in rows if row["Population"] == name]
        real = np.percentile(np.arcsinh(np.array(cells) / 150), [16, 50, 84], axis=0)
        ours = np.concatenate([shown(sample, *labels) for sample in samples])
        ours = np.percentile(np.delete(ours, MARKERS.index("CD7"), axis=1), [16, 50, 84], axis=0)
        offsets.append(np.abs(ours[1] - real[1]) / ((real[2] - real[0]) / 2))
        widths.append((ours[2] - ours[0]) / (real[2] - real[0]))
    print(f"offset {np.median(offsets):.2f} real SDs, width ratio {np.median(widths):.2f}")
    assert np.median(offsets) < 0.3
    assert 0.75 < np.median(widths) < 1.25
