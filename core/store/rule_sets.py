"""Rule sets: each one's draft under review, and its approved versions, which are frozen."""

from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np
from sqlalchemy import ForeignKey, UniqueConstraint, func, select, update
from sqlalchemy.orm import Mapped, Session, joinedload, mapped_column, relationship

from marrowmap.core import wording
from marrowmap.core.alpods.cases import Cases
from marrowmap.core.alpods.labelling import classes_of
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.alpods.review import approval_obstacle
from marrowmap.core.cytometry.markers import key
from marrowmap.core.errors import InputError
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table, Typed, now
from marrowmap.core.store.cohorts import Cohort, CohortTube, PanelVersion
from marrowmap.core.store.files import Files
from marrowmap.core.store.samples import Preparation, Sample, tubes_in_use
from marrowmap.core.store.settings import CUTOFFS, Setting

LAYOUTS = Setting("vis panels", dict[str, list[tuple[str, str]]])
"""The lab's own marker pairs, for each set of markers."""


class Learning(Table):
    """One run of learning, and its review so far."""

    __tablename__ = "rule_set"
    __table_args__ = (UniqueConstraint("tube_id", "number"), NUMBERS_NEVER_REUSED)

    tube_id: Mapped[int] = mapped_column(ForeignKey(CohortTube.id))
    tube: Mapped[CohortTube] = relationship()
    number: Mapped[int]
    panel_id: Mapped[int] = mapped_column(ForeignKey(PanelVersion.id))
    version: Mapped[PanelVersion] = relationship()
    draft: Mapped[RuleSet] = mapped_column(Typed(RuleSet))
    """It keeps the limits as they were learnt, beside any that were moved."""
    edits: Mapped[int] = mapped_column(default=0)
    user: Mapped[str]


class Member(Table):
    """A sample that a rule set was learnt from."""

    __tablename__ = "rule_member"

    learning_id: Mapped[int] = mapped_column(ForeignKey(Learning.id), index=True)
    row: Mapped[int]
    """Its place in the rule set's lists."""
    sample_id: Mapped[int] = mapped_column(ForeignKey(Sample.id), index=True)
    sample: Mapped[Sample] = relationship()
    preparation_id: Mapped[int] = mapped_column(ForeignKey(Preparation.id))
    preparation: Mapped[Preparation] = relationship()


class Approval(Table):
    __tablename__ = "rule_approval"
    __table_args__ = (UniqueConstraint("learning_id", "number"), NUMBERS_NEVER_REUSED)

    learning_id: Mapped[int] = mapped_column(ForeignKey(Learning.id))
    learning: Mapped[Learning] = relationship()
    number: Mapped[int]
    rules: Mapped[RuleSet] = mapped_column(Typed(RuleSet))
    user: Mapped[str]
    retired: Mapped[datetime | None]
    """When it was withdrawn, or another took its place."""
    uses: Mapped[list["Use"]] = relationship(order_by="Use.tube_id")

    @property
    def standing(self) -> str:
        retired = f", and retired on {wording.day(self.retired)}" if self.retired else ""
        return (
            f"Rule set {self.learning.number} of {self.learning.tube.cohort.name}, version "
            f"{self.number}, approved by {self.user} on {wording.day(self.created)}{retired}."
        )


class Use(Table):
    """A tube on whose follow-ups an approved rule set runs."""

    __tablename__ = "rule_use"

    approval_id: Mapped[int] = mapped_column(ForeignKey(Approval.id))
    tube_id: Mapped[int] = mapped_column(ForeignKey(CohortTube.id), index=True)
    tube: Mapped[CohortTube] = relationship()


def tube_learnings(db: Session, tube_id: int) -> Sequence[Learning]:
    """The newest first."""
    return db.scalars(
        select(Learning).filter_by(tube_id=tube_id).order_by(Learning.id.desc())
    ).all()


def members(db: Session, learning: Learning) -> Sequence[Member]:
    """In the rule set's order. Those of deleted patients are missing."""
    query = select(Member).filter_by(learning_id=learning.id).order_by(Member.row)
    return db.scalars(
        query.options(joinedload(Member.sample), joinedload(Member.preparation))
    ).all()


def learning_cases(files: Files, learning: Learning, own: Sequence[Member]) -> Cases:
    events = [member.preparation.events(files) for member in own]
    rules, rows = learning.draft, [member.row for member in own]
    labels, patients = np.take(rules.labels, rows), np.take(rules.patients, rows)
    return Cases(rules.markers, rules.classes, tuple(events), labels, patients)


