"""Sample sheets: the CSV file or workbook in which a lab says what each of its files is."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from marrowmap.core.cytometry import limits
from marrowmap.core.cytometry.dates import AmbiguousDateError
from marrowmap.core.cytometry.formats import Container, container
from marrowmap.core.cytometry.reading import naming, quoted
from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.cytometry.sheet_cells import Meaning, header_meaning
from marrowmap.core.cytometry.sheet_matching import locate
from marrowmap.core.cytometry.sheet_preview import Column, Preview, preview_lines
from marrowmap.core.cytometry.table_layout import is_number
from marrowmap.core.cytometry.text import DELIMITERS, Line, read_text, split
from marrowmap.core.errors import InputError
from marrowmap.core.export import original_text

_TITLE_ROWS = 50
_NO_HEADER = "no column is headed “file”. Add one that names each sample's file."


@dataclass(frozen=True)
class Sheet:
    name: str
    samples: tuple[SampleInfo, ...]
    columns: tuple[Column, ...]
    """The sheet's own headers, each with what it was taken to mean."""
    cells: tuple[tuple[str, ...], ...]
    """The text of each sample's row."""


def read_sheet(path: Path, *, name: str | None = None, day_first: bool | None = None) -> Sheet:
    """Read a sheet in which every cell has to make sense.

    Raises ``AmbiguousDateError`` where the dates need ``day_first`` and do not show it.
    """
    name = name or path.name
    preview = preview_sheet(path, name=name, day_first=day_first)
    if problems := preview.problems:
        more = [f"…and {len(problems) - 5} more."] if len(problems) > 5 else []
        message = "\n".join([*(f"{name}: {problem}" for problem in problems[:5]), *more])
        if preview.ambiguous_date:
            raise AmbiguousDateError(message, example=preview.ambiguous_date)
        raise InputError(message)
    return Sheet(
        name,
        tuple(row.sample for row in preview.rows),
        preview.columns,
        tuple(tuple(cell.text for cell in row.cells) for row in preview.rows),
    )


def preview_sheet(path: Path, *, name: str | None = None, day_first: bool | None = None) -> Preview:
    """Read a sheet, noting each bad cell. Raises only where its rows and columns are in doubt."""
    with naming(name or path.name):
        form = container(path)
        if form not in (Container.TEXT, Container.WORKBOOK):
            raise InputError(f"it is {form}, not a sample sheet. Choose a CSV or xlsx file.")
        if path.stat().st_size > limits.SHEET_BYTES:
            raise InputError(
                f"it is past the limit of {limits.SHEET_BYTES >> 20} MB for a sheet. Split it."
            )
        lines = _workbook_lines(path) if form is Container.WORKBOOK else _text_lines(path)
        return preview_lines(*_rectangle(lines), day_first=day_first)


def sample_paths(sheet: Sheet, sheet_path: Path) -> list[Path]:
    """Each sample's file, which the sheet gives as an absolute path or relative to itself."""
    with naming(sheet.name):
        paths = [locate(sample.file, sheet_path.parent) for sample in sheet.samples]
        listed: dict[Path, str] = {}
        for sample, path in zip(sheet.samples, paths, strict=True):
            if (other := listed.setdefault(path.resolve(), sample.file)) != sample.file:
                raise InputError(
                    f"{quoted(other)} and {quoted(sample.file)} are one file. Delete one row."
                )
    return paths


def looks_like_sheet(path: Path, form: Container) -> bool:
    """Whether a table lists samples, even with its file column missing, and not events."""
    if form is Container.WORKBOOK:
        from marrowmap.core.cytometry.workbooks import read_worksheets  # Slow to import.

        tables = list(read_worksheets(path, most_rows=_TITLE_ROWS).values())
    else:
        text, _ = read_text(path, most=2**14)
        tables = [list(itertools.islice(split(text, each), _TITLE_ROWS)) for each in DELIMITERS]
    return any(map(_lists_samples, tables))


