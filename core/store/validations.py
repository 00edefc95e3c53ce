"""A lab's runs of blanks and dilutions on its own files."""

from collections.abc import Sequence

from sqlalchemy import ForeignKey, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from marrowmap.core import mrd
from marrowmap.core.mrd.validation import Trial
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table, Typed
from marrowmap.core.store.mrd_models import PoolVersion
from marrowmap.core.store.samples import Preparation


class Validation(Table):
    __tablename__ = "mrd_validation"
    __table_args__ = NUMBERS_NEVER_REUSED

    pool_id: Mapped[int] = mapped_column(ForeignKey(PoolVersion.id), index=True)
    pool: Mapped[PoolVersion] = relationship()
    diagnosis_id: Mapped[int | None] = mapped_column(ForeignKey(Preparation.id))
    diagnosis: Mapped[Preparation | None] = relationship()
    settings: Mapped[mrd.Settings] = mapped_column(Typed(mrd.Settings))
    hosts: Mapped[list[int]] = mapped_column(Typed(list[int]))
    """The sample of each of the pool's normals, in its order."""
    trials: Mapped[list[Trial]] = mapped_column(Typed(list[Trial]), deferred=True)
    user: Mapped[str]
    software: Mapped[str]


def tube_validations(db: Session, tube_id: int) -> Sequence[Validation]:
    """The newest first."""
    query = select(Validation).join(PoolVersion).where(PoolVersion.tube_id == tube_id)
    return db.scalars(query.order_by(Validation.id.desc())).all()
