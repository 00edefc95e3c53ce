"""Placing samples on a finished atlas, which moves no other point."""

from sqlalchemy import select

from marrowmap.core.atlas.atlas import Placement
from marrowmap.core.store.atlases import AtlasVersion, Place, newest_atlas, places
from marrowmap.core.store.cohorts import CohortTube
from marrowmap.core.store.samples import Preparation, tube_samples
from marrowmap.core.store.trials import TrialPlace, main_trials
from marrowmap.workers.preparing import prepare_samples
from marrowmap.workers.work import Work

NEAREST = 10


def new_place(version: AtlasVersion, preparation: Preparation, placement: Placement) -> Place:
    return Place(
        atlas=version,
        sample_id=preparation.sample_id,
        preparation=preparation,
        coordinates=placement.coordinates.tolist(),
        counts=placement.counts.tolist(),
        nearest=placement.distances.argsort()[:NEAREST].tolist(),
        unlike=placement.unlike,
    )


def place_newcomers(work: Work, tube: CohortTube) -> None:
    """Place on the tube's newest atlas each sample that is not on it, or was gated again since."""
    version = newest_atlas(work.db, tube.id)
    if version is None:
        return
    files = work.store.files
    placed = {place.sample_id: place for place in places(work.db, version)}
    members = {number for number, place in placed.items() if place.row is not None}
    others = [sample for sample in tube_samples(work.db, tube) if sample.id not in members]
    # They are prepared as the atlas's own samples were, even if the panel has changed since.
    for done, (sample, made) in enumerate(list(prepare_samples(work, others, version.version))):
        earlier = placed.get(sample.id)
        if earlier and earlier.preparation_id == getattr(made, "id", None):
            continue
        work.progress("Placing the new samples", done / len(others))
        place = None
        if isinstance(made, Preparation):
            place = new_place(version, made, version.load(files).place(made.events(files)))
        if earlier:
            work.db.delete(earlier)
            work.db.flush()
        work.db.add_all(filter(None, [place]))
        work.commit()
    place_on_trials(work, version)


def place_on_trials(work: Work, version: AtlasVersion) -> None:
    """Place the atlas's later samples under each method that has been compared on it."""
    db, files = work.db, work.store.files
    for trial in main_trials(db, version).values():
        done = select(TrialPlace.place_id).filter_by(trial_id=trial.id)
        later = select(Place).filter_by(atlas_id=version.id, row=None)
        for place in db.scalars(later.where(Place.id.not_in(done))).all():
            embedding = trial.load(files).embedding
            vector, counts = embedding.embed(place.preparation.events(files))
            found = {"vector": vector.tolist(), "counts": counts.tolist()}
            found["coordinates"] = embedding.projection.apply(vector).tolist()
            db.add(TrialPlace(trial_id=trial.id, place_id=place.id, **found))
            work.commit()
