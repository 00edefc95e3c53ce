"""Text files, as spreadsheets and people save them."""

import csv
import io
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from marrowmap.core.errors import InputError

DELIMITERS = "\t;|,"
# A few accents cannot tell one Latin code page from another, so only the commonest is offered.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251"]


@dataclass(frozen=True)
class Line:
    """One row of a table, as text."""

    number: int
    """Counted from 1, as an editor or a spreadsheet shows it."""
    cells: list[str]


def read_text(path: Path, *, most: int) -> tuple[str, str]:
    """The whole lines in a file's first ``most`` bytes, and their encoding."""
    with path.open("rb") as file:
        data = file.read(most)
        whole = not file.read(1)
    if not whole and b"\0" not in data:  # Never cut a UTF-8 character in two.
        data = data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1)
    # The library ranks by how much the result is like prose, which no table of numbers is.
    match = min(matches, key=lambda m: ("\0" in str(m), m.encoding != "utf_8"), default=None)
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            "it is not an FCS, LMD, CSV or xlsx file. Export it in one of those formats."
        )
    if not whole:
        text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
    return text.removeprefix("\ufeff"), match.encoding


def split(text: str, delimiter: str, *, strict: bool = False, skip: int = 0) -> Iterator[Line]:
    """The rows that are not blank, after ``skip`` lines, with their cells trimmed."""
    source = itertools.islice(io.StringIO(text, newline=""), skip, None)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = skip + 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield Line(number, cells)
            number = skip + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"line {number} has a stray quotation mark or an overlong cell. Correct it."
        ) from None
