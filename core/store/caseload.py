"""Where each of a cohort's follow-ups stands: counted, reviewed, signed or out of date."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, joinedload

from marrowmap.core import mrd
from marrowmap.core.atlas.points import in_time
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.mrd.opinions import Opinion, lab_opinion, map_opinion
from marrowmap.core.store.atlases import Place, newest_atlas
from marrowmap.core.store.mrd_models import Inputs, choose_inputs
from marrowmap.core.store.revisions import Change, Examination, Revision
from marrowmap.core.store.samples import Sample, cohort_samples, of_kind, of_patient, tubes_in_use
from marrowmap.core.store.settings import CUTOFFS, mrd_settings

_NEAREST = 5


class CaseState(StrEnum):
    NEW = "new"
    FAILED = "failed"
    AWAITING_REVIEW = "awaiting review"
    OUT_OF_DATE = "out of date"
    AMENDING = "amending"
    SIGNED = "signed"


class Caseload:
    """A cohort as it is now, read in a few queries however many follow-ups it has."""

    def __init__(self, db: Session, cohort_id: int, *only: ColumnElement[bool]) -> None:
        """``only`` narrows the samples. To judge a result, they must include its references."""
        self.db, self.cohort_id = db, cohort_id
        self.samples = cohort_samples(db, cohort_id, *only)
        self.normals = [sample for sample in self.samples if sample.info.kind is Kind.NORMAL]
        self._by_patient: dict[str, list[Sample]] = {}
        for sample in self.samples:
            if sample.info.patient:
                self._by_patient.setdefault(sample.info.patient, []).append(sample)
        self.settings, self.cutoffs = mrd_settings(db), CUTOFFS.get(db)
        own = select(Revision).join(Sample).where(Sample.cohort_id == cohort_id, *only)
        last = own.with_only_columns(func.max(Revision.id)).group_by(Revision.sample_id)
        examination = joinedload(Revision.examination).joinedload(Examination.patient)
        latest = select(Revision).where(Revision.id.in_(last)).options(examination)
        self.revisions = {revision.sample_id: revision for revision in db.scalars(latest)}
        signed = own.where(Revision.change == Change.SIGNED).with_only_columns(Revision.sample_id)
        self.ever_signed = set(db.scalars(signed))

    def case(self, sample: Sample) -> "Case":
        return Case(self, sample)

    def cases(self) -> list["Case"]:
        """The follow-ups, and whatever was signed as one."""
        return [
            self.case(sample)
            for sample in self.samples
            if sample.info.kind is Kind.FOLLOW_UP or sample.id in self.ever_signed
        ]

    def same_patient(self, sample: Sample) -> list[Sample]:
        """In time, and ``sample`` among them."""
        own = {sample, *self._by_patient.get(sample.info.patient or "", ())}
        return sorted(own, key=lambda other: (in_time(other.info), other.id))

    @cached_property
    def neighbours(self) -> dict[int, tuple[list[Sample], bool]]:
        """For each sample on a map: the nearest samples, and whether it is unlike them all."""
        by_number, found = {sample.id: sample for sample in self.samples}, {}
        numbers = set(by_number)
        for tube in tubes_in_use(self.db, self.cohort_id):
            if atlas := newest_atlas(self.db, tube.id):
                columns = select(Place.sample_id, Place.row, Place.nearest, Place.unlike)
                placed = self.db.execute(columns.where(Place.atlas_id == atlas.id)).all()
                members = {place.row: place.sample_id for place in placed}
                own = [place for place in placed if place.sample_id in numbers]
                wanted = {members.get(row) for place in own for row in place.nearest}
                if others := wanted - by_number.keys() - {None}:
                    more = cohort_samples(self.db, self.cohort_id, Sample.id.in_(others))
                    by_number |= {sample.id: sample for sample in more}
                for place in own:
                    near = (by_number.get(members.get(row, 0)) for row in place.nearest)
                    nearest = list(filter(None, near))
                    found[place.sample_id] = nearest[:_NEAREST], place.unlike
        return found


@dataclass(frozen=True)
class Case:
    """One follow-up."""

    caseload: Caseload
    sample: Sample

    @property
    def revision(self) -> Revision | None:
        return self.caseload.revisions.get(self.sample.id)

    @property
    def result(self) -> mrd.Result | None:
        return self.revision.result if self.revision else None

    @cached_property
    def inputs(self) -> Inputs:
        return choose_inputs(
            self.sample, self.caseload.normals + self.caseload.same_patient(self.sample)
        )

    @property
    def obstacle(self) -> str:
        """Why it cannot be counted now."""
        if self.sample.removed:
            return "This sample has been removed from its cohort."
        if self.sample.info.kind is not Kind.FOLLOW_UP:
            return "This sample is not marked as a follow-up."
        return self.inputs.obstacle

    @property
    def state(self) -> CaseState:
        if self.revision is None:
            return CaseState.FAILED if self.obstacle else CaseState.NEW
        if self.revision.locked:
            return CaseState.SIGNED
        if self.stale:
            return CaseState.OUT_OF_DATE
        amending = self.sample.id in self.caseload.ever_signed
        return CaseState.AMENDING if amending else CaseState.AWAITING_REVIEW

    @property
    def misattributed(self) -> list[str]:
        """How the sample is no longer what its result says that it is."""
        revision, info = self.revision, self.sample.info
        if revision is None:
            return []
        changes = {
            "the sample has been removed": self.sample.removed is not None,
            "the sample is no longer a follow-up": info.kind is not Kind.FOLLOW_UP,
            "the patient has changed": info.patient != revision.patient,
            "the date has changed": revision.locked and info.date != revision.date,
        }
        return [change for change, happened in changes.items() if happened]

    @cached_property
    def stale(self) -> list[str]:
        """What has changed under the result since it was counted."""
        revision, sample, diagnosis = self.revision, self.sample, self.inputs.diagnosis
        if revision is None or self.misattributed:
            return self.misattributed
        examination = revision.examination
        if sample.tube is None or examination.preparation.panel_id != sample.tube.current.id:
            return ["the panel has a newer version"]
        used = examination.patient and examination.patient.preparation_id
        wanted = diagnosis and (diagnosis.preparation.id if diagnosis.preparation else 0)
        changes = {
            "its clean-up gates have changed": examination.preparation is not sample.preparation,
            "the diagnosis has changed": used != wanted,
            "the normals have changed": not examination.pool.is_of(self.inputs.normals),
            "the lab's settings have changed": revision.settings != self.caseload.settings,
        }
        return [change for change, happened in changes.items() if happened]

    @property
    def anachronism(self) -> str:
        """A warning if it is dated before the diagnosis that it is counted against."""
        diagnosis, date = self.inputs.diagnosis, self.sample.info.date
        if diagnosis and diagnosis.info.date and date and date < diagnosis.info.date:
            return f"It is dated before its diagnosis of {diagnosis.info.date}: check both dates."
        return ""

    @property
    def wants_count(self) -> bool:
        """Whether to count it unasked, which must never undo a person's work."""
        if self.revision is None:
            return not self.obstacle
        untouched = not self.revision.decisions and self.sample.id not in self.caseload.ever_signed
        return untouched and bool(self.stale) and not self.obstacle

    @property
    def nearest(self) -> Sequence[Sample]:
        return self.caseload.neighbours.get(self.sample.id, ((), False))[0]

    @property
    def unlike(self) -> bool:
        return self.caseload.neighbours.get(self.sample.id, ((), False))[1]

    @cached_property
    def opinions(self) -> list[Opinion]:
        """The lab's own values and the map, each set against the count."""
        if self.result is None:
            return []
        info, cutoffs = self.sample.info, self.caseload.cutoffs
        kinds = [sample.info.kind for sample in self.nearest]
        return [
            lab_opinion("Lab's flow MRD", self.result, info.mrd_flow, cutoff=self.result.cutoff),
            lab_opinion("Molecular MRD", self.result, info.mrd_molecular, cutoff=cutoffs.molecular),
            map_opinion(self.result, kinds, unlike=self.unlike),
        ]

    @property
    def discordant(self) -> list[str]:
        return [opinion.source for opinion in self.opinions if opinion.agrees is False]

    @property
    def tubes(self) -> list["Case"]:
        """The follow-ups of this specimen, which is to say of this patient and day."""
        day = self.sample.info.date
        return [
            self.caseload.case(other)
            for other in self.caseload.same_patient(self.sample)
            if other is self.sample
            or (day and other.info.date == day and other.info.kind is Kind.FOLLOW_UP)
        ]


def open_case(db: Session, sample: Sample) -> Case:
    """One case, reading only its patient's samples and the normals."""
    return Caseload(db, sample.cohort_id, of_patient(sample) | of_kind(Kind.NORMAL)).case(sample)
