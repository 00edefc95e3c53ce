"""The trail of who viewed, changed, signed or exported what, and why."""

from typing import Literal, TypeAlias

from sqlalchemy.orm import Mapped, Session

from marrowmap.core.store.base import Table

Action: TypeAlias = Literal["signed in", "viewed", "changed", "signed", "exported", "deleted"]


class AuditEntry(Table):
    """Never changed or removed, so it names rows by number ("sample 12") and no patient."""

    __tablename__ = "audit_entry"

    user: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]
    detail: Mapped[str]


def record(db: Session, user: str, action: Action, subject: Table | str, detail: str = "") -> None:
    if isinstance(subject, Table):
        db.flush()
        subject = f"{subject.__tablename__.replace('_', ' ')} {subject.id}"
    db.add(AuditEntry(user=user, action=action, subject=subject, detail=detail))