def _lists_samples(lines: Sequence[Line]) -> bool:
    for place, line in enumerate(lines):
        meanings = [header_meaning(cell) for cell in line.cells[: limits.CHANNELS]]
        if Meaning.FILE not in meanings and len(set(meanings) - {Meaning.LABEL}) < 2:
            continue
        if any(cell.casefold().endswith((".fcs", ".lmd")) for cell in line.cells):
            continue  # A title over a table of events: "File:", "a.fcs".
        rows = [row.cells for row in lines[place + 1 :]]
        cells = [cell for row in rows for cell in row if cell]
        if 2 * sum(map(is_number, cells)) <= len(cells):
            return True
        if Meaning.FILE in meanings and sum(map(bool, rows[-1])) <= sum(map(bool, line.cells)) + 1:
            # Events may have a column that names their file too, but there it repeats.
            files = [row[i] for row in rows if (i := meanings.index(Meaning.FILE)) < len(row)]
            return 2 * len(set(files)) > len(files)
    return False


def _find_header(lines: Iterable[Line]) -> tuple[tuple[int, int], int] | None:
    """How much the likeliest header looks like one, and its place among the first ``lines``."""
    found = []
    for place, line in enumerate(itertools.islice(lines, _TITLE_ROWS)):
        meanings = set(map(header_meaning, line.cells[: limits.SHEET_COLUMNS]))
        if Meaning.FILE in meanings:
            found.append(((len(meanings - {Meaning.LABEL}), sum(map(bool, line.cells))), place))
    return max(found, key=lambda header: header[0], default=None)


def _text_lines(path: Path) -> list[Line]:
    text, _ = read_text(path, most=limits.SHEET_BYTES)
    headers = {each: found for each in DELIMITERS if (found := _find_header(split(text, each)))}
    if not headers:
        raise InputError(_NO_HEADER)
    delimiter = max(headers, key=lambda each: headers[each][0])
    place = headers[delimiter][1]
    title = next(itertools.islice(split(text, delimiter), place, None)).number - 1
    lines = split(text, delimiter, strict=True, skip=title)
    return [
        Line(line.number, [_unwrap(cell) for cell in line.cells])
        for line in itertools.islice(lines, limits.SHEET_ROWS + 2)
    ]


def _unwrap(cell: str) -> str:
    """Remove what keeps Excel from reading text as a number or a formula."""
    return match[1] if (match := re.fullmatch(r'="([^"]*)"', cell)) else original_text(cell)


def _workbook_lines(path: Path) -> list[Line]:
    from marrowmap.core.cytometry.workbooks import read_worksheets  # Slow to import.

    worksheets = read_worksheets(path, most_rows=_TITLE_ROWS + limits.SHEET_ROWS + 2)
    found = {
        title: lines[header[1] :]
        for title, lines in worksheets.items()
        if (header := _find_header(lines))
    }
    if not found:
        raise InputError(_NO_HEADER)
    filled = [title for title, lines in found.items() if len(lines) > 1] or list(found)[:1]
    if len(filled) > 1:
        both = " and ".join(map(quoted, filled[:2]))
        raise InputError(f"the worksheets {both} both list files. Hide or delete all but one.")
    return found[filled[0]]


def _rectangle(lines: Sequence[Line]) -> tuple[list[str], list[Line]]:
    """The headers, and the rows under them with one cell for each."""
    headers = lines[0].cells
    rows = [line for line in lines[1:] if line.cells != headers]
    if not rows:
        raise InputError("it lists no samples. Add a row for each file.")
    if len(lines) - 1 > limits.SHEET_ROWS:
        raise InputError(f"it is past the limit of {limits.SHEET_ROWS:,} rows. Split it.")
    numbered = all(row.cells[0].isdigit() for row in rows)
    if {len(row.cells) for row in rows} == {len(headers) + 1}:
        if numbered and len({row.cells[0] for row in rows}) == len(rows):
            headers = ["", *headers]  # R's write.table has no header over its row numbers.
        elif not any(row.cells[-1] for row in rows):
            headers = [*headers, ""]
    for row in rows:
        if len(row.cells) > len(headers):
            raise InputError(
                f"row {row.number} has more cells than the header. Put quotation marks around "
                "any value with a comma in it, such as 0,15."
            )

    filled = {i for row in rows for i, cell in enumerate(row.cells) if cell}
    keep = [i for i, h in enumerate(headers) if h or (i in filled and not (i == 0 and numbered))]
    if len(keep) > limits.SHEET_COLUMNS:
        raise InputError(f"it is past the limit of {limits.SHEET_COLUMNS} columns. Delete some.")
    return [" ".join(headers[i].split()) or f"Column {i + 1}" for i in keep], [
        Line(row.number, [row.cells[i] if i < len(row.cells) else "" for i in keep]) for row in rows
    ]
