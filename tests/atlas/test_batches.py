import datetime

import numpy as np
import pytest

from marrowmap.core.atlas.methods import batches
from marrowmap.core.atlas.methods.batches import technical_columns, variance_shares
from marrowmap.core.cytometry.sample import SampleInfo

NO_GROUPS = [None] * 60


def levels(count):
    return [str(row % count) for row in range(60)]


def noise(seed=0):
    return np.random.default_rng(seed).normal(size=(60, 3))


def test_many_levels_explain_nothing_once_corrected(monkeypatch):
    monkeypatch.setattr(batches, "_SHUFFLES", 0)
    shares = [variance_shares(noise(s), {"day": levels(30)}, NO_GROUPS)["day"] for s in range(100)]
    assert np.mean([share.uncorrected for share in shares]) == pytest.approx(29 / 59, abs=0.02)
    assert np.mean([share.alone.share for share in shares]) == pytest.approx(0, abs=0.03)


def test_a_site_that_shifts_the_samples_is_found_unless_the_groups_account_for_it():
    coordinates = noise() + np.outer(np.arange(60) % 2, [2 * np.sqrt(3), 0, 0])
    shares = variance_shares(coordinates, {"site": levels(2), "other": levels(5)}, levels(3))
    assert shares["site"].alone.share == pytest.approx(0.5, abs=0.08)
    assert shares["site"].beyond.share == pytest.approx(0.5, abs=0.08)
    assert (shares["site"].alone.matters, shares["other"].alone.matters) == (True, False)
    tied = variance_shares(coordinates, {"site": levels(2)}, levels(4))["site"]
    assert tied.beyond.share == pytest.approx(0)


def test_a_site_that_the_groups_hide_is_found_beyond_them():
    patients, sites = np.arange(60) % 3, np.arange(60) % 2
    coordinates = noise() / 4 + np.column_stack([3 * patients, 1.2 * sites, 0 * sites])
    shares = variance_shares(coordinates, {"site": levels(2), "other": levels(5)}, levels(3))
    assert shares["site"].beyond.p_value == 1 / 500 < shares["site"].alone.p_value
    assert shares["other"].beyond.p_value > 0.05


def test_dates_are_a_drift_and_blanks_are_left_out():
    dates = [None] * 10 + [datetime.date(2025, 1, 1) + datetime.timedelta(i) for i in range(50)]
    coordinates = noise() / 10 + np.arange(60)[:, None]
    share = variance_shares(coordinates, {"drift": dates}, NO_GROUPS)["drift"]
    assert (share.samples, share.alone.share) == (50, pytest.approx(1, abs=0.001))


def test_one_level_or_one_for_each_sample_tells_nothing():
    factors = {"same": levels(1), "unique": levels(60), "blank": NO_GROUPS}
    assert variance_shares(noise(), factors, NO_GROUPS) == dict.fromkeys(factors)


def test_technical_columns_are_known_by_name():
    labels = dict.fromkeys(["Lab", "label", "study_site", "risk"], "x")
    assert technical_columns([SampleInfo("f", labels=labels)]) == ["Lab", "study_site"]
