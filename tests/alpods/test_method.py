import datetime
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.datasets import load_iris

from marrowmap.core import parallel
from marrowmap.core.alpods.abc_analysis import set_a
from marrowmap.core.alpods.cases import Cases
from marrowmap.core.alpods.conditions import Condition, conditions_of, count_frequencies, select
from marrowmap.core.alpods.confounding import tied_factors
from marrowmap.core.alpods.dag import grow_dag, simpson_index
from marrowmap.core.alpods.experts import UNDECIDED, Experts, decide
from marrowmap.core.alpods.fitting import fit_rules
from marrowmap.core.alpods.grid import Grid
from marrowmap.core.alpods.scores import score
from marrowmap.core.alpods.smoothing import smoother
from marrowmap.core.alpods.validation import deal_folds, validate
from marrowmap.core.alpods.vispanel import bayes_curves, prob_diffs, vis_panel
from marrowmap.core.alpods.wording import find_landmarks, word
from marrowmap.core.cytometry.transforms import Transform
from marrowmap.core.errors import InputError

MARKERS = ("A", "B", "C", "D")


def sample(rng, planted, events=3000):
    """Background cells, some bright for A and some for B. The planted ones are bright for both."""
    values = rng.normal(0, 1, (events, 4))
    kinds = rng.choice(4, events, p=[0.6 - planted, 0.2, 0.2, planted])
    values[:, :2] += np.array([[0, 0], [8, 0], [0, 8], [8, 8]])[kinds]
    return values.astype(np.float32), kinds == 3


def cohort(shares=(0.1, 0.002), each=6, seed=0):
    rng = np.random.default_rng(seed)
    events = [sample(rng, s * rng.lognormal(0, 0.2))[0] for s in shares for _ in range(each)]
    return Cases.of(
        MARKERS, events, [f"class {c}" for c in range(len(shares)) for _ in range(each)]
    )


def test_the_best_population_is_the_planted_one():
    rules = fit_rules(cohort())
    events, planted = sample(np.random.default_rng(9), 0.1, 20_000)
    found = select(rules.populations[0].conditions, MARKERS, events)
    assert (found & planted).sum() / (found | planted).sum() > 0.9
    assert sorted(rules.text(0).split(", ")) == ["A+", "B+"]
    assert rules.populations[0].label == 0


def test_the_graph_branches_merges_and_counts_what_its_boxes_hold():
    cases = cohort()
    grid = Grid(cases)
    nodes = grow_dag(grid)
    assert len(nodes[0].branches) > 1
    assert len({frozenset(node.box) for node in nodes}) == len(nodes)
    rules = [conditions_of(node.box, MARKERS, grid.edges) for node in nodes]
    counted = count_frequencies(rules, MARKERS, cases.events)
    assert np.abs(counted - [node.frequencies for node in nodes]).max() < 4e-4
    masses = counted.reshape(len(nodes), 2, -1).mean(axis=2) / 2
    np.testing.assert_allclose([node.mass for node in nodes], masses, atol=1e-4)


def test_two_routes_to_one_box_meet():
    levels = np.random.default_rng(0).random((8, 4000, 2))
    events = [
        (row < share).astype(np.float32) for row, share in zip(levels, [0.2, 0.7] * 4, strict=True)
    ]
    nodes = grow_dag(Grid(Cases.of("AB", events, "xy" * 4)))
    assert max(node.routes for node in nodes) > 1


def test_a_limit_lies_where_the_posteriors_cross():
    rng = np.random.default_rng(0)
    events = [rng.normal(mean, 1, (20_000, 1)).astype(np.float32) for mean in [0, 2] * 3]
    cases = Cases.of(["A"], events, "xy" * 3)
    grid = Grid(cases)
    (first,) = conditions_of(grow_dag(grid)[1].box, ["A"], grid.edges)
    assert (first.low or first.high) == pytest.approx(1, abs=0.08)

    population = fit_rules(cases).populations[0]
    curves = bayes_curves(cases, population)[0]
    middle = np.abs(curves.values - 1) < 1.5
    exact = 1 / (1 + np.exp(2 * curves.values - 2))
    np.testing.assert_allclose(curves.memberships[0, middle], exact[middle], atol=0.03)


