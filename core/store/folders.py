"""Folders on the server from which files are taken. Nothing in them is ever changed."""

import hashlib
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ForeignKey, delete, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from marrowmap.core.atomic import atomic_write
from marrowmap.core.cytometry.archives import is_clutter
from marrowmap.core.errors import InputError
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table
from marrowmap.core.store.cohorts import Cohort

# These state their own length, so one that is cut short is refused. Half a table would be read.
_WATCHED_SUFFIXES = {".fcs", ".lmd"}


class Watch(Table):
    """A cytometer's export folder, whose new files are follow-ups of a cohort."""

    __tablename__ = "watch"
    __table_args__ = NUMBERS_NEVER_REUSED

    cohort_id: Mapped[int] = mapped_column(ForeignKey(Cohort.id))
    cohort: Mapped[Cohort] = relationship()
    path: Mapped[str] = mapped_column(unique=True)
    user: Mapped[str]
    problem: Mapped[str] = mapped_column(default="")


class SeenFile(Table):
    """A file that is not to be taken again, even once its patient has been deleted."""

    __tablename__ = "seen_file"

    watch_id: Mapped[int] = mapped_column(ForeignKey(Watch.id), index=True)
    digest: Mapped[str]


@dataclass(frozen=True)
class Entry:
    """A file as it was when its folder was listed."""

    path: Path
    name: str
    size: int
    modified: int
    """In milliseconds, as browsers give it."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(f"{self.name} {self.size} {self.modified}".encode()).hexdigest()

    def copy_to(self, target: Path) -> None:
        """Raises ``InputError`` if the file cannot be opened, or is no longer as it was listed."""
        try:
            source = self.path.open("rb")
        except OSError as error:
            raise InputError(f"{self.name} cannot be read: {error.strerror}.") from error
        with source, atomic_write(target) as copy:
            shutil.copyfileobj(source, copy, 2**22)
            if _state(os.fstat(source.fileno())) != (self.size, self.modified):
                raise InputError(f"{self.name} is still being written. Import it once it is whole.")


def allowed_folder(text: str, roots: Sequence[Path]) -> Path:
    """The folder that ``text`` names, provided that it really lies within one of ``roots``."""
    with suppress(ValueError, OSError, RuntimeError):  # Not a path, or a loop of links.
        folder = Path(text.strip().strip('"')).resolve()
        if any(map(folder.is_relative_to, roots)) and folder.is_dir():
            return folder
    allowed = ", ".join(map(str, roots)) or "MARROWMAP_IMPORT_ROOTS, which is not set"
    raise InputError(f"There is no such folder within {allowed}. Give its full path.")


def entries(folder: Path) -> Iterator[Entry]:
    """The files in and below ``folder``. Links are not followed: they could lead anywhere."""

    def refuse(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise InputError(f"{_text(error.filename)} cannot be read: {error.strerror}.")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        for path in (Path(parent, name) for name in sorted(files) if not is_clutter(name)):
            with suppress(FileNotFoundError):
                if stat.S_ISREG((status := path.lstat()).st_mode):
                    yield Entry(path, _text(path.relative_to(folder).as_posix()), *_state(status))


def start_watching(db: Session, cohort: Cohort, folder: Path, *, user: str) -> Watch:
    """Only files that come from now on will be taken."""
    for other in watches(db):
        if folder.is_relative_to(other.path) or Path(other.path).is_relative_to(folder):
            raise InputError(f"{other.path} is watched already, for {other.cohort.name}.")
    present = [entry.digest for entry in _recordings(folder)]
    watch = Watch(cohort=cohort, path=str(folder), user=user)
    db.add(watch)
    db.flush()
    db.add_all(SeenFile(watch_id=watch.id, digest=digest) for digest in present)
    return watch


def stop_watching(db: Session, watch: Watch) -> None:
    db.execute(delete(SeenFile).filter_by(watch_id=watch.id))
    db.delete(watch)


def watches(db: Session) -> Sequence[Watch]:
    return db.scalars(select(Watch).order_by(Watch.id)).all()


def unseen(db: Session, watch: Watch, roots: Sequence[Path]) -> list[Entry]:
    seen = set(db.scalars(select(SeenFile.digest).filter_by(watch_id=watch.id)))
    found = _recordings(allowed_folder(watch.path, roots))
    return [entry for entry in found if entry.size and entry.digest not in seen]


def _recordings(folder: Path) -> Iterator[Entry]:
    return (entry for entry in entries(folder) if entry.path.suffix.lower() in _WATCHED_SUFFIXES)


def _state(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns // 10**6


def _text(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
