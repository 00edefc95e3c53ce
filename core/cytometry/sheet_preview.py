"""How each column and cell of a sample sheet is read, problems and all."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

from marrowmap.core.cytometry.dates import AmbiguousDateError, date_readings, parse_date
from marrowmap.core.cytometry.reading import distinct, quoted
from marrowmap.core.cytometry.sample import Kind, LabValue, SampleInfo
from marrowmap.core.cytometry.sheet_cells import (
    Meaning,
    fold,
    header_meaning,
    is_missing,
    parse_kind,
    parse_lab_value,
)
from marrowmap.core.cytometry.text import Line
from marrowmap.core.errors import InputError

Value: TypeAlias = str | Kind | datetime.date | LabValue | None
_LAST_RESORT = ("path", "acquisitiondate")


@dataclass(frozen=True)
class Column:
    header: str
    meaning: Meaning


@dataclass(frozen=True)
class Cell:
    text: str
    value: Value = None
    """None if the cell is blank or has a problem. Its ``str`` reads back as the same value."""
    problem: str = ""


@dataclass(frozen=True)
class Row:
    number: int
    """As the spreadsheet or editor shows it."""
    cells: tuple[Cell, ...]
    sample: SampleInfo
    """With a blank wherever a cell has a problem."""


@dataclass(frozen=True)
class Preview:
    columns: tuple[Column, ...]
    rows: tuple[Row, ...]
    day_first: bool | None
    """The order of day and month, as it was given or as the dates show it."""
    ambiguous_date: str | None
    """A date such as 03/04/2024 to ask the user about, if the order is needed and unknown."""

    @property
    def problems(self) -> list[str]:
        return [
            f"row {row.number}, column {quoted(column.header)}: {cell.problem}"
            for row in self.rows
            for column, cell in zip(self.columns, row.cells, strict=True)
            if cell.problem
        ]


def parse_cell(meaning: Meaning, text: str, *, day_first: bool | None = None) -> Value:
    """Read one cell of a column with the given meaning; None if blank."""
    text = text.strip()
    match meaning:
        case Meaning.KIND:
            return parse_kind(text)
        case Meaning.DATE:
            blank = is_missing(text) or text == "-"
            return None if blank else parse_date(text, day_first=day_first)
        case Meaning.MRD_MOLECULAR | Meaning.MRD_FLOW:
            value = parse_lab_value(text)
            # A transcript ratio may pass 100%, but a share of cells may not.
            if meaning is Meaning.MRD_FLOW and value and (value.percent or 0) > 100:
                raise InputError(f"{quoted(text)} is over 100% of the cells. Correct it.")
            return value
        case Meaning.FILE if not text or re.search(r"[\0-\x1f]", text):
            raise InputError("a file name is needed here. Add one, or delete the row.")
    # Two patients must not differ by what nobody can see.
    return (
        unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", " ".join(text.split()))) or None
    )


def preview_lines(
    headers: Sequence[str], lines: Sequence[Line], *, day_first: bool | None = None
) -> Preview:
    """Read rows of text, each with a cell for every header. One header has to mean the file."""
    texts = [[line.cells[i] for line in lines] for i in range(len(headers))]
    meanings = _meanings(headers, texts)
    columns = tuple(map(Column, distinct(headers), meanings))
    meant = dict(zip(meanings, texts, strict=True))
    dates = meant.get(Meaning.DATE, [])
    if day_first is None and dates:
        day_first = _date_order(headers[meanings.index(Meaning.DATE)], dates)

    cells = []
    for meaning, column in zip(meanings, texts, strict=True):
        read = [_cell(partial(parse_cell, meaning, day_first=day_first), text) for text in column]
        if meaning is Meaning.FILE:
            read = _flag_repeats(read, lines)
        elif meaning is Meaning.MRD_MOLECULAR:
            read = _flag_thousands(read, [*column, *meant.get(Meaning.MRD_FLOW, [])])
        cells.append(read)
    rows = tuple(
        Row(line.number, row, _sample(columns, row))
        for line, row in zip(lines, zip(*cells, strict=True), strict=True)
    )
    return Preview(columns, rows, day_first, _ambiguous(dates) if day_first is None else None)


def _meanings(headers: Sequence[str], texts: Sequence[Sequence[str]]) -> list[Meaning]:
    """Give each meaning to one column at most. Its own name beats a synonym."""
    claimed = [header_meaning(header) for header in headers]
    meanings = [Meaning.LABEL] * len(headers)
    for meaning in Meaning:
        claims = [i for i, claim in enumerate(claimed) if claim is meaning is not Meaning.LABEL]
        if own := [i for i in claims if fold(headers[i]) == fold(meaning)]:
            claims = own
        elif meaning is Meaning.KIND:  # "Type" may as well be blood or marrow.
            claims = [i for i in claims if _holds_kinds(texts[i])]
        claims = [i for i in claims if fold(headers[i]) not in _LAST_RESORT] or claims
        if len(claims) > 1:
            both = " and ".join(quoted(headers[i]) for i in claims[:2])
            raise InputError(f"the columns {both} both mean {meaning}. Rename one of them.")
        for i in claims:
            meanings[i] = meaning
    return meanings


def _holds_kinds(texts: Sequence[str]) -> bool:
    cells = [_cell(parse_kind, text) for text in texts]
    return sum(bool(cell.value) for cell in cells) > sum(bool(cell.problem) for cell in cells)


def _cell(parse: Callable[[str], Value], text: str) -> Cell:
    try:
        return Cell(text, parse(text))
    except InputError as error:
        return Cell(text, problem=str(error))


def _date_order(header: str, dates: Sequence[str]) -> bool | None:
    """Whether days come first, if dates such as 25/03/2024 or the header all say the same."""
    orders = {next(iter(readings)) for readings in map(date_readings, dates) if len(readings) == 1}
    orders |= {
        hint != "mmdd" for hint in re.findall("(?<!yy)(?:ddmm|jjmm|ttmm|mmdd)", fold(header))
    }
    return orders.pop() if len(orders) == 1 else None


def _ambiguous(dates: Sequence[str]) -> str | None:
    for text in dates:
        try:
            parse_date(text)
        except AmbiguousDateError as error:
            return error.example
        except InputError:
            continue
    return None


def _flag_repeats(cells: Sequence[Cell], lines: Sequence[Line]) -> list[Cell]:
    first: dict[Value, int] = {}
    return [
        replace(cell, problem=f"row {earlier} has the same file. Delete one of the rows.")
        if cell.value and (earlier := first.setdefault(cell.value, line.number)) != line.number
        else cell
        for cell, line in zip(cells, lines, strict=True)
    ]


def _flag_thousands(cells: Sequence[Cell], results: Sequence[str]) -> list[Cell]:
    """Doubt 1,234 unless other results have decimal commas, and 1.234 where they do."""
    grouped = re.compile(r"(?<![0-9.,])[1-9][0-9]{0,2}([.,])[0-9]{3}(?![0-9.,eE])")
    plain = " ".join(text for text in results if not grouped.search(text))
    marks = set(re.findall(r"[0-9]([.,])[0-9]", plain)) or {"."}
    advice = "could be in thousands. Remove the separator or, if it is a decimal, end it with a 0."
    return [
        Cell(cell.text, problem=f"{quoted(cell.text)} {advice}")
        if (match := grouped.search(cell.text)) and match[1] not in marks
        else cell
        for cell in cells
    ]


def _sample(columns: Sequence[Column], cells: Sequence[Cell]) -> SampleInfo:
    fields: dict[str, Any] = {}
    labels = {}
    for column, cell in zip(columns, cells, strict=True):
        if column.meaning is not Meaning.LABEL:
            fields[column.meaning] = (
                cell.text.strip() if column.meaning is Meaning.FILE else cell.value
            )
        elif cell.value is not None:
            labels[column.header] = str(cell.value)
    return SampleInfo(**fields, labels=labels)