def approvals(db: Session, learning: Learning) -> Sequence[Approval]:
    """The newest first."""
    query = select(Approval).filter_by(learning_id=learning.id).order_by(Approval.number.desc())
    return db.scalars(query).all()


def in_force(db: Session, tube_id: int | None) -> Sequence[Approval]:
    """The approved rule sets that run on a tube's follow-ups, the newest first."""
    query = select(Approval).join(Use).where(Use.tube_id == tube_id, Approval.retired.is_(None))
    return db.scalars(query.order_by(Approval.id.desc())).all()


def save_draft(db: Session, learning: Learning, seen: int, draft: RuleSet) -> None:
    """``seen`` is ``learning.edits`` as the user's page had it. A stale write is refused."""
    unchanged = update(Learning).where(Learning.id == learning.id, Learning.edits == seen)
    if not db.scalar(unchanged.values(draft=draft, edits=seen + 1).returning(Learning.id)):
        raise InputError("Somebody else has changed this rule set. Reload the page to see it.")


def approve(
    db: Session, learning: Learning, seen: int, *, user: str, others: Sequence[CohortTube] = ()
) -> Approval:
    """Freeze the draft, for its own tube and ``others``.

    It takes the place of any version in force of its tube's rules for the same classes.
    """
    rules = learning.draft
    save_draft(db, learning, seen, rules)
    if obstacle := approval_obstacle(rules):
        raise InputError(obstacle)
    if others and not set(others) <= set(like_tubes(db, learning)):
        raise InputError("Rules can run only on tubes with the same markers.")
    for old in in_force(db, learning.tube_id):
        same = (old.rules.label, old.rules.classes) == (rules.label, rules.classes)
        if same and old.learning.tube_id == learning.tube_id:
            old.retired = now()
    last = db.scalar(select(func.max(Approval.number)).filter_by(learning_id=learning.id))
    uses = [Use(tube=tube) for tube in dict.fromkeys([learning.tube, *others])]
    approval = Approval(
        learning=learning, number=(last or 0) + 1, rules=rules, user=user, uses=uses
    )
    db.add(approval)
    db.flush()
    return approval


def like_tubes(db: Session, learning: Learning) -> list[CohortTube]:
    """Other cohorts' tubes with the same markers. Simulated and real ones are never alike."""
    cohorts = select(Cohort.id).filter_by(simulated=learning.draft.simulated).order_by(Cohort.id)
    return [
        tube
        for cohort_id in db.scalars(cohorts).all()
        for tube in tubes_in_use(db, cohort_id)
        if tube is not learning.tube
        and tube.versions
        and layout_name(tube.current.panel.names) == layout_name(learning.draft.markers)
    ]


def layout_name(markers: Sequence[str]) -> str:
    return " ".join(sorted(map(key, markers)))


def staleness(db: Session, learning: Learning, own: Sequence[Member]) -> list[str]:
    """What has changed in the rule set's inputs since it was learnt."""
    rules, reasons = learning.draft, []
    present = [member for member in own if member.sample.removed is None]
    if gone := len(rules.labels) - len(present):
        reasons.append(f"it was learnt from {wording.count(gone, 'sample')} since removed")
    names = classes_of([member.sample.info for member in present], rules.label, CUTOFFS.get(db))
    learnt = [rules.classes[rules.labels[member.row]] for member in present]
    pairs = zip(names, learnt, strict=True)
    if relabelled := sum((name or "").casefold() != old.casefold() for name, old in pairs):
        reasons.append(f"the class of {wording.count(relabelled, 'sample')} has changed")
    if learning.version is not learning.tube.current:
        reasons.append("the panel has a newer version")
    elif regated := sum(not member.preparation.current for member in present):
        reasons.append(f"the clean-up of {wording.count(regated, 'sample')} has changed")
    return reasons


def redact(db: Session, scrub: Callable[[str], str]) -> None:
    """Pass every population's name and comment through ``scrub``."""

    def scrubbed(rules: RuleSet) -> RuleSet:
        populations = tuple(
            p.model_copy(update={"name": scrub(p.name)[:80], "comment": scrub(p.comment)[:2000]})
            for p in rules.populations
        )
        return rules.model_copy(update={"populations": populations})

    for learning in db.scalars(select(Learning)):
        learning.draft = scrubbed(learning.draft)
    for approval in db.scalars(select(Approval)):
        approval.rules = scrubbed(approval.rules)
