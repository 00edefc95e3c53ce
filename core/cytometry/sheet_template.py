"""A sample sheet for a lab to fill in."""

import io
from collections.abc import Sequence

from marrowmap.core.cytometry.sample import Kind
from marrowmap.core.cytometry.sheet_cells import Meaning
from marrowmap.core.export import csv_bytes

_RESULT = "A percentage such as 0.15% or <0.02%, or negative, positive or not done."
_HELP = {
    Meaning.FILE: "The file's name. Add its folder where two files share a name.",
    Meaning.PATIENT: "The same code for all of a patient's samples.",
    Meaning.KIND: "diagnosis, follow-up or normal.",
    Meaning.DATE: "The day of sampling, like 2024-03-31.",
    Meaning.MRD_MOLECULAR: _RESULT,
    Meaning.MRD_FLOW: _RESULT,
}


def template_csv(files: Sequence[str] = ()) -> bytes:
    """The headers, and a row for each of ``files``."""
    return csv_bytes(_HELP, ([file, *[""] * (len(_HELP) - 1)] for file in files))


def template_xlsx(files: Sequence[str] = ()) -> bytes:
    """The same as a workbook, whose columns are formatted so that Excel alters nothing typed."""
    from openpyxl import Workbook  # Slow to import.
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font
    from openpyxl.worksheet.datavalidation import DataValidation

    workbook = Workbook()
    sheet = workbook.active
    sheet.title, sheet.freeze_panes = "Samples", "A2"
    for letter, (meaning, advice) in zip("ABCDEF", _HELP.items(), strict=True):
        sheet[f"{letter}1"] = meaning.value
        sheet[f"{letter}1"].font = Font(bold=True)
        column = sheet.column_dimensions[letter]
        column.width = 40 if meaning is Meaning.FILE else 16
        column.number_format = "yyyy-mm-dd" if meaning is Meaning.DATE else "@"
        prompt = DataValidation(
            prompt=advice, showInputMessage=True, sqref=f"{letter}2:{letter}9999"
        )
        if meaning is Meaning.KIND:
            prompt.type, prompt.formula1 = "list", f'"{",".join(Kind)}"'
        sheet.add_data_validation(prompt)
    for row, file in enumerate(files, 2):
        sheet.cell(row, 1, ILLEGAL_CHARACTERS_RE.sub("", file)).data_type = "s"  # Never a formula.
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()
