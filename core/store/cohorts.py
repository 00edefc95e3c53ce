"""Cohorts, their tubes, and the versions of each tube's panel."""

from sqlalchemy import ForeignKey, UniqueConstraint, select
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.errors import InputError
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table, Typed

_LONGEST_NAME = 100


class Cohort(Table):
    __tablename__ = "cohort"
    __table_args__ = NUMBERS_NEVER_REUSED

    name: Mapped[str] = mapped_column(unique=True)
    simulated: Mapped[bool] = mapped_column(default=False)
    """Whether any of its files came from the simulator."""

    def file_name(self, name: str) -> str:
        """The name for a download of its data, which says so if they are simulated."""
        return f"simulated-{name}" if self.simulated else name


class CohortTube(Table):
    """The samples of a cohort that share their markers. Different tubes are never pooled."""

    __tablename__ = "tube"
    __table_args__ = NUMBERS_NEVER_REUSED

    cohort_id: Mapped[int] = mapped_column(ForeignKey(Cohort.id), index=True)
    cohort: Mapped[Cohort] = relationship()
    name: Mapped[str]
    versions: Mapped[list["PanelVersion"]] = relationship(
        back_populates="tube", order_by="PanelVersion.number"
    )

    @property
    def current(self) -> "PanelVersion":
        return self.versions[-1]

    def add_version(self, panel: Panel, *, user: str, reason: str) -> "PanelVersion":
        """The lab's own edit, which is frozen at once."""
        self.current.frozen = True
        number = self.current.number + 1
        version = PanelVersion(number=number, panel=panel, frozen=True, user=user, reason=reason)
        self.versions.append(version)
        return version


class PanelVersion(Table):
    __tablename__ = "panel"
    __table_args__ = (UniqueConstraint("tube_id", "number"), NUMBERS_NEVER_REUSED)

    tube_id: Mapped[int] = mapped_column(ForeignKey(CohortTube.id))
    tube: Mapped[CohortTube] = relationship(back_populates="versions")
    number: Mapped[int] = mapped_column(default=1)
    panel: Mapped[Panel] = mapped_column(Typed(Panel))
    frozen: Mapped[bool] = mapped_column(default=False)
    """Until a result rests on it, the first version is proposed afresh as files arrive."""
    user: Mapped[str] = mapped_column(default="")
    reason: Mapped[str] = mapped_column(default="Proposed from the files")


def name_cohort(db: Session, cohort: Cohort, name: str | None) -> Cohort:
    """Add a new cohort, or rename one."""
    name = " ".join((name or "").split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise InputError(f"Give the cohort a name of up to {_LONGEST_NAME} characters.")
    if db.scalar(select(Cohort).where(Cohort.name == name)) not in (None, cohort):
        raise InputError(f"There is already a cohort called “{name}”. Choose another name.")
    cohort.name = name
    db.add(cohort)
    db.flush()
    return cohort
