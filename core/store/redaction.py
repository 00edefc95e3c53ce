"""Taking a patient's identifier out of what is shared with others: sheets, notes and messages."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy import JSON, String, TypeDecorator, select, update
from sqlalchemy.orm import Session

from marrowmap.core.atomic import atomic_write
from marrowmap.core.cytometry.sheet_cells import Meaning
from marrowmap.core.cytometry.sheet_matching import match_files
from marrowmap.core.cytometry.sheet_preview import Cell, Preview, Row
from marrowmap.core.cytometry.sheets import preview_sheet
from marrowmap.core.errors import InputError
from marrowmap.core.export import csv_bytes
from marrowmap.core.store import rule_sets
from marrowmap.core.store.base import Table
from marrowmap.core.store.cohorts import Cohort
from marrowmap.core.store.files import Files
from marrowmap.core.store.jobs import ACTIVE, Job
from marrowmap.core.store.samples import Sample
from marrowmap.core.store.sheets import SampleSheet
from marrowmap.core.store.uploads import Upload

_GONE = "[deleted]"
_NOTES = {"reason", "message", "problem", "comment"}
"""The columns, in whatever table, that hold free text."""


def mentions(text: str, patient: str) -> bool:
    return _redacted(text, patient) != text


def count_rows(
    db: Session, files: Files, cohort: Cohort, patient: str, samples: Sequence[Sample]
) -> int:
    previews = (_preview(files, sheet) for sheet in _sheets(db, cohort))
    return sum(len(p.rows) - len(_others(db, cohort, p, patient, samples)) for p in previews)


def rewrite_sheets(
    db: Session, files: Files, cohort: Cohort, patient: str, samples: Sequence[Sample]
) -> set[str]:
    """Replace each of the cohort's sheets by a plain table of its other rows; give the old hashes.

    All are replaced, since a title line or a hidden worksheet may name the patient too.
    """

    def text(meaning: Meaning, cell: Cell) -> str:
        # Values are written as read, since the rows that showed how to read them may be going.
        as_typed = cell.value is None or meaning is Meaning.FILE
        written = cell.text if as_typed else str(cell.value)
        return _redacted(written, patient) if meaning is Meaning.LABEL else written

    replaced = set()
    for sheet in _sheets(db, cohort):
        replaced.add(sheet.sha256)
        preview = _preview(files, sheet)
        meanings = [column.meaning for column in preview.columns]
        others = _others(db, cohort, preview, patient, samples)
        if not others:
            db.delete(sheet)
            continue
        rows = [list(map(text, meanings, row.cells)) for row in others]
        content = csv_bytes([column.header for column in preview.columns], rows)
        sheet.name, sheet.day_first = _redacted(sheet.name, patient), preview.day_first
        sheet.sha256 = hashlib.sha256(content).hexdigest()
        with atomic_write(files.original(sheet.sha256)) as stream:
            stream.write(content)
    return replaced


def redact_notes(db: Session, patient: str) -> None:
    for table in Table.metadata.sorted_tables:
        notes = [column for column in table.c if column.name in _NOTES]
        for column in [table.c.name, *notes] if table is Upload.__table__ else notes:
            for number, text in db.execute(select(table.c.id, column)).all():
                if isinstance(text, str) and mentions(text, patient):
                    row = update(table).where(table.c.id == number)
                    db.execute(row.values({column: _redacted(text, patient)}))
    rule_sets.redact(db, lambda text: _redacted(text, patient))
    for sample in db.scalars(select(Sample)):
        labels = {name: _redacted(text, patient) for name, text in sample.info.labels.items()}
        sample.info = replace(sample.info, labels=labels)
    for job in db.scalars(select(Job).where(Job.state.not_in(ACTIVE))):
        job.arguments = {
            name: _redacted(value, patient) if isinstance(value, str) else value
            for name, value in job.arguments.items()
        }


def remaining(db: Session, patient: str) -> list[str]:
    """The rows that still have the identifier in them, such as "sample 12"."""
    found = []
    for table in Table.metadata.sorted_tables:
        texts = [c.cast(String) for c in table.c if _holds_text(c.type)]
        for number, *values in db.execute(select(table.c.id, *texts).order_by(table.c.id)):
            if any(mentions(_unescaped(value), patient) for value in values if value):
                found.append(f"{table.name.replace('_', ' ')} {number}")
    return found


def _holds_text(kind: object) -> bool:
    return isinstance(kind.impl if isinstance(kind, TypeDecorator) else kind, String | JSON)


def _unescaped(text: str) -> str:
    return re.sub(r"\\u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), text)


def _redacted(text: str, patient: str) -> str:
    """An identifier such as 7 or AB is left alone: in free text it mostly means other things."""
    mixed = re.search(r"\d", patient) and re.search(r"[^\W\d]", patient)
    if len(patient) < (3 if mixed else 5):
        return text
    return re.sub(rf"(?<![^\W_]){re.escape(patient)}(?![^\W_])", _GONE, text, flags=re.IGNORECASE)


def _sheets(db: Session, cohort: Cohort) -> Sequence[SampleSheet]:
    return db.scalars(select(SampleSheet).filter_by(cohort_id=cohort.id)).all()


def _preview(files: Files, sheet: SampleSheet) -> Preview:
    return preview_sheet(files.original(sheet.sha256), name=sheet.name, day_first=sheet.day_first)


def _others(
    db: Session, cohort: Cohort, preview: Preview, patient: str, samples: Sequence[Sample]
) -> list[Row]:
    """The rows that name neither the patient nor one of their ``samples``' files."""
    everyone = db.scalars(select(Sample).filter_by(cohort_id=cohort.id)).all()
    theirs = set()
    with suppress(InputError):
        listed = [row.sample.file for row in preview.rows]
        matches = match_files(listed, [sample.info.file for sample in everyone], sheet="")
        theirs = {row for row, index in matches.files.items() if everyone[index] in samples}
    rows = enumerate(preview.rows)
    return [row for index, row in rows if index not in theirs and row.sample.patient != patient]
