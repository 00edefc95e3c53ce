import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from marrowmap.core import parallel
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.mixture import Mixture, from_moments, moments, refine, seed_mixture
from marrowmap.core.mrd.normals import leave_each_out
from marrowmap.core.mrd.sample import Sample

TRUE = Mixture(
    np.array([0.9, 0.1]),
    np.array([[0.0, 0, 0], [6, 6, 0]]),
    np.array([np.eye(3), [[1, 0.8, 0], [0.8, 1, 0], [0, 0, 0.25]]]),
)
SPREAD = np.ones(3, np.float32)


def draw(n, seed=0):
    rng = np.random.default_rng(seed)
    parts = zip(TRUE.means, TRUE.covariances, rng.multinomial(n, TRUE.weights), strict=True)
    return np.concatenate([rng.multivariate_normal(*part) for part in parts]).astype(np.float32)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e4, 2e5), (1e-2, 0.5)])
@pytest.mark.parametrize("order", "CF")
def test_densities_are_scipys_in_any_units(scale, offset, order):
    events = np.asarray(draw(5000) * scale + offset, order=order)
    mixture = Mixture(TRUE.weights, TRUE.means * scale + offset, TRUE.covariances * scale**2)
    terms = [
        np.log(weight) + multivariate_normal(mean, covariance).logpdf(events)
        for weight, mean, covariance in zip(
            mixture.weights, mixture.means, mixture.covariances, strict=True
        )
    ]
    np.testing.assert_allclose(mixture.log_density(events), logsumexp(terms, axis=0), atol=1e-3)
    np.testing.assert_allclose(mixture.height(events), np.max(terms, axis=0), atol=1e-3)
    np.testing.assert_array_equal(mixture.component(events), np.argmax(terms, axis=0))


def test_the_number_of_cores_changes_nothing(monkeypatch):
    events, results = draw(140_001), []
    for cores in (1, 3):
        monkeypatch.setattr(parallel, "CORES", cores)
        results.append(TRUE.log_density(events))
    np.testing.assert_array_equal(*results)


def test_a_mixture_is_recovered_from_its_events():
    events = draw(20_000)
    start = seed_mixture(np.float32([[1, 1, 1], [4, 4, 1]]), 2, SPREAD, np.random.default_rng(0))
    fitted = refine(start, events, np.ones(len(events)), SPREAD, rounds=10)
    fitted = fitted[np.argsort(-fitted.weights)]
    np.testing.assert_allclose(fitted.weights, TRUE.weights, atol=0.01)
    np.testing.assert_allclose(fitted.means, TRUE.means, atol=0.06)
    np.testing.assert_allclose(fitted.covariances, TRUE.covariances, atol=0.08)


def test_leaving_a_donor_out_is_fitting_without_it():
    donors = [draw(2000, seed) + seed / 4 for seed in range(3)]
    sums = np.array([moments(TRUE, d, np.ones(2000), TRUE.centre) for d in donors])
    rest = moments(TRUE, np.concatenate(donors[:2]), np.ones(4000), TRUE.centre)
    direct = from_moments(rest, TRUE.centre, SPREAD, total=4000)
    left_out = leave_each_out(sums, TRUE.centre, SPREAD, 2000)[1][2]
    np.testing.assert_allclose(left_out.means, direct.means, atol=1e-4)
    np.testing.assert_allclose(left_out.covariances, direct.covariances, atol=1e-3)


def test_thinning_favours_rare_events_and_keeps_unbiased_counts():
    whole = Sample.whole(draw(200_000), TRUE)
    thinned = whole.thin(10_000, np.random.default_rng(0))
    assert len(thinned.events) <= 10_300
    rare = np.quantile(whole.density, 0.002)
    assert (thinned.density < rare).sum() > (whole.density < rare).sum() / 2
    for side in (1, -1):
        counted = thinned.weights[side * thinned.events[:, 0] > 1].sum()
        assert counted == pytest.approx((side * whole.events[:, 0] > 1).sum(), rel=0.07)


@pytest.mark.parametrize("normals", [3, 8, 25])
def test_the_limit_of_blank_holds_95_in_100_new_donors(normals):
    rng = np.random.default_rng(normals)
    counts = rng.poisson(rng.lognormal(np.log(30), 0.8, (2000, normals + 1)))
    sizes = np.full(normals, 500_000.0)
    held = [c[0] <= Background.from_counts(c[1:], sizes).limit_of_blank(500_000) for c in counts]
    assert 0.94 <= np.mean(held) <= 0.985


def test_fewer_normals_give_a_wider_margin():
    uppers = [Background.from_counts(np.full(n, 10), np.full(n, 1e5)).upper for n in (1, 2, 5, 20)]
    assert uppers == sorted(set(uppers), reverse=True)


def test_a_sample_at_the_limit_of_detection_passes_the_limit_of_blank():
    background = Background((1e-4,), 1e-4, 3e-4)
    counts = np.random.default_rng(0).poisson(background.limit_of_detection(500_000), 20_000)
    assert np.mean(counts > background.limit_of_blank(500_000)) == pytest.approx(0.95, abs=0.015)
