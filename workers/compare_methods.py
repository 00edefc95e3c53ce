"""The job that tries other methods, K, references and seeds on an atlas's samples."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from sqlalchemy import select

from marrowmap.core.atlas.methods.embedding import Embedder
from marrowmap.core.atlas.methods.prediction import learn_status
from marrowmap.core.atlas.methods.recipes import METHODS, Recipe, each_method
from marrowmap.core.atlas.methods.saved import save_embedding
from marrowmap.core.errors import InputError
from marrowmap.core.progress import Progress
from marrowmap.core.provenance import fingerprint
from marrowmap.core.store import trials
from marrowmap.core.store.atlases import AtlasVersion, Place
from marrowmap.core.store.base import fetch
from marrowmap.core.store.files import DELETED
from marrowmap.core.store.trials import Prediction, Trial
from marrowmap.workers.placing import place_on_trials
from marrowmap.workers.work import Work


def run(work: Work, *, atlas_id: int, recipes: Sequence[dict[str, Any]] = ()) -> None:
    """Compare the four methods, then try ``recipes``. Each result is saved as it comes."""
    version = fetch(work.db, AtlasVersion, atlas_id)
    own = trials.members(work.db, version)
    if any(place.preparation.key.startswith(DELETED) for place in own):
        raise InputError("A patient in this atlas has been deleted. Build the atlas again first.")
    samples = [partial(place.preparation.events, work.store.files) for place in own]
    embedder = Embedder(samples, trials.normal_rows(trials.member_infos(work.db, version)))
    main = each_method(version.settings)
    wanted = list(dict.fromkeys([*main, *(Recipe(**recipe) for recipe in recipes)]))
    for done, recipe in enumerate(wanted):
        progress = partial(_report, work, recipe, done, len(wanted))
        _try(work, version, own, embedder, recipe, progress, keep=recipe in main)
        work.commit()
        if recipe in main:
            place_on_trials(work, version)
        if recipe == main[-1]:
            _predict(work, version)


def _report(work: Work, recipe: Recipe, done: int, total: int, _stage: str, _share: float) -> None:
    work.progress(f"{METHODS[recipe.method]}, K = {recipe.k} ({done + 1} of {total})", done / total)


def _try(
    work: Work,
    version: AtlasVersion,
    own: Sequence[Place],
    embedder: Embedder,
    recipe: Recipe,
    progress: Progress,
    *,
    keep: bool,
) -> None:
    """Fit the recipe, unless that was done on the same samples for this or an earlier version."""
    db, files = work.db, work.store.files
    pooled = list(embedder.normals) if recipe.reference == "normals" else []
    key = fingerprint("trial", recipe.model_dump_json(), pooled, *(p.preparation.key for p in own))
    earlier = db.scalars(select(Trial).filter_by(key=key)).all()
    if any(trial.atlas_id == version.id for trial in earlier):
        return
    path = trials.embedding_path(files, key)
    if earlier and (path.exists() or not keep):
        explained, seconds = earlier[0].explained, earlier[0].seconds
    else:
        progress("", 0)
        embedding, seconds = embedder.fit(recipe, progress=progress)
        explained = embedding.projection.explained.tolist()
        files.save_array(key, "coordinates", embedding.coordinates)
        files.save_array(key, "distances", pdist(embedding.vectors).astype(np.float32))
        if keep:
            save_embedding(embedding, path)
    found = {"normals": pooled, "explained": explained, "seconds": seconds}
    db.add(Trial(atlas=version, recipe=recipe, key=key, **found))


def _predict(work: Work, version: AtlasVersion) -> None:
    db, files = work.db, work.store.files
    outcomes = trials.current_outcomes(db, trials.member_infos(db, version))
    for trial in trials.main_trials(db, version).values():
        if outcomes.enough and not trials.current_prediction(db, trial, outcomes):
            vectors, key = (
                trial.load(files).embedding.vectors,
                trials.prediction_key(trial, outcomes),
            )
            learnt = learn_status(vectors, outcomes, seed=trial.recipe.seed, progress=work.progress)
            files.save_array(key, "models", learnt.models)
            db.add(Prediction(trial_id=trial.id, key=key, accuracy=learnt.accuracy))
            work.commit()
