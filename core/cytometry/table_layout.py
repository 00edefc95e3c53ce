"""Working out, from its first rows, how a table of events is laid out."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from marrowmap.core.cytometry.reading import check_size, quoted
from marrowmap.core.cytometry.text import DELIMITERS, Line, split
from marrowmap.core.errors import InputError

HEAD_BYTES = 2**18
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", "#NUM!", "#DIV/0!")
GROUPING = " '’\u00a0\u202f"
"""What may separate thousands, besides whichever of point and comma is not the decimal mark."""

_NUMBER = re.compile(
    rf"[-+−]?([.,]?[0-9][0-9.,{GROUPING}]*([eE][-+−]?[0-9]+)?|inf(inity)?)", re.IGNORECASE
)
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_DATE = re.compile(r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{2,4}")
_SAMPLED_CELLS = 4_000
_NOT_A_TABLE = (
    "it is not an FCS or LMD file, nor a table of events with a header and a column of numbers "
    "for each channel. Export it as FCS or CSV."
)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    skip: int
    """The lines before the first event."""
    headers: tuple[str, ...]
    labels: tuple[str, ...]
    """A second row of headers, or blanks."""
    numeric: tuple[int, ...]
    """The columns that are not text. Some may prove to be empty, or row numbers."""


def find_layout(text: str) -> Layout:
    """The layout of a table that starts with ``text``."""
    for delimiter in (*DELIMITERS, " "):
        lines = _sample(text, delimiter)
        later = lines[len(lines) // 2 :]  # Past any title.
        width = Counter(len(line.cells) for line in later).most_common(1)[0][0] if lines else 0
        body = [line.cells for line in later if len(line.cells) == width]
        columns = list(zip(*body, strict=True))
        numbers = [
            i for i, column in enumerate(columns) if _count_numbers(column) > _count_text(column)
        ]
        if width > 1 and numbers:
            break
    else:
        raise InputError(_NOT_A_TABLE)
    check_size(0, width)

    start = next((i for i, line in enumerate(lines) if _is_event(line, numbers)), 0)
    if start == 0:
        raise InputError("its columns have no header. Add a first row that names the channels.")
    events = [line.cells for line in lines[start:] if len(line.cells) == width]
    columns = list(zip(*events or body, strict=True))
    headers, labels = _headers(lines[:start], columns, numbers)
    numeric = [
        i for i, column in enumerate(columns) if _count_numbers(column) >= _count_text(column)
    ]
    decimal = _decimal_mark([cell for i in numeric for cell in columns[i]], delimiter)
    return Layout(delimiter, decimal, lines[start].number - 1, headers, labels, tuple(numeric))


def _sample(text: str, delimiter: str) -> list[Line]:
    lines: list[Line] = []
    if delimiter in text:
        cells = 0
        for line in split(text, delimiter):
            lines.append(line)
            cells += len(line.cells)
            if cells > _SAMPLED_CELLS and len(lines) >= 200:
                break
    return lines


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and not _DATE.fullmatch(cell)


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(map(_is_number, cells))


def _count_text(cells: Sequence[str]) -> int:
    return sum(cell not in MISSING and not _is_number(cell) for cell in cells)


def _is_event(line: Line, numbers: Sequence[int]) -> bool:
    return 2 * _count_numbers([line.cells[i] for i in numbers if i < len(line.cells)]) > len(
        numbers
    )


def _headers(
    above: Sequence[Line], columns: Sequence[Sequence[str]], numbers: Sequence[int]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The header and any second header under it, each with a cell for every column."""
    last = above[-1]
    headers = last.cells
    while len(headers) > len(columns) and not headers[-1]:
        headers = headers[:-1]
    if len(headers) == len(columns) - 1:
        if not any(columns[-1]):
            headers = [*headers, ""]
        elif _are_row_names(columns[0]):  # R's write.table has no header over them.
            headers = ["", *headers]
    if len(headers) != len(columns):
        raise InputError(
            f"the header on line {last.number} has {len(headers)} cells, but the rows have "
            f"{len(columns)}. If commas separate both columns and decimals, export it with tabs."
        )
    if len(above) > 1 and len(upper := above[-2].cells) == len(headers):
        names = [upper[i] for i in numbers if headers[i]]
        if len(names) > 1 and _count_text(names) == len(set(names)) == len(names):
            return tuple(upper), tuple(headers)
    return tuple(headers), ("",) * len(headers)


def _are_row_names(cells: Sequence[str]) -> bool:
    if all(cell.isdecimal() for cell in cells):
        return len(set(map(int, cells))) == len(cells) and (
            all(int(a) < int(b) for a, b in itertools.pairwise(cells))
        )
    return _count_text(cells) == len(set(cells)) == len(cells)


def _decimal_mark(cells: Sequence[str], delimiter: str) -> str:
    """Point or comma, from the numbers that can be read in only one way."""
    shown: dict[str, str] = {}
    doubtful = ""
    for cell in filter(_is_number, cells):
        marks = re.findall("[.,]", cell)
        if _MAYBE_THOUSANDS.fullmatch(cell):
            doubtful = doubtful or cell
        elif marks:
            repeated = marks.count(marks[-1]) > 1
            shown.setdefault({".": ",", ",": "."}[marks[-1]] if repeated else marks[-1], cell)
    if len(shown) > 1:
        raise InputError(
            f"it has both decimal points and decimal commas, as in {quoted(shown['.'])} and "
            f"{quoted(shown[','])}. Export it again with one of them."
        )
    if doubtful and not shown and not (delimiter in ", " and "." in doubtful):
        raise InputError(
            f"{quoted(doubtful)} could be a decimal or be in thousands. Export it again without "
            "thousands separators, or with more decimal places."
        )
    return next(iter(shown), ".")
