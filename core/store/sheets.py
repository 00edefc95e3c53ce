"""A cohort's sample sheets, and filling in its samples from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from enum import StrEnum

from sqlalchemy import ForeignKey, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.cytometry.sample_table import Field, table_fields
from marrowmap.core.cytometry.sheet_matching import Matches, match_files
from marrowmap.core.cytometry.sheet_preview import Preview
from marrowmap.core.cytometry.sheets import preview_sheet
from marrowmap.core.store import audit
from marrowmap.core.store.base import NUMBERS_NEVER_REUSED, Table
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.files import Files
from marrowmap.core.store.samples import Sample, cohort_samples


class SheetState(StrEnum):
    NEW = "new"
    WAITING = "waiting"
    """It has a cell that cannot be read, or would overwrite something: a person must look."""
    APPLIED = "applied"
    DISCARDED = "discarded"


class SampleSheet(Table):
    __tablename__ = "sheet"
    __table_args__ = NUMBERS_NEVER_REUSED

    cohort_id: Mapped[int] = mapped_column(ForeignKey(Cohort.id), index=True)
    name: Mapped[str]
    sha256: Mapped[str]
    day_first: Mapped[bool | None]
    state: Mapped[SheetState] = mapped_column(default=SheetState.NEW)


@dataclass(frozen=True)
class Reading:
    """A sheet set against the samples that the cohort has now."""

    preview: Preview
    samples: Sequence[Sample]
    matches: Matches

    def updates(self) -> dict[Sample, SampleInfo]:
        """What the sheet would make of each sample that it lists. A blank cell erases nothing."""
        updates = {}
        for row, index in self.matches.files.items():
            sample, listed = self.samples[index], self.preview.rows[row].sample
            given = {f.name: value for f in fields(listed) if (value := getattr(listed, f.name))}
            given |= {"file": sample.info.file, "labels": {**sample.info.labels, **listed.labels}}
            updates[sample] = replace(sample.info, **given)
        return updates

    def overwrites(self) -> list[tuple[Sample, Field, str, str]]:
        """Each value that it would replace: the sample, the field, the old text and the new."""
        return [
            (sample, field, old, field.text(info))
            for sample, info in self.updates().items()
            for field in table_fields([sample.info])
            if (old := field.text(sample.info)) not in ("", field.text(info))
        ]


def read(db: Session, files: Files, sheet: SampleSheet) -> Reading:
    preview = preview_sheet(
        files.original(sheet.sha256), name=sheet.name, day_first=sheet.day_first
    )
    samples = cohort_samples(db, sheet.cohort_id)
    listed = [row.sample.file for row in preview.rows]
    matches = match_files(listed, [sample.info.file for sample in samples], sheet=sheet.name)
    return Reading(preview, samples, matches)


def apply(
    db: Session,
    sheet: SampleSheet,
    reading: Reading,
    user: str,
    *,
    only: Collection[Sample] | None = None,
) -> None:
    sheet.state = SheetState.APPLIED
    changed = []
    for sample, info in reading.updates().items():
        if (only is None or sample in only) and sample.info != info:
            sample.info = info
            changed.append(sample.id)
    if changed:
        audit.record(db, user, "changed", audit.name_samples(changed), f"from sheet {sheet.id}")


def cohort_sheets(db: Session, cohort_id: int) -> Sequence[SampleSheet]:
    query = select(SampleSheet).filter_by(cohort_id=cohort_id).order_by(SampleSheet.id)
    return db.scalars(query.where(SampleSheet.state != SheetState.DISCARDED)).all()


def apply_pending(db: Session, files: Files, cohort_id: int, user: str) -> None:
    """Look new samples up in the applied sheets, then apply each new sheet that is beyond doubt.

    Call it once a batch has all arrived: only then can two files be seen to fit one row.
    """
    db.expire_all()
    fresh = {sample for sample in cohort_samples(db, cohort_id) if sample.awaits_sheets}
    for sheet in cohort_sheets(db, cohort_id):
        if sheet.state is SheetState.APPLIED and fresh:
            apply(db, sheet, read(db, files, sheet), user, only=fresh)
        elif sheet.state is SheetState.NEW:
            reading = read(db, files, sheet)
            sheet.state = SheetState.WAITING
            if not reading.preview.problems and not reading.overwrites():
                apply(db, sheet, reading, user)
    for sample in fresh:
        sample.awaits_sheets = False
