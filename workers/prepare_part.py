"""The job that prepares a few samples for a cohort's longer job."""

from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import PanelVersion
from marrowmap.core.store.samples import Sample
from marrowmap.workers.preparing import prepare_samples
from marrowmap.workers.work import Work


def run(work: Work, *, panel_id: int, sample_ids: list[int]) -> None:
    samples = [fetch(work.db, Sample, number) for number in sample_ids]
    list(prepare_samples(work, samples, fetch(work.db, PanelVersion, panel_id)))
