"""Entering in the audit trail every sample that is read to answer a user, by whatever page."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import event
from sqlalchemy.orm import Session

from marrowmap.core.store import audit
from marrowmap.core.store.base import Table
from marrowmap.core.store.samples import Sample

_ONE_SITTING = 10 * 60
"""Reading the same samples again within this many seconds, as a redrawn plot does, is one entry."""


class Viewings:
    def __init__(self) -> None:
        self._entered: dict[tuple[str, str], float] = {}

    @contextmanager
    def recorded(self, db: Session, user: str) -> Iterator[None]:
        """Note the samples whose rows the block loads, and commit ``db`` with the entry."""
        numbers: set[int] = set()

        @event.listens_for(db, "loaded_as_persistent")
        def note(_db: Session, row: Table) -> None:
            if number := vars(row).get("id" if isinstance(row, Sample) else "sample_id"):
                numbers.add(number)

        yield
        subject, moment = audit.name_samples(numbers), time.monotonic()
        recent = {k: t for k, t in self._entered.copy().items() if t > moment - _ONE_SITTING}
        if numbers and (user, subject) not in recent:
            audit.record(db, user, "viewed", subject)
            db.commit()
            self._entered = recent | {(user, subject): moment}
