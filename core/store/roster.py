"""The workers that are running, on whatever host."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Mapped, Session

from marrowmap.core.store.base import Table, now
from marrowmap.core.store.jobs import SILENCE, Lane


class Worker(Table):
    __tablename__ = "worker"

    supervisor: Mapped[str]
    name: Mapped[str]
    lane: Mapped[Lane]
    seen: Mapped[datetime]


def announce(db: Session, supervisor: str, lanes: Mapping[str, Lane]) -> None:
    """Say which workers, by name, a supervising process has now."""
    db.execute(delete(Worker).where((Worker.supervisor == supervisor) | ~_recent()))
    db.add_all(
        Worker(supervisor=supervisor, name=name, lane=lane, seen=now())
        for name, lane in lanes.items()
    )


def present(db: Session, lane: Lane) -> Sequence[Worker]:
    return db.scalars(select(Worker).where(Worker.lane == lane, _recent()).order_by("name")).all()


def _recent() -> ColumnElement[bool]:
    return Worker.seen > now() - SILENCE
