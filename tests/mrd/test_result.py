"""Statuses, limits and the reviewer's decisions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2

from marrowmap.core import mrd
from marrowmap.core.errors import InputError
from marrowmap.core.mrd import Decision, Origin, Polygon, Quality, Settings, Status
from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.mixture import Mixture
from marrowmap.core.mrd.recovery import WHOLE, Recovery

CLEAN = Background((0.0,), 0.0, 0.0)
MARKERS = ("CD34", "CD7", "CD33")
SHAPE = Mixture(np.ones(1), np.zeros((1, 3)), np.eye(3)[None])


def cluster(rows, number=1, **fields):
    plain = mrd.Cluster(number, Origin.DIAGNOSIS, rows, "", (), True, "", SHAPE, CLEAN, WHOLE)
    return replace(plain, **fields)


def findings(*clusters, n=500_000, background=CLEAN, recovery=WHOLE):
    return mrd.Findings(MARKERS, n, clusters, Origin.DIAGNOSIS, background, recovery, (), (), ())


def conclude(count, *, n=500_000, background=CLEAN, recovery=WHOLE, **options):
    clusters = [cluster(np.arange(count), background=background, recovery=recovery)] * (count > 0)
    found = findings(*clusters, n=n, background=background, recovery=recovery)
    return mrd.conclude(found, np.broadcast_to(0, (n, 3)), **options)


def box(left, right, bottom=-9, top=9):
    corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
    return Decision(polygon=Polygon(x="CD34", y="CD7", vertices=corners))


@pytest.mark.parametrize(
    ("count", "n", "status"),
    [
        (500, 500_000, "positive"),
        (499, 500_000, "below-cutoff"),
        (50, 500_000, "below-cutoff"),
        (49, 500_000, "detected"),
        (20, 500_000, "detected"),
        (19, 500_000, "not-detected"),
        (0, 20_000, "not-detected"),
        (0, 19_999, "inadequate"),
        (19, 10_000, "inadequate"),
        (20, 10_000, "positive"),
    ],
)
def test_the_status_is_the_first_that_fits(count, n, status):
    assert conclude(count, n=n).status == status


def test_a_positive_of_few_events_is_marked_as_an_estimate():
    result = conclude(30, n=10_000)
    assert not result.quantifiable
    assert "only an estimate" in result.explanation


def test_the_labs_settings_move_the_limits():
    settings = Settings(cutoff=0.002, detection_events=10, quantification_events=15)
    result = conclude(12, settings=settings)
    assert result.status is Status.POSITIVE
    assert (result.limit_of_detection.events, result.limit_of_quantification.events) == (10, 15)


def test_the_percent_allows_for_background_and_recovery():
    background, recovery = Background((2e-5,), 2e-5, 4e-5), Recovery(0.5, 0.4, 0.6)
    result = conclude(260, background=background, recovery=recovery)
    assert result.percent == pytest.approx(0.1)
    assert (result.background_events, result.recovery) == pytest.approx((10, 0.5))
    assert result.interval[0] < 0.1 * 0.5 / 0.6
    assert result.interval[1] > 0.1 * 0.5 / 0.4


@pytest.mark.parametrize("count", [0, 3, 20])
def test_a_small_count_has_the_exact_poisson_interval(count):
    exact = np.nan_to_num(chi2.ppf([0.025, 0.975], [2 * count, 2 * count + 2])) / 2
    assert conclude(count).interval == pytest.approx(100 * exact / 500_000, rel=0.01)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"quality": Quality(unstable=True)}, "unstable"),
        ({"quality": Quality(blood_percent=60)}, "60% blood"),
        ({"quality": Quality(blood_percent=100)}, "100% blood"),
        ({"quality": Quality(blood_percent=30), "n": 25_000}, "30% blood"),
        ({"background": Background((1e-3,), 1e-3, 3e-3)}, "background"),
        ({"recovery": Recovery(0.03, 0.02, 0.04)}, "limit of detection"),
    ],
)
def test_what_could_hide_a_positive_forbids_a_negative_but_not_a_positive(options, cause):
    blank = conclude(0, **options)
    assert blank.status is Status.INADEQUATE
    assert cause in blank.explanation
    assert conclude(10_000, **options).status is Status.POSITIVE


def test_blood_that_could_have_pulled_disease_under_the_cutoff_is_named():
    assert "blood" in conclude(400, quality=Quality(blood_percent=30)).problems[0]
    assert conclude(100, quality=Quality(blood_percent=30)).problems == ()


@given(
    count=st.integers(0, 2000),
    n=st.integers(2000, 10**6),
    typical=st.floats(0, 1e-3),
    recovery=st.floats(0.05, 1),
)
def test_figures_and_status_always_agree(count, n, typical, recovery):
    result = conclude(
        count,
        n=n,
        background=Background((typical,), typical, 3 * typical),
        recovery=Recovery(recovery, recovery / 2, (recovery + 1) / 2),
    )
    assert 0 <= result.interval[0] <= result.percent <= result.interval[1] <= 100
    limits = [result.limit_of_blank, result.limit_of_detection, result.limit_of_quantification]
    assert [limit.percent for limit in limits] == sorted(limit.percent for limit in limits)
    if result.status is Status.NOT_DETECTED:
        assert result.percent < result.limit_of_detection.percent <= result.cutoff
    elif result.status is not Status.INADEQUATE:
        assert result.percent >= result.limit_of_detection.percent - 1e-12


def test_an_uncounted_cluster_holds_back_a_negative_until_it_is_decided():
    suspect = cluster(np.arange(900), origin=Origin.DIFFERENT, counted=False)
    found, events = findings(suspect), np.zeros((500_000, 3), np.float32)
    assert mrd.conclude(found, events).status is Status.INADEQUATE
    assert mrd.conclude(found, events, {1: Decision(accept=False)}).status is Status.NOT_DETECTED
    assert mrd.conclude(found, events, {1: Decision()}).percent == pytest.approx(0.18)


def test_cells_found_beside_the_gate_are_not_also_allowed_for():
    tracked = cluster(np.arange(500), recovery=Recovery(0.5, 0.4, 0.6))
    rest = cluster(np.arange(500, 2000), 2, origin=Origin.DIFFERENT, beside=1)
    result = mrd.conclude(findings(tracked, rest), np.zeros((500_000, 3), np.float32))
    assert result.percent == pytest.approx(100 * 2000 / 500_000)


@pytest.fixture(scope="module")
def scene():
    """Two clusters side by side, more cells like them to the right, and others unlike on CD33."""
    rng = np.random.default_rng(0)
    centres = np.repeat([(0, 0, 0), (3, 0, 0), (6, 0, 0), (6, 0, 20)], 100, axis=0)
    events = (centres + rng.uniform(-1, 1, (400, 3))).astype(np.float32)
    return findings(cluster(np.arange(100)), cluster(np.arange(100, 200), 2), n=400), events


def test_a_polygon_narrows(scene):
    kept = mrd.counted_rows(*scene, {1: box(-2, 0)})[1]
    np.testing.assert_array_equal(kept, np.flatnonzero(scene[1][:, 0] < 0))


def test_a_polygon_widens_to_like_cells_only_and_counts_none_twice(scene):
    counted = mrd.counted_rows(*scene, {1: box(-2, 9), 2: box(-2, 9)})
    np.testing.assert_array_equal(np.sort(np.concatenate(list(counted.values()))), np.arange(300))
    assert mrd.conclude(*scene, {1: box(-2, 9)}).percent == pytest.approx(75)


def test_a_polygon_round_a_real_cluster_changes_next_to_nothing(positive):
    found, events = positive
    (x, y), rows = found.clusters[0].pairs[0], found.clusters[0].rows
    points = events[rows][:, [found.markers.index(x), found.markers.index(y)]]
    (left, bottom), (right, top) = points.min(axis=0) - 1e-4, points.max(axis=0) + 1e-4
    polygon = box(left, right, bottom, top).polygon.model_copy(update={"x": x, "y": y})
    redrawn = mrd.conclude(found, events, {1: Decision(polygon=polygon)})
    assert redrawn.percent == pytest.approx(mrd.conclude(found, events).percent, rel=0.03)


def test_an_empty_polygon_counts_nothing(scene):
    result = mrd.conclude(*scene, {1: box(20, 21), 2: Decision(accept=False)})
    assert (result.events, result.percent) == (0, 0)


def test_decisions_that_do_not_fit_the_findings_are_refused(scene):
    with pytest.raises(InputError, match="no cluster 7"):
        mrd.conclude(*scene, {7: Decision()})
    stray = Polygon(x="CD34", y="CD99", vertices=[(0, 0), (1, 0), (0, 1)])
    with pytest.raises(InputError, match="two different markers"):
        mrd.conclude(*scene, {1: Decision(polygon=stray)})


@pytest.mark.parametrize(
    ("tubes", "joint"),
    [
        (["not-detected", "not-detected"], "not-detected"),
        (["not-detected", "inadequate"], "inadequate"),
        (["below-cutoff", "below-cutoff", "inadequate"], "below-cutoff"),
        (["detected", "positive"], "positive"),
    ],
)
def test_tubes_are_reported_together(tubes, joint):
    assert mrd.joint_status(map(Status, tubes)) == joint


@pytest.mark.parametrize(
    ("percent", "text"),
    [
        (0, "0%"),
        (0.00412, "0.0041%"),
        (0.1, "0.1%"),
        (0.09975, "0.0997%"),
        (0.099996, "0.0999%"),
        (12.4, "12%"),
        (100, "100%"),
    ],
)
def test_percentages_are_short_and_never_round_up_to_the_cutoff(percent, text):
    assert mrd.format_percent(percent) == text
