"""The job that builds a new version of a tube's atlas."""

from functools import partial
from typing import Any

from marrowmap.core.atlas.atlas import build_atlas
from marrowmap.core.atlas.saved import SavedAtlas, Source, save_atlas
from marrowmap.core.atlas.settings import AtlasSettings
from marrowmap.core.errors import InputError
from marrowmap.core.provenance import fingerprint
from marrowmap.core.store.atlases import AtlasVersion, Place, newest_atlas
from marrowmap.core.store.base import fetch
from marrowmap.core.store.cohorts import Cohort, CohortTube
from marrowmap.core.store.samples import tube_samples, tubes_in_use
from marrowmap.workers.import_files import settle
from marrowmap.workers.intake import take_in
from marrowmap.workers.placing import NEAREST
from marrowmap.workers.tasks import IMPORT
from marrowmap.workers.work import Work


def run(work: Work, *, tube_id: int | None, settings: dict[str, Any]) -> None:
    """With no ``tube_id``, build the atlas of the cohort's largest tube."""
    db, files = work.db, work.store.files
    cohort = fetch(db, Cohort, work.job.cohort_id)
    take_in(work, cohort)
    settle(work, cohort)
    tube = (
        fetch(db, CohortTube, tube_id) if tube_id else next(iter(tubes_in_use(db, cohort.id)), None)
    )
    if tube is None:
        raise InputError("The cohort has no samples yet. Add its files first.")
    panel = tube.current
    members = [sample.preparation for sample in tube_samples(db, tube) if sample.preparation]
    chosen = AtlasSettings(**settings)
    atlas = build_atlas(
        [partial(row.events, files) for row in members], chosen, progress=work.progress
    )

    key = fingerprint("atlas", chosen.model_dump_json(), *(row.key for row in members))
    sources = [Source(f"sample {row.sample_id}", row.sample.sha256) for row in members]
    save_atlas(SavedAtlas(atlas, panel.panel, sources), files.model(key))
    nearest = atlas.neighbours(NEAREST)
    newest = newest_atlas(db, tube.id)
    number = newest.number + 1 if newest else 1
    version = AtlasVersion(
        tube=tube, number=number, version=panel, settings=chosen, key=key, user=work.job.user
    )
    panel.frozen = True
    db.add_all(
        Place(
            atlas=version,
            sample_id=member.sample_id,
            preparation=member,
            row=row,
            coordinates=atlas.coordinates[row].tolist(),
            counts=atlas.quantization.counts[row].tolist(),
            nearest=nearest[row].tolist(),
        )
        for row, member in enumerate(members)
    )
    if len(tube_samples(db, tube)) > len(members):  # Follow-ups came in meanwhile.
        IMPORT.enqueue(db, user=work.job.user, cohort_id=cohort.id)
