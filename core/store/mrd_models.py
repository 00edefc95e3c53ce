"""What a follow-up is counted against: a tube's pools of normals, and patients' models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from marrowmap.core import mrd
from marrowmap.core.atlas.points import in_time
from marrowmap.core.atomic import atomic_write
from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.errors import InputError
from marrowmap.core.mrd.pool import FEWEST_EVENTS, NO_NORMALS
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table
from marrowmap.core.store.cohorts import CohortTube
from marrowmap.core.store.files import Files
from marrowmap.core.store.samples import Preparation, Sample

# Safe, since a model's folder never changes.
_load_pool = lru_cache(maxsize=2)(partial(mrd.load, mrd.Pool))
_load_patient = lru_cache(maxsize=16)(partial(mrd.load, mrd.PatientModel))


class PoolVersion(Table):
    __tablename__ = "pool"
    __table_args__ = (UniqueConstraint("tube_id", "number"), NUMBERS_NEVER_REUSED)

    tube_id: Mapped[int] = mapped_column(ForeignKey(CohortTube.id))
    number: Mapped[int]
    key: Mapped[str] = mapped_column(unique=True)
    size: Mapped[int]
    members: Mapped[list["PoolMember"]] = relationship(order_by="PoolMember.id")

    def load(self, files: Files) -> mrd.Pool:
        return _load_pool(files.model(self.key))

    def is_of(self, normals: Sequence[Preparation]) -> bool:
        own = {member.preparation_id for member in self.members}
        return self.size == len(normals) and own == {normal.id for normal in normals}


class PoolMember(Table):
    __tablename__ = "pool_member"

    pool_id: Mapped[int] = mapped_column(ForeignKey(PoolVersion.id), index=True)
    preparation_id: Mapped[int] = mapped_column(ForeignKey(Preparation.id))


class PatientFit(Table):
    """The leukaemic phenotype of one diagnosis, as it stands out from one pool."""

    __tablename__ = "patient_model"
    __table_args__ = NUMBERS_NEVER_REUSED

    pool_id: Mapped[int] = mapped_column(ForeignKey(PoolVersion.id))
    preparation_id: Mapped[int] = mapped_column(ForeignKey(Preparation.id), index=True)
    preparation: Mapped[Preparation] = relationship()
    key: Mapped[str] = mapped_column(unique=True)
    summary: Mapped[str]

    def load(self, files: Files) -> mrd.PatientModel:
        return _load_patient(files.model(self.key))


@dataclass(frozen=True)
class Inputs:
    """What a sample would be counted against now."""

    sample: Sample
    normals: Sequence[Preparation]
    diagnosis: Sample | None

    def check_settled(self) -> None:
        for sample in self.sample, self.diagnosis, *(normal.sample for normal in self.normals):
            if sample:
                settled(sample)

    @property
    def obstacle(self) -> str:
        """Why nothing can be counted, and what is needed."""
        diagnosis = self.diagnosis
        if self.sample.problem:
            return self.sample.problem
        if self.sample.tube_id and not self.normals:
            return NO_NORMALS
        if diagnosis and diagnosis.problem:
            return f"The patient's diagnosis could not be prepared. {diagnosis.problem}"
        if diagnosis and diagnosis.preparation and diagnosis.preparation.cells < FEWEST_EVENTS:
            return (
                f"The patient's diagnosis has fewer than {FEWEST_EVENTS} cells. Add a longer "
                "acquisition, or remove it to search without one."
            )
        return ""


def choose_inputs(sample: Sample, cohort: Sequence[Sample]) -> Inputs:
    """Pick the normals of ``sample``'s tube, and its patient's last diagnosis before it."""
    patient, tube = sample.info.patient, [s for s in cohort if s.tube_id == sample.tube_id]
    own = [
        s for s in tube if patient and (s.info.patient, s.info.kind) == (patient, Kind.DIAGNOSIS)
    ]
    own.sort(key=lambda diagnosis: (in_time(diagnosis.info), diagnosis.id))
    earlier = [s for s in own if in_time(s.info) <= in_time(sample.info)] or own[:1]
    return Inputs(sample, choose_normals(tube, patient=patient), earlier[-1] if earlier else None)


def choose_normals(tube: Sequence[Sample], *, patient: str | None = None) -> list[Preparation]:
    """The pool for ``patient``, whose own marrows are left out: they could hide the disease.

    It is in the order of the files' hashes, so that the order of import changes no result.
    """
    normals = {s for s in tube if s.info.kind is Kind.NORMAL}
    return [
        normal.preparation
        for normal in sorted(normals, key=lambda sample: sample.sha256)
        if patient is None or normal.info.patient != patient
        if normal.preparation and normal.preparation.cells >= FEWEST_EVENTS
    ]


class UnsettledError(InputError):
    """A sample has yet to be prepared under its present panel and gates."""


def settled(sample: Sample) -> Preparation:
    """The sample's preparation, provided that it follows the present panel and gates."""
    preparation = sample.preparation
    if preparation and sample.tube and preparation.recipe == sample.recipe(sample.tube.current):
        return preparation
    raise UnsettledError(
        f"Sample {sample.id} has yet to be prepared under its panel and gates. Try again once the "
        "cohort's import has finished."
    )


def save_model(files: Files, key: str, model: object) -> None:
    """Write a pool, a patient's model or findings, so that no reader meets half a file."""
    with TemporaryDirectory(dir=files.folder("uploads")) as draft:
        mrd.save(model, Path(draft))
        for path in Path(draft).iterdir():
            with atomic_write(files.model(key) / path.name) as stream:
                stream.write(path.read_bytes())