def test_simpson_index_is_the_chance_that_two_draws_differ():
    assert simpson_index(np.array([1.0, 3.0])) == pytest.approx(2 * 0.25 * 0.75)


def test_jittered_iris_reaches_the_papers_accuracy_with_short_rules():
    flowers, species = load_iris(return_X_y=True)
    labels, accuracies = np.tile(species, 10), []
    for rng in map(np.random.default_rng, range(5)):
        noise = rng.normal(0, flowers.std(axis=0) / 10, (1500, 4))
        events = (np.tile(flowers, (10, 1)) + noise).astype(np.float32)[:, None]
        train, test = np.split(rng.permutation(1500), 2)
        rules = fit_rules(Cases.of(MARKERS, events[train], labels[train].astype(str)))
        conditions = [population.conditions for population in rules.populations]
        assert len(conditions) <= 5
        assert max(map(len, conditions)) <= 4
        degrees = rules.experts(rules.active).degrees(
            count_frequencies(conditions, MARKERS, events[test])
        )
        accuracies.append(np.mean(decide(degrees) == labels[test]))
    assert np.mean(accuracies) >= 0.95


def test_validation_finds_a_real_difference_whatever_the_thread_count(monkeypatch):
    validation, _ = validate(cohort(), rounds=3)
    assert validation.score.confusion == ((6, 0, 0), (0, 6, 0))
    assert validation.score.better_than_chance
    monkeypatch.setattr(parallel, "CORES", 1)
    assert validate(cohort(), rounds=3)[0] == validation


def test_identical_classes_give_no_population():
    rng = np.random.default_rng(0)
    cases = Cases.of(MARKERS, [sample(rng, 0.1)[0] for _ in range(12)], "xy" * 6)
    assert fit_rules(cases).populations == ()
    found = validate(cases, rounds=3)[0].score
    assert (found.balanced_accuracy, found.better_than_chance) == (0.5, False)


def test_recognising_patients_earns_nothing():
    """Each patient has a look of their own, three samples, and a class drawn by lot."""
    rng = np.random.default_rng(0)
    looks = rng.normal(0, 2, (12, 4))
    events = [rng.normal(look, 1, (500, 4)).astype(np.float32) for look in np.repeat(looks, 3, 0)]
    patients = np.repeat(np.arange(12), 3)
    cases = Cases.of(MARKERS, events, (patients % 2).astype(str), patients.astype(str).tolist())
    assert not validate(cases, rounds=6)[0].score.better_than_chance


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 2)), min_size=2), st.integers(2, 25))
def test_folds_hold_out_every_patient_once_and_whole(samples, rounds):
    patients, labels = np.transpose(samples)
    folds = deal_folds(Cases((), ("a", "b", "c"), (), labels, patients), rounds, seed=0)
    assert sorted(np.concatenate(folds)) == list(range(len(samples)))
    assert sum(len(set(patients[fold])) for fold in folds) == len(set(patients))


def test_a_patient_with_many_samples_or_cells_weighs_no_more():
    events = [np.zeros((n, 1), np.float32) for n in (10, 20, 30, 4000, 50, 60, 70)]
    cases = Cases.of(["A"], events, "xxxxyyy", list("ppqrstu"))
    totals = cases.weights() * [len(own) for own in events]
    np.testing.assert_allclose(np.bincount(cases.patients, totals), 1 / 6)


def test_a_class_of_two_patients_is_refused():
    with pytest.raises(InputError, match="“y” has samples of only 2 patients"):
        Cases.of(["A"], [np.zeros((1, 1))] * 6, "xxxyyy", list("abcdde"))


@given(st.lists(st.floats(0, 1e6), min_size=1))
def test_set_a_is_never_empty_and_holds_the_largest(values):
    chosen = set_a(values)
    assert np.take(values, chosen).tolist() == sorted(values, reverse=True)[: max(1, len(chosen))]


def test_set_a_of_a_uniform_distribution_is_its_known_share():
    # The curve is 2x - x², whose point nearest to (0, 1) solves x = 2(1 - x)³.
    assert len(set_a(np.arange(10_000))) / 10_000 == pytest.approx(0.4102, abs=1e-3)


