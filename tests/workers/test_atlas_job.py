import numpy as np
import pytest

import marrowmap
from marrowmap.core.store import jobs
from marrowmap.core.store.atlases import places, staleness, tube_atlases
from marrowmap.core.store.base import now
from marrowmap.core.store.jobs import State
from marrowmap.core.store.samples import cohort_samples
from marrowmap.workers import build_atlas
from marrowmap.workers.tasks import ATLAS, IMPORT


@pytest.fixture
def lab(offline_lab, small_cohort):
    paths = [sample.path for sample in small_cohort.samples][::-1]
    offline_lab.drop(*paths[:2])  # The panel must not depend on how the files came in.
    offline_lab.drop(*paths[2:], small_cohort.sheet)
    return offline_lab


def coordinates(lab, version=0):
    with lab.store.session() as db:
        atlas = tube_atlases(db, 1)[version]
        return {place.sample.info.file: place.coordinates for place in places(db, atlas)}


def test_the_page_and_the_api_give_the_same_map_and_places(lab, small_cohort, tmp_path):
    lab.build(k=16)
    mapped = marrowmap.map_cohort(small_cohort.sheet, k=16)
    before = coordinates(lab)
    ours = np.array([before[info.file] for info in mapped.sheet.samples])
    assert ours == pytest.approx(mapped.coordinates, abs=1e-8)

    new = small_cohort.extra[0].path
    lab.drop(new)
    mapped.save(tmp_path / "atlas")
    after = coordinates(lab)
    assert after.pop(new.name) == pytest.approx(
        marrowmap.place(tmp_path / "atlas", [new])[0].coordinates
    )
    assert after == before


def test_an_atlas_outlives_changes_and_says_that_it_is_stale(lab, small_cohort):
    lab.build(k=16)
    first = coordinates(lab)
    with lab.store.session() as db:
        sample = cohort_samples(db, lab.cohort_id)[0]
        sample.removed = now()
        del first[sample.info.file]
        sample.tube.add_version(sample.tube.current.panel.edited(steps=()), user="", reason="")
    lab.do(IMPORT)
    lab.build(k=8)
    assert coordinates(lab, version=1) == first
    with lab.store.session() as db:
        new, old = tube_atlases(db, 1)
        assert (staleness(db, new), len(staleness(db, old))) == ([], 2)


def test_a_cancelled_build_leaves_no_atlas(lab, monkeypatch):
    number, save = lab.ask(ATLAS, tube_id=None, settings={"k": 8}), build_atlas.save_atlas

    def cancel_at_the_last_moment(*arguments):
        with lab.store.session() as db:
            jobs.cancel(db, number)
        save(*arguments)

    monkeypatch.setattr(build_atlas, "save_atlas", cancel_at_the_last_moment)
    lab.work()
    assert lab.job(number).state is State.CANCELLED
    with lab.store.session() as db:
        assert tube_atlases(db, 1) == []


def test_a_build_that_cannot_work_says_why(offline_lab, small_cohort):
    offline_lab.drop(small_cohort.samples[0].path)
    job = offline_lab.build()
    assert job.state is State.FAILED
    assert "at least two samples" in job.message
