"""Who may use the dashboard."""

import hashlib
import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from enum import IntEnum

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import ForeignKey, delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from marrowmap.core.errors import InputError
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table, now

SHORTEST_PASSWORD = 10
LINK_LIFE = timedelta(hours=24)
_hasher = PasswordHasher()


class Role(IntEnum):
    """Each role may do all that those before it may."""

    VIEWER = 1
    ANALYST = 2
    SIGNER = 3
    ADMIN = 4


class User(Table):
    __tablename__ = "account"
    __table_args__ = NUMBERS_NEVER_REUSED

    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    password_hash: Mapped[str | None]


class Link(Table):
    """A one-time link. It signs its user in or, having none, creates the first account."""

    __tablename__ = "link"

    digest: Mapped[str] = mapped_column(unique=True)
    expires: Mapped[datetime]
    user_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    user: Mapped[User | None] = relationship()


def create_user(db: Session, name: str, password: str | None, role: Role) -> User:
    name = " ".join(name.split())
    if not 0 < len(name) <= 100:
        raise InputError("Give a name of up to 100 characters.")
    if find_user(db, name):
        raise InputError("There is already an account with this name.")
    if password is not None and len(password) < SHORTEST_PASSWORD:
        raise InputError(f"Choose a password of at least {SHORTEST_PASSWORD} characters.")
    user = User(name=name, role=role, password_hash=password and _hasher.hash(password))
    db.add(user)
    db.flush()
    return user


def find_user(db: Session, name: str) -> User | None:
    wanted = " ".join(name.split()).casefold()
    return next((user for user in db.scalars(select(User)) if user.name.casefold() == wanted), None)


def has_users(db: Session) -> bool:
    return db.scalar(select(User.id).limit(1)) is not None


def authenticate(db: Session, name: str, password: str) -> User | None:
    user = find_user(db, name)
    if user is None or user.password_hash is None:
        _hasher.hash(password)  # Take as long as for a real account, so that names stay private.
        return None
    with suppress(VerificationError):
        _hasher.verify(user.password_hash, password)
        return user
    return None


def issue_link(db: Session, user: User | None) -> str:
    """A new token for ``user``, which replaces any earlier one."""
    token = secrets.token_urlsafe()
    db.execute(delete(Link).where(Link.user_id == (user.id if user else None)))
    db.add(Link(digest=_digest(token), expires=now() + LINK_LIFE, user=user))
    return token


def find_link(db: Session, token: str) -> Link | None:
    return db.scalar(select(Link).where(Link.digest == _digest(token), Link.expires > now()))


def use_link(db: Session, link: Link) -> bool:
    """Spend the link. Of two requests that race, only one is told yes."""
    return db.scalar(delete(Link).where(Link.id == link.id).returning(Link.id)) is not None


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