def test_smoothing_keeps_the_total_and_the_mean():
    histogram = np.eye(200)[90] + 2 * np.eye(200)[110]
    smooth = smoother(200, 3.0) @ histogram
    assert (smooth.sum(), smooth @ np.arange(200)) == pytest.approx((3, 310))


def test_the_vis_panel_leads_with_the_pair_that_isolates_the_population():
    events, planted = sample(np.random.default_rng(0), 0.1, 20_000)
    diffs = {(p.x, p.y): p.prob_diff for p in prob_diffs(events, planted, MARKERS)}
    assert diffs["A", "B"] > 1.8
    assert diffs["C", "D"] < 0.2  # Only the noise of 2,000 cells.
    pairs = [(pair.x, pair.y) for pair in vis_panel(events, planted, MARKERS)]
    assert pairs[0] == ("A", "B")
    assert ("C", "D") not in pairs


def test_many_never_falls_as_a_population_grows_though_one_class_varies_far_more():
    frequencies = np.array([[0.010, 0.011, 0.009, 0.012, 0.02, 0.6, 0.1, 0.9]])
    experts = Experts.fit(frequencies, np.repeat([0, 1], 4), 2, 5e-4)
    many = experts.many(experts.degrees(np.linspace(0, 1, 500)[None]))[0]
    assert (np.diff(many) >= -1e-12).all()
    assert many[0] < 0.2 < 0.8 < many[-1]


def test_experts_that_cancel_leave_the_sample_undecided():
    degrees = np.array([[[0.9, 0.1]], [[0.12, 0.88]]])
    assert [decide(degrees, how)[0] for how in ("product", "minimum", "vote")] == [UNDECIDED] * 3


def test_the_interval_is_clopper_and_pearsons_and_undecided_is_wrong():
    labels = np.repeat([0, 1], 10)
    found = score(labels, np.r_[UNDECIDED, 1, labels[2:]], np.arange(20))
    assert found.confusion == ((8, 1, 1), (0, 10, 0))
    assert found.interval == pytest.approx(tuple(binomtest(18, 20).proportion_ci()))
    repeated = score(
        np.tile(labels, 3), np.tile(np.r_[UNDECIDED, 1, labels[2:]], 3), np.tile(np.arange(20), 3)
    )
    assert repeated.interval == pytest.approx(found.interval)


@pytest.mark.parametrize(
    ("marker", "low", "high", "expected"),
    [
        ("CD13", None, 200, "CD13-"),
        ("CD13", 500, None, "CD13+"),
        ("CD13", 40, None, "CD13 not(-)"),
        ("CD13", 300, 2500, "CD13 dim"),
        ("CD13", None, 3000, "CD13 not(+)"),
        ("CD13", 20_000, None, "CD13 bright"),
        ("CD45", None, 3000, "CD45 dim"),
    ],
)
def test_limits_are_worded_as_a_cytometrist_would(marker, low, high, expected):
    rng, scale = np.random.default_rng(0), Transform(kind="logicle")
    values = rng.lognormal(np.log(6000), 0.7, 10_000)
    if marker != "CD45":
        values[:5000] = rng.normal(20, 40, 5000)
    low, high = (x and float(scale.apply(x)) for x in (low, high))
    marks = find_landmarks(marker, scale.apply(values), scale)
    assert word(Condition(marker=marker, low=low, high=high), marks) == expected


def test_confounders_are_named_and_balanced_designs_are_not():
    labels = np.repeat([0, 1], 10)
    days = [datetime.date(2026, 1, 1) + datetime.timedelta(7 * n) for n in range(20)]
    factors = {"site": list("A" * 9 + "B" * 11), "instrument": list("AB" * 10), "none": [None] * 20}
    assert tied_factors(labels, factors, days) == ["site", "the date"]
    assert tied_factors(labels, {"own": list(range(20))}, days[::2] + days[1::2]) == []
    batches = [days[n] for n in (0, 9, 1, 8) for _ in range(5)]
    assert tied_factors(labels, {}, batches) == ["the date"]


def test_shuffled_labels_are_not_called_better_than_chance():
    cases, rng = cohort(each=8), np.random.default_rng(0)
    shuffled = (replace(cases, labels=rng.permutation(cases.labels)) for _ in range(4))
    assert not any(validate(own, rounds=4)[0].score.better_than_chance for own in shuffled)
