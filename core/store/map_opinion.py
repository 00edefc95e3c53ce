"""What the map predicts of a follow-up's MRD status, where it has shown that it can."""

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from marrowmap.core.atlas.methods.prediction import probability
from marrowmap.core.atlas.methods.recipes import OWN
from marrowmap.core.atlas.methods.wording import accuracy_text, probability_text
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.section import Section
from marrowmap.core.store import trials
from marrowmap.core.store.atlases import Place, newest_atlas
from marrowmap.core.store.files import Files
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.trials import TrialPlace


def sections(db: Session, files: Files, sample: Sample) -> list[Section]:
    """Always by the atlas's own method: taking the best of four would flatter its accuracy."""
    version = newest_atlas(db, sample.tube_id) if sample.tube_id else None
    trial = trials.main_trials(db, version).get(OWN) if version else None
    if version is None or trial is None or sample.info.kind is not Kind.FOLLOW_UP:
        return []
    infos = trials.member_infos(db, version)
    prediction = trials.current_prediction(db, trial, trials.current_outcomes(db, infos))
    place = db.scalar(select(Place).filter_by(atlas_id=version.id, sample_id=sample.id))
    if not (prediction and prediction.accuracy.beats_chance and place) or place.unlike:
        return []
    if place.row is not None:
        vector = trial.load(files).embedding.vectors[place.row]
    elif later := db.scalar(select(TrialPlace).filter_by(trial_id=trial.id, place_id=place.id)):
        vector = np.array(later.vector)
    else:
        return []
    patient = sample.info.patient
    rows = (row for row, info in enumerate(infos) if patient and info.patient == patient)
    chance = probability(prediction.models(files)[next(rows, -1)], vector)
    lines = (
        probability_text(chance, prediction.accuracy),
        accuracy_text(prediction.accuracy),
        "The map cannot see low MRD, so a low probability does not make a follow-up negative.",
    )
    address = f"/cohorts/{sample.cohort_id}/methods?tube={sample.tube_id}&section=prediction"
    return [Section(title="Prediction from the map", lines=lines, address=address)]
