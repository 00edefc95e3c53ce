import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, confusion_matrix
from sklearn.preprocessing import StandardScaler

from marrowmap.core.atlas.methods import prediction
from marrowmap.core.atlas.methods.prediction import (
    Outcomes,
    find_outcomes,
    learn_status,
    probability,
    shuffle_by_patient,
)
from marrowmap.core.cytometry.classes import Cutoffs
from marrowmap.core.cytometry.sample import Kind, LabValue, SampleInfo


def cohort(seed, *, signal, patients=14, follow_ups=4):
    """A diagnosis and follow-ups for each patient, which look alike and share one status."""
    rng = np.random.default_rng(seed)
    owners = np.repeat(np.arange(patients), follow_ups + 1)
    statuses = (owners % 3 == 0).astype(int)
    statuses[:: follow_ups + 1] = -1
    vectors = rng.normal(size=(patients, 8))[owners] + 0.1 * rng.normal(size=(len(owners), 8))
    vectors[:, 0] += signal * (statuses == 1)
    return vectors, Outcomes("molecular", owners, statuses)


def test_it_is_scikit_learn_with_the_patient_out_of_the_pca_and_the_regression():
    vectors, outcomes = cohort(0, signal=2)
    known, expected = outcomes.statuses >= 0, np.empty(len(vectors))
    for patient in np.unique(outcomes.patients):
        out = outcomes.patients == patient
        components = PCA(3).fit(vectors[~out]).transform(vectors)
        x = StandardScaler().fit(components[known & ~out]).transform(components)
        model = LogisticRegression(class_weight="balanced", tol=1e-10)
        model.fit(x[known & ~out], outcomes.statuses[known & ~out])
        expected[out] = model.predict_proba(x[out])[:, 1]
    learnt = learn_status(vectors, outcomes)
    assert list(map(probability, learnt.models, vectors)) == pytest.approx(expected, abs=1e-5)
    truth, calls = outcomes.statuses[known], expected[known] > 0.5
    assert np.array_equal(learnt.accuracy.confusion, confusion_matrix(truth, calls))
    assert learnt.accuracy.balanced == pytest.approx(balanced_accuracy_score(truth, calls))


@pytest.mark.parametrize("patients", [14, 40])
def test_a_real_signal_beats_chance(patients):
    accuracy = learn_status(*cohort(1, signal=6, patients=patients, follow_ups=2)).accuracy
    assert accuracy.beats_chance
    assert np.sum(accuracy.confusion) == 2 * patients


def test_luck_is_as_rare_as_stated_though_a_patients_follow_ups_are_alike(monkeypatch):
    monkeypatch.setattr(prediction, "SHUFFLES", 79)
    found = [learn_status(*cohort(seed, signal=0, patients=10)).accuracy for seed in range(80)]
    # At the stated rate, more than 6 in 80 happens once in 250.
    assert sum(accuracy.beats_chance for accuracy in found) <= 6
    assert 0.4 < np.mean([accuracy.p_value for accuracy in found]) < 0.65


def test_shuffles_keep_each_patients_statuses_together():
    patients = np.array([0, 0, 1, 1, 2, 2, 3, 4])
    positive = np.array([1, 1, 0, 0, 0, 1, 1, 0], bool)
    rows = shuffle_by_patient(positive, patients, np.random.default_rng(0))
    assert np.array_equal(rows[0], positive)
    assert (np.sort(rows[:, :6].reshape(-1, 3, 2).sum(axis=2)) == [0, 1, 2]).all()
    assert len(np.unique(rows, axis=0)) == 6 * 2 * 2


def test_outcomes_need_a_patient_and_come_from_one_assay():
    def follow_up(patient, percent, assay):
        values = {f"mrd_{assay}": LabValue("measured", percent)}
        return SampleInfo("f", patient, Kind.FOLLOW_UP, **values)

    flow = [follow_up(f"P{i}", percent, "flow") for i, percent in enumerate([0.05, 1] * 3)]
    others = [follow_up(None, 5, "flow"), follow_up("P9", 5, "molecular")]
    outcomes = find_outcomes(flow + others, Cutoffs())
    assert (outcomes.assay, outcomes.statuses.tolist()) == ("flow", [0, 1] * 3 + [-1, -1])
    assert not find_outcomes(flow[1:] + others, Cutoffs()).enough
