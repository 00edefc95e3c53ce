"""The versions of a tube's atlas, and each sample's place on them."""

from collections.abc import Sequence
from functools import lru_cache

from sqlalchemy import ColumnElement, ForeignKey, UniqueConstraint, select
from sqlalchemy.orm import Mapped, Session, contains_eager, mapped_column, relationship

from marrowmap.core import wording
from marrowmap.core.atlas.atlas import Atlas
from marrowmap.core.atlas.saved import load_atlas
from marrowmap.core.atlas.settings import AtlasSettings
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table, Typed
from marrowmap.core.store.cohorts import CohortTube, PanelVersion
from marrowmap.core.store.files import Files
from marrowmap.core.store.samples import Preparation, Sample

_load = lru_cache(maxsize=4)(load_atlas)  # Safe, since a model's folder never changes.


class AtlasVersion(Table):
    __tablename__ = "atlas"
    __table_args__ = (UniqueConstraint("tube_id", "number"), NUMBERS_NEVER_REUSED)

    tube_id: Mapped[int] = mapped_column(ForeignKey(CohortTube.id))
    tube: Mapped[CohortTube] = relationship()
    number: Mapped[int]
    panel_id: Mapped[int] = mapped_column(ForeignKey(PanelVersion.id))
    version: Mapped[PanelVersion] = relationship()
    settings: Mapped[AtlasSettings] = mapped_column(Typed(AtlasSettings))
    key: Mapped[str]
    user: Mapped[str]

    def load(self, files: Files) -> Atlas:
        return _load(files.model(self.key)).atlas


class Place(Table):
    """Where a sample lies on an atlas."""

    __tablename__ = "place"
    __table_args__ = (UniqueConstraint("atlas_id", "sample_id"),)

    atlas_id: Mapped[int] = mapped_column(ForeignKey(AtlasVersion.id))
    atlas: Mapped[AtlasVersion] = relationship()
    sample_id: Mapped[int] = mapped_column(ForeignKey(Sample.id), index=True)
    sample: Mapped[Sample] = relationship()
    preparation_id: Mapped[int] = mapped_column(ForeignKey(Preparation.id))
    preparation: Mapped[Preparation] = relationship()
    row: Mapped[int | None]
    """Its row in the atlas's arrays, or None if it was placed on the finished atlas."""
    coordinates: Mapped[list[float]] = mapped_column(Typed(list[float]))
    counts: Mapped[list[int]] = mapped_column(Typed(list[int]), deferred=True)
    nearest: Mapped[list[int]] = mapped_column(Typed(list[int]), deferred=True)
    """The rows of the atlas's samples that are nearest to it, the nearest first."""
    unlike: Mapped[bool] = mapped_column(default=False)


def tube_atlases(db: Session, tube_id: int) -> Sequence[AtlasVersion]:
    """The newest first."""
    query = select(AtlasVersion).filter_by(tube_id=tube_id)
    return db.scalars(query.order_by(AtlasVersion.number.desc())).all()


def newest_atlas(db: Session, tube_id: int) -> AtlasVersion | None:
    return next(iter(tube_atlases(db, tube_id)), None)


def places(db: Session, atlas: AtlasVersion, *only: ColumnElement[bool]) -> Sequence[Place]:
    """The atlas's places whose samples meet ``only``, and have not been removed."""
    query = select(Place).join(Place.sample)
    query = query.where(Place.atlas_id == atlas.id, Sample.removed.is_(None), *only)
    return db.scalars(query.options(contains_eager(Place.sample)).order_by(Sample.id)).all()


def staleness(db: Session, atlas: AtlasVersion) -> list[str]:
    """What has changed in the atlas's own inputs since it was built."""
    members = select(Sample.removed, Preparation.current).select_from(Place)
    members = members.join(Place.sample).join(Place.preparation)
    states = db.execute(members.where(Place.atlas_id == atlas.id, Place.row.is_not(None))).all()
    reasons = []
    if removed := sum(when is not None for when, _ in states):
        reasons.append(f"it was built with {wording.count(removed, 'sample')} since removed")
    if atlas.version is not atlas.tube.current:
        reasons.append("the panel has a newer version")
    elif regated := sum(when is None and not current for when, current in states):
        reasons.append(f"the clean-up of {wording.count(regated, 'sample')} has changed")
    return reasons
