"""Who may use the dashboard, and how they prove it. Of a secret, only a hash is stored."""

import hashlib
import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from enum import IntEnum, StrEnum

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import ForeignKey, delete, func, select, update
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from marrowmap.core.errors import InputError
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table, now

SHORTEST_PASSWORD = 10
LINK_LIFE = timedelta(hours=24)
LONGEST_SIGN_IN = timedelta(hours=24)
ATTEMPTS, ATTEMPT_WINDOW = 5, timedelta(minutes=15)
_hasher = PasswordHasher()


class Role(IntEnum):
    """Each role may do all that those before it may."""

    VIEWER = 1
    ANALYST = 2
    SIGNER = 3
    ADMIN = 4


class Method(StrEnum):
    """An account signs in one way only."""

    PASSWORD = "password"
    SINGLE_SIGN_ON = "single sign-on"
    TOKEN = "token"


class User(Table):
    """A person, or a program with a token. Never deleted, so a name always means one of them."""

    __tablename__ = "account"
    __table_args__ = NUMBERS_NEVER_REUSED

    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    method: Mapped[Method] = mapped_column(default=Method.PASSWORD)
    password_hash: Mapped[str | None]
    credential: Mapped[str | None] = mapped_column(unique=True)
    """A hash of its token, or of its identity at the provider of single sign-on."""
    disabled: Mapped[bool] = mapped_column(default=False)


class Link(Table):
    """A one-time link. It creates the first account, sets a password, or signs in to the demo."""

    __tablename__ = "link"

    digest: Mapped[str] = mapped_column(unique=True)
    expires: Mapped[datetime]
    user_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    user: Mapped[User | None] = relationship()
    sets_password: Mapped[bool] = mapped_column(default=False)


class SignIn(Table):
    """A browser's session. The cookie only names it, so deleting the row really ends it."""

    __tablename__ = "sign_in"

    digest: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int] = mapped_column(ForeignKey(User.id))
    user: Mapped[User] = relationship(lazy="joined")
    active: Mapped[datetime] = mapped_column(default=now)


class _Attempt(Table):
    """A password that was tried and is not known to be right."""

    __tablename__ = "attempt"

    name_digest: Mapped[str] = mapped_column(index=True)


class TooManyAttemptsError(InputError):
    pass


def create_user(
    db: Session, name: str, password: str | None, role: Role, method: Method = Method.PASSWORD
) -> User:
    name = " ".join(name.split())
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise InputError("Give a name of up to 100 characters.")
    if find_user(db, name):
        raise InputError("There is already an account or a token with this name.")
    password_hash = None if password is None else _hash_password(password)
    user = User(name=name, role=role, method=method, password_hash=password_hash)
    db.add(user)
    db.flush()
    return user


def find_user(db: Session, name: str) -> User | None:
    wanted = _folded(name)
    return next((user for user in db.scalars(select(User)) if _folded(user.name) == wanted), None)


def has_users(db: Session) -> bool:
    return db.scalar(select(User.id).limit(1)) is not None


def administrators(db: Session) -> list[str]:
    return list(db.scalars(select(User.name).filter_by(role=Role.ADMIN).order_by(User.id)))


def set_password(db: Session, user: User, password: str | None) -> None:
    """Replace or remove the password, and end all that the old one allowed."""
    user.password_hash = None if password is None else _hash_password(password)
    _revoke(db, user)
    _forget_attempts(db, user.name)


def set_disabled(db: Session, user: User, disabled: bool) -> None:
    user.disabled = disabled
    _revoke(db, user)


def authenticate(db: Session, name: str, password: str) -> User | None:
    """The account with this name and password. Commits ``db``, to count the attempt."""
    _count_attempt(db, name)
    user = find_user(db, name)
    if user is None or user.password_hash is None or user.disabled:
        _hasher.hash(password)  # Take as long as for a real account, so that names stay private.
        return None
    with suppress(VerificationError):
        _hasher.verify(user.password_hash, password)
        _forget_attempts(db, name)
        return user
    return None


