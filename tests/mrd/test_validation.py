import numpy as np
import pytest
from scipy.stats import binomtest

from marrowmap.core import mrd
from marrowmap.core.cytometry.sample import LabValue
from marrowmap.core.errors import InputError
from marrowmap.core.mrd import Status
from marrowmap.core.mrd.agreement import Proportion, bland_altman, concordance
from marrowmap.core.mrd.validation import run_blanks, run_dilutions


@pytest.fixture(scope="module")
def few(bench):
    normals = [events[:12_000] for events in bench.normals[:4]]
    return normals, mrd.fit_pool(normals, bench.panel.names)


def test_a_normal_that_holds_leukaemia_stands_out_among_the_blanks(bench, few, diagnosis, model):
    normals = [*few[0][:3], np.concatenate([few[0][3], diagnosis[model.rows[:360]]])]
    trials = run_blanks(normals, mrd.fit_pool(normals, bench.panel.names), diagnosis)
    assert [t.result.status is Status.POSITIVE for t in trials] == [False, False, False, True]


def test_a_dilution_series_is_linear_and_reuses_no_cell(few, diagnosis):
    trials = run_dilutions(*few, diagnosis, levels=(1, 5, 90))
    assert [(t.normal, t.level) for t in trials] == [(i, p) for i in range(4) for p in (1, 5)]
    for trial in trials:
        assert trial.result.percent == pytest.approx(trial.expected, rel=0.2)


def test_validation_says_what_it_lacks(bench, few):
    normals = few[0][:1]
    with pytest.raises(InputError, match="at least two"):
        run_blanks(normals, mrd.fit_pool(normals, bench.panel.names))
    with pytest.raises(InputError, match="no population"):
        run_dilutions(*few, bench.normals[0])


@pytest.mark.parametrize(("hits", "total"), [(0, 12), (7, 20), (35, 35)])
def test_intervals_are_clopper_and_pearsons(hits, total):
    assert Proportion(hits, total).interval == pytest.approx(binomtest(hits, total).proportion_ci())


@pytest.fixture
def ours(positive):
    return lambda **fields: mrd.conclude(*positive).model_copy(update=fields)


def test_sensitivity_and_specificity_leave_out_what_does_not_say(ours):
    high, low = LabValue("measured", 0.5), LabValue("below", 0.01)
    pairs = [
        (Status.POSITIVE, high),
        (Status.POSITIVE, LabValue("positive")),
        (Status.BELOW_CUTOFF, high),
        (Status.NOT_DETECTED, low),
        (Status.POSITIVE, low),
        (Status.INADEQUATE, low),
        (Status.POSITIVE, LabValue("below", 1)),
    ]
    found = concordance([(ours(status=status), value) for status, value in pairs], cutoff=0.02)
    assert (found.sensitivity, found.specificity) == (Proportion(2, 3), Proportion(1, 2))
    assert found.left_out == 2


def test_bland_altman_works_in_ratios(ours):
    pairs = [(ours(percent=p), LabValue("measured", q)) for p, q in [(1, 1), (0.2, 0.1), (8, 2)]]
    pairs += [(ours(), LabValue("below", 0.01)), (ours(events=2), LabValue("measured", 0.1))]
    found = bland_altman(pairs)
    assert found.used == (0, 1, 2)
    assert found.bias == pytest.approx(2)
    assert found.limits == pytest.approx((2 / 2**1.96, 2 * 2**1.96))
    assert bland_altman(pairs[1:]) is None
