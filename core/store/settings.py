"""Choices that a lab makes once, for all of its cohorts."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Mapped, Session, mapped_column

from marrowmap.core import mrd
from marrowmap.core.cytometry.classes import Cutoffs
from marrowmap.core.store.base import Table

Value = TypeVar("Value")


class _Stored(Table):
    __tablename__ = "setting"

    name: Mapped[str] = mapped_column(unique=True)
    value: Mapped[dict[str, Any]]


@dataclass(frozen=True)
class Setting(Generic[Value]):
    """A dict or a pydantic model, whose default is the one made with no arguments."""

    name: str
    kind: type[Value]

    def get(self, db: Session) -> Value:
        row = self._row(db)
        return TypeAdapter(self.kind).validate_python(row.value if row else {})

    def set(self, db: Session, value: Value) -> None:
        row = self._row(db) or _Stored(name=self.name)
        row.value = TypeAdapter(self.kind).dump_python(value, mode="json")
        db.add(row)

    def _row(self, db: Session) -> _Stored | None:
        return db.scalar(select(_Stored).where(_Stored.name == self.name))


ALIASES = Setting("aliases", dict[str, str])
CUTOFFS = Setting("cutoffs", Cutoffs)
MRD = Setting("mrd", mrd.Settings)


def mrd_settings(db: Session) -> mrd.Settings:
    """A lab has one flow cut-off, for its own values and for the count."""
    return MRD.get(db).model_copy(update={"cutoff": CUTOFFS.get(db).flow})