def vouched_user(db: Session, *, issuer: str, subject: str, name: str) -> User | None:
    """The account of someone whom the provider has signed in.

    The name counts only the first time. Providers pass names on, but never a subject.
    """
    identity = _digest(f"{issuer} {subject}")
    user = db.scalar(select(User).filter_by(credential=identity)) or find_user(db, name)
    if user is None or user.method is not Method.SINGLE_SIGN_ON or user.disabled:
        return None
    user.credential = user.credential or identity
    return user if user.credential == identity else None


def issue_token(user: User) -> str:
    """A new token for a program's account, which replaces any earlier one."""
    token = f"marrowmap_{secrets.token_urlsafe()}"
    user.credential = _digest(token)
    return token


def token_user(db: Session, token: str) -> User | None:
    query = select(User).filter_by(credential=_digest(token), method=Method.TOKEN, disabled=False)
    return db.scalar(query)


def begin_sign_in(db: Session, user: User) -> str:
    """The secret for the browser's cookie."""
    token = secrets.token_urlsafe()
    db.execute(delete(SignIn).where(SignIn.created < now() - LONGEST_SIGN_IN))
    db.add(SignIn(digest=_digest(token), user=user))
    return token


def find_sign_in(db: Session, token: str, *, idle: timedelta) -> SignIn | None:
    fresh = (SignIn.active > now() - idle) & (SignIn.created > now() - LONGEST_SIGN_IN)
    found = db.scalar(select(SignIn).where(SignIn.digest == _digest(token), fresh))
    return None if found is None or found.user.disabled else found


def prolong_sign_in(db: Session, sign_in: SignIn) -> None:
    db.execute(update(SignIn).filter_by(digest=sign_in.digest).values(active=now()))


def end_sign_in(db: Session, token: str) -> None:
    db.execute(delete(SignIn).filter_by(digest=_digest(token)))


def issue_link(db: Session, user: User | None, *, sets_password: bool = False) -> str:
    """A new token for ``user``, which replaces any earlier one."""
    token = secrets.token_urlsafe()
    db.execute(delete(Link).where(Link.user_id == (user.id if user else None)))
    expires = now() + LINK_LIFE
    db.add(Link(digest=_digest(token), expires=expires, user=user, sets_password=sets_password))
    return token


def find_link(db: Session, token: str) -> Link | None:
    link = db.scalar(select(Link).where(Link.digest == _digest(token), Link.expires > now()))
    return None if link and link.user and link.user.disabled else link


def use_link(db: Session, link: Link) -> bool:
    """Spend the link. Of two requests that race, only one is told yes."""
    return db.scalar(delete(Link).where(Link.id == link.id).returning(Link.id)) is not None


def _count_attempt(db: Session, name: str) -> None:
    """Saved before the password is checked, so that attempts made at once are all counted."""
    db.execute(delete(_Attempt).where(_Attempt.created < now() - ATTEMPT_WINDOW))
    attempt = _Attempt(name_digest=_digest(_folded(name)))
    db.add(attempt)
    db.commit()
    count = db.scalar(select(func.count()).where(_Attempt.name_digest == attempt.name_digest))
    if (count or 0) > ATTEMPTS:
        db.delete(attempt)  # Or trying again would prolong the wait.
        db.commit()
        minutes = ATTEMPT_WINDOW.seconds // 60
        raise TooManyAttemptsError(
            f"Too many wrong passwords. Wait {minutes} minutes, or ask an administrator."
        )


def _forget_attempts(db: Session, name: str) -> None:
    db.execute(delete(_Attempt).filter_by(name_digest=_digest(_folded(name))))


def _revoke(db: Session, user: User) -> None:
    for table in SignIn, Link:
        db.execute(delete(table).filter_by(user_id=user.id))


def _hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"Choose a password of at least {SHORTEST_PASSWORD} characters.")
    return _hasher.hash(password)


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
