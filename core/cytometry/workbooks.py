"""Excel workbooks, read as the text that their cells show."""

import datetime
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from marrowmap.core.cytometry import limits
from marrowmap.core.cytometry.archives import check_expansion, open_zip
from marrowmap.core.cytometry.text import Line
from marrowmap.core.errors import InputError

_EXCEL_ROWS = 2**20
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_LITERAL = re.compile(r'"[^"]*"|\\.')


def read_worksheets(path: Path, *, most_rows: int = _EXCEL_ROWS) -> dict[str, list[Line]]:
    """The first rows that are not blank in each visible worksheet, by its title."""
    with open_zip(path) as archive, path.open("rb") as file, warnings.catch_warnings():
        check_expansion(archive, path, most=limits.WORKBOOK_BYTES)
        warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions.
        try:
            values = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            return {
                sheet.title: _lines(sheet, archive, most_rows)
                for sheet in values.worksheets
                if sheet.sheet_state == "visible"
            }
        except InputError:
            raise
        except Exception as error:  # openpyxl lets every kind of error through.
            raise InputError("the workbook is damaged. Save it again from Excel.") from error


def _lines(sheet: Any, archive: zipfile.ZipFile, most_rows: int) -> list[Line]:
    # The read-only mode, whose memory is bounded, tells of neither merged cells nor formulas.
    xml = archive.read(sheet._worksheet_path)
    if unsaved := re.search(
        rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f>[^<]*</f>(<v ?/>|<v></v>)?</c>', xml
    ):
        raise InputError(
            f"the formula in cell {unsaved[1].decode()} has no saved result. Open the workbook in "
            "Excel and save it."
        )
    lines = list(itertools.islice(_filled_rows(sheet), most_rows))
    width = max((len(line.cells) for line in lines), default=0)
    if width * len(lines) > limits.WORKBOOK_CELLS:
        raise InputError(f"it has over {limits.WORKBOOK_CELLS:,} cells. Save it as CSV.")
    for line in lines:
        line.cells.extend([""] * (width - len(line.cells)))

    # A cell merged down several rows, as patients often are, belongs to each of them.
    places = {line.number: place for place, line in enumerate(lines)}
    for merged in _MERGED.findall(xml)[: limits.SHEET_ROWS]:
        column, top, _, bottom = range_boundaries(merged.decode())
        if top in places and column <= width:
            first, *rest = lines[places[top] : places[top] + max(bottom - top, 0) + 1]
            for line in rest:
                if line.number <= bottom:
                    line.cells[column - 1] = first.cells[column - 1]
    return lines


def _filled_rows(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some writers state them wrongly.
    seen = 0
    for number, row in enumerate(itertools.islice(sheet.iter_rows(), _EXCEL_ROWS), 1):
        if (seen := seen + len(row)) > limits.WORKBOOK_CELLS:
            raise InputError(f"it has over {limits.WORKBOOK_CELLS:,} cells. Save it as CSV.")
        cells = [
            "" if cell.value is None else _shown(cell.value, cell.number_format) for cell in row
        ]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Line(number, cells)


def _shown(value: object, number_format: str) -> str:
    """A cell as its format shows it, but unrounded and with dates in ISO order."""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    if not isinstance(value, int | float):
        return str(value).strip()
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")  # Excel's own precision.
    pattern = re.sub(r"\[[^]]*\]", "", number_format.partition(";")[0])
    if "%" in pattern:
        number *= 100 if "%" in _LITERAL.sub("", pattern) else 1
    elif isinstance(value, int) and (padded := re.fullmatch(r'(?:"([^"]*)"|\\(.))?(0+)', pattern)):
        return f"{padded[1] or padded[2] or ''}{value:0{len(padded[3])}d}"  # 007, or P007
    bound = "".join(sign for sign in "<>" if sign in pattern)
    return f"{bound}{number.normalize():f}{'%' if '%' in pattern else ''}"
