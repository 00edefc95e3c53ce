"""The trail of who viewed, changed, signed or exported what, and why."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import groupby
from typing import Any, Literal, TypeAlias

from sqlalchemy import event, or_, select
from sqlalchemy.orm import Mapped, Session

from marrowmap.core.store.base import Table

Action: TypeAlias = Literal[
    "signed in", "signed out", "refused", "viewed", "changed", "signed", "exported", "deleted"
]
COMMAND_LINE = "(command line)"
"""The user, for what is done on the server itself."""
_WAITING = "audit entries"


class AuditEntry(Table):
    """Triggers refuse to change or remove one, so it names rows by number and no patient."""

    __tablename__ = "audit_entry"

    user: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]
    detail: Mapped[str]


def record(db: Session, user: str, action: Action, subject: Table | str, detail: str = "") -> None:
    """Add an entry, which is saved if and only if ``db`` commits."""
    if isinstance(subject, Table):
        db.flush()
        subject = f"{subject.__tablename__.replace('_', ' ')} {subject.id}"
    entry = AuditEntry(user=user, action=action, subject=subject, detail=detail)
    if action == "viewed":  # Written now, it would hold SQLite's one write lock for a whole page.
        db.info.setdefault(_WAITING, []).append(entry)
    else:
        db.add(entry)


@event.listens_for(Session, "before_commit")
def _add_waiting(db: Session) -> None:
    db.add_all(db.info.pop(_WAITING, ()))


@event.listens_for(Session, "after_soft_rollback")
def _drop_waiting(db: Session, _transaction: Any) -> None:
    db.info.pop(_WAITING, None)


def name_samples(numbers: Iterable[int]) -> str:
    """A subject that ``search`` finds under each of the samples.

    >>> name_samples([7]), name_samples([3, 1, 2, 9])
    ('sample 7', 'samples 1–3, 9')
    """
    ordered = sorted(set(numbers))
    groups = groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    text = ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)
    return f"samples {text}" if ordered[1:] else f"sample {text}"


def search(
    db: Session,
    *,
    user: str = "",
    action: str = "",
    text: str = "",
    first: date | None = None,
    last: date | None = None,
) -> Iterator[AuditEntry]:
    """The entries that fit, newest first. Days are the server's, and both ends are included.

    ``text`` is a row, such as "sample 12", or else anything in the subject or the detail.
    """
    query = select(AuditEntry).order_by(AuditEntry.id.desc())
    query = query.filter_by(**{k: v for k, v in {"user": user, "action": action}.items() if v})
    if first:
        query = query.where(AuditEntry.created >= _midnight(first))
    if last:
        query = query.where(AuditEntry.created < _midnight(last) + timedelta(days=1))
    text = " ".join(text.split())
    row = re.fullmatch(r"([a-z -]+) ([0-9]{1,9})", text.lower())
    if text:
        columns = AuditEntry.subject, AuditEntry.detail
        sought = row[1] if row else text
        query = query.where(or_(*(c.icontains(sought, autoescape=True) for c in columns)))
    with db.scalars(query.execution_options(yield_per=1000)) as entries:
        yield from (entry for entry in entries if not row or _names(entry, row[1], int(row[2])))


def _names(entry: AuditEntry, kind: str, number: int) -> bool:
    text = f"{entry.subject}; {entry.detail}".lower()
    lists = " ".join(re.findall(rf"\b{kind}s? ([0-9][0-9–, ]*)", text))
    runs = re.findall(r"([0-9]+)(?:–([0-9]+))?", lists)
    return any(int(low) <= number <= int(high or low) for low, high in runs)


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone()
