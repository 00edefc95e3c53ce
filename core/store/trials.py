"""Each recipe that has been tried on an atlas's samples, and what was learnt on it."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from sqlalchemy import ForeignKey, UniqueConstraint, select
from sqlalchemy.orm import Mapped, Session, joinedload, mapped_column, relationship

from marrowmap.core.arrays import Floats
from marrowmap.core.atlas.methods.prediction import Accuracy, Outcomes, find_outcomes
from marrowmap.core.atlas.methods.recipes import Method, Recipe, each_method
from marrowmap.core.atlas.methods.saved import SavedEmbedding, load_embedding
from marrowmap.core.cytometry.sample import Kind, SampleInfo
from marrowmap.core.provenance import fingerprint
from marrowmap.core.store.atlases import AtlasVersion, Place
from marrowmap.core.store.base import Table, Typed
from marrowmap.core.store.files import Files
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.settings import CUTOFFS

_load = lru_cache(maxsize=8)(load_embedding)  # Safe, since a model's folder never changes.


class Trial(Table):
    """It owes nothing to the samples' labels, so its scores follow the sheet as that changes."""

    __tablename__ = "trial"
    __table_args__ = (UniqueConstraint("atlas_id", "key"),)

    atlas_id: Mapped[int] = mapped_column(ForeignKey(AtlasVersion.id))
    atlas: Mapped[AtlasVersion] = relationship()
    recipe: Mapped[Recipe] = mapped_column(Typed(Recipe))
    key: Mapped[str] = mapped_column(index=True)
    """Made of the recipe and the samples, so versions of an atlas share their trials' files."""
    normals: Mapped[list[int]] = mapped_column(Typed(list[int]))
    """The rows that were pooled, if that is its reference."""
    explained: Mapped[list[float]] = mapped_column(Typed(list[float]))
    seconds: Mapped[float]

    def coordinates(self, files: Files) -> Floats:
        return files.array(self.key, "coordinates")

    def distances(self, files: Files) -> Floats:
        """Between the embedded samples, as ``pdist`` orders them."""
        return files.array(self.key, "distances")

    def load(self, files: Files) -> SavedEmbedding:
        """Only those of ``main_trials`` are kept whole."""
        return _load(embedding_path(files, self.key))


def embedding_path(files: Files, key: str) -> Path:
    return files.model(key) / "embedding.npz"


class TrialPlace(Table):
    """A sample that came after the atlas, on a main trial.

    Two jobs may each add one for the same sample. They are then equal, so that does no harm.
    """

    __tablename__ = "trial_place"

    trial_id: Mapped[int] = mapped_column(ForeignKey(Trial.id), index=True)
    place_id: Mapped[int] = mapped_column(ForeignKey(Place.id, ondelete="CASCADE"), index=True)
    coordinates: Mapped[list[float]] = mapped_column(Typed(list[float]))
    counts: Mapped[list[int]] = mapped_column(Typed(list[int]))
    vector: Mapped[list[float]] = mapped_column(Typed(list[float]), deferred=True)


class Prediction(Table):
    """How well a main trial predicted one set of MRD statuses."""

    __tablename__ = "prediction"

    trial_id: Mapped[int] = mapped_column(ForeignKey(Trial.id), index=True)
    key: Mapped[str] = mapped_column(unique=True)
    accuracy: Mapped[Accuracy] = mapped_column(Typed(Accuracy))

    def models(self, files: Files) -> Floats:
        return files.array(self.key, "models")


def members(db: Session, atlas: AtlasVersion) -> Sequence[Place]:
    """The atlas's own samples in the order of its rows, even those since removed."""
    query = select(Place).where(Place.atlas_id == atlas.id, Place.row.is_not(None))
    return db.scalars(query.options(joinedload(Place.sample)).order_by(Place.row)).all()


def member_infos(db: Session, atlas: AtlasVersion) -> list[SampleInfo]:
    """The details of ``members``. A removed sample's are blank, so that it counts in no score."""
    query = select(Sample.info, Sample.removed).join(Place, Place.sample_id == Sample.id)
    query = query.where(Place.atlas_id == atlas.id, Place.row.is_not(None)).order_by(Place.row)
    return [SampleInfo("") if removed else info for info, removed in db.execute(query)]


def normal_rows(infos: Sequence[SampleInfo]) -> list[int]:
    return [row for row, info in enumerate(infos) if info.kind is Kind.NORMAL]


def atlas_trials(db: Session, atlas: AtlasVersion) -> Sequence[Trial]:
    return db.scalars(select(Trial).filter_by(atlas_id=atlas.id).order_by(Trial.id)).all()


def main_trials(db: Session, atlas: AtlasVersion) -> dict[Method, Trial]:
    """Those of the four methods, at the atlas's own settings, that are ready."""
    tried = {trial.recipe: trial for trial in atlas_trials(db, atlas)}
    return {r.method: tried[r] for r in each_method(atlas.settings) if r in tried}


def current_outcomes(db: Session, infos: Sequence[SampleInfo]) -> Outcomes:
    return find_outcomes(infos, CUTOFFS.get(db))


def prediction_key(trial: Trial, outcomes: Outcomes) -> str:
    known = outcomes.assay, outcomes.patients.tolist(), outcomes.statuses.tolist()
    return fingerprint("prediction", trial.id, trial.key, *known)


def current_prediction(db: Session, trial: Trial, outcomes: Outcomes) -> Prediction | None:
    """None once a status, a patient or a cut-off has changed since it was learnt."""
    return db.scalar(select(Prediction).filter_by(key=prediction_key(trial, outcomes)))
