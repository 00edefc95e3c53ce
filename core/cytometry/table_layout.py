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
_SAMPLED_CELLS = 1_000
_NOT_A_TABLE = (
    "it is not an FCS or LMD file, nor a table of events with a header and a column of numbers "
    "for each channel. Export it as FCS or CSV."
)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    decimal: str
    """Point or comma, or blank if the first rows show neither."""
    skip: int
    """The lines before the first event."""
    headers: tuple[str, ...]
    labels: tuple[str, ...]
    """A second row of headers, or blanks."""
    numeric: tuple[int, ...]
    """The columns that are not text. Some may prove to be empty, or row numbers."""


@dataclass(frozen=True)
class _Reading:
    """The first rows as one delimiter splits them."""

    delimiter: str
    lines: list[Line]
    width: int
    numbers: list[int]
    """The columns that mostly hold numbers."""


def find_layout(text: str) -> Layout:
    """The layout of a table that starts with ``text``."""
    reading = max((_try(text, each) for each in DELIMITERS), key=lambda r: len(r.numbers))
    if not reading.numbers:
        reading = _try(text, " ")
    if len(reading.numbers) < (2 if reading.delimiter == " " else 1):
        raise InputError(_NOT_A_TABLE)
    check_size(0, reading.width)

    lines, start = reading.lines, _first_event(reading)
    events = [line.cells for line in lines[start:] if len(line.cells) == reading.width]
    columns = list(zip(*events, strict=True))
    if not columns:
        raise InputError(_NOT_A_TABLE)
    first_is_quoted = re.search(rf'[\r\n]"{re.escape(events[0][0])}"', text) is not None
    headers, labels = _headers(lines[:start], columns, reading.numbers, first_is_quoted)
    numeric = [i for i, cells in enumerate(columns) if _count_numbers(cells) >= _count_text(cells)]
    decimal = _decimal_mark([columns[i] for i in numeric], reading.delimiter)
    skip = lines[start].number - 1
    return Layout(reading.delimiter, decimal, skip, headers, labels, tuple(numeric))


def _try(text: str, delimiter: str) -> _Reading:
    lines = _sample(text, delimiter)
    later = lines[len(lines) // 2 :]  # Past any title.
    width = Counter(len(line.cells) for line in later).most_common(1)[0][0] if lines else 0
    body = [line.cells for line in later if len(line.cells) == width > 1]
    columns = enumerate(zip(*body, strict=True))
    numbers = [i for i, cells in columns if _count_numbers(cells) > _count_text(cells)]
    return _Reading(delimiter, lines, width, numbers)


def _sample(text: str, delimiter: str) -> list[Line]:
    lines: list[Line] = []
    if delimiter in text:
        cells = 0
        for line in split(text, delimiter):
            lines.append(line)
            cells += len(line.cells)
            if cells > _SAMPLED_CELLS and len(lines) >= 120:
                break
    return lines


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and not _DATE.fullmatch(cell)


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(map(is_number, cells))


def _count_text(cells: Sequence[str]) -> int:
    return sum(cell not in MISSING and not is_number(cell) for cell in cells)


def _first_event(reading: _Reading) -> int:
    rows = [
        [line.cells[i] for i in reading.numbers if i < len(line.cells)] for line in reading.lines
    ]
    is_event = [2 * _count_numbers(row) > len(reading.numbers) for row in rows]
    start = is_event.index(True) if any(is_event) else 0
    while start > 0 and not _count_text(rows[start - 1]):  # Events with many values missing.
        start -= 1
    if start == 0:
        raise InputError("its columns have no header. Add a first row that names the channels.")
    return start


def _headers(
    above: Sequence[Line],
    columns: Sequence[Sequence[str]],
    numbers: Sequence[int],
    first_is_quoted: bool,
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The header and any row of labels under it, each with a cell for every column."""
    last = above[-1]
    headers = last.cells[: len(columns)] if not any(last.cells[len(columns) :]) else last.cells
    if len(headers) == len(columns) - 1:
        if not any(columns[-1]):
            headers = [*headers, ""]
        elif _are_row_names(columns[0], first_is_quoted):  # R's write.table leaves them unheaded.
            headers = ["", *headers]
    if len(headers) != len(columns):
        raise InputError(
            f"the header on line {last.number} has {len(headers)} cells, but the rows have "
            f"{len(columns)}. If commas separate both columns and decimals, export it with tabs."
        )
    own = [headers[i] for i in numbers if headers[i]]
    if _count_numbers(own):
        raise InputError(
            f"line {last.number} has both names and numbers, so it is neither a header nor an "
            "event. Correct or delete it."
        )
    blanks = ("",) * len(headers)
    if len(above) > 1 and len(upper := above[-2].cells) == len(headers):
        names = [upper[i] for i in numbers if i > 0]
        if len(names) > 1 and _count_text(names) == len(names):
            are_units = 2 * len(set(own)) <= len(own)
            return tuple(upper), blanks if are_units else tuple(headers)
    return tuple(headers), blanks


def _are_row_names(cells: Sequence[str], quoted_in_file: bool) -> bool:
    if len(set(cells)) < len(cells):
        return False
    if quoted_in_file or _count_text(cells) == len(cells):
        return True
    whole = all(re.fullmatch("[0-9]{1,10}", cell) for cell in cells)
    return whole and all(int(a) < int(b) for a, b in itertools.pairwise(cells))


def _decimal_mark(columns: Sequence[Sequence[str]], delimiter: str) -> str:
    """Point or comma, from the numbers that can be read in only one way."""
    shown: dict[str, str] = {}
    doubtful = ""
    for cell in filter(is_number, itertools.chain(*columns)):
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
        if any(map(_is_in_thousands, columns)):
            return "." if "," in doubtful else ","
        raise InputError(
            f"{quoted(doubtful)} could be a decimal or be in thousands. Export it again without "
            "thousands separators, or with more decimal places."
        )
    return next(iter(shown), "." if doubtful else "")


def _is_in_thousands(cells: Sequence[str]) -> bool:
    """No format for decimals writes both 846 and 1,230: it would be 846,000, or else 1,23."""
    marked = [cell for cell in cells if _MAYBE_THOUSANDS.fullmatch(cell)]
    whole = [len(cell) for cell in cells if cell.isdecimal()]
    return len(marked) >= 10 and any(c.endswith("0") for c in marked) and max(whole, default=0) == 3
