"""Reading a spillover matrix that the user uploads."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Literal

import numpy as np

from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry import limits
from marrowmap.core.cytometry.compensation import Matrix
from marrowmap.core.cytometry.formats import Container, container
from marrowmap.core.cytometry.markers import key, read_signal
from marrowmap.core.cytometry.reading import naming, quoted
from marrowmap.core.cytometry.text import DELIMITERS, Line, read_text, split
from marrowmap.core.errors import InputError

_MOST_BYTES = 2**22
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?)\s*%?", re.IGNORECASE)
_LAYOUT = "Save it with a row of channel names, then one row of numbers for each channel."


def read_matrix(
    path: Path, *, name: str | None = None, sources: Literal["rows", "columns"] | None = None
) -> Matrix:
    """Read a grid of fractions or percentages, or a list of pairs as FACSDiva shows it.

    ``sources`` says whether the grid's rows or columns are the fluorochromes that spill. By
    default it is the rows, as in FlowJo and R, but not in Kaluza's grid, which has "Autofl.".
    """
    with naming(name or path.name):
        lines = _lines(path)
        if pairs := _pair_lines(lines):
            channels, values, in_percent = *_read_pairs(pairs), True
        else:
            kaluza = any(_is_autofluorescence(cell) for line in lines for cell in line.cells)
            channels, values = _read_grid(lines)
            in_percent = kaluza or any(cell.endswith("%") for cell in lines[-1].cells)
            if (sources or ("columns" if kaluza else "rows")) == "columns":
                values = values.T
        rows = _as_fractions(values, in_percent=in_percent).tolist()
        # A file's name can identify a patient, and the source is shown in reports.
        matrix = Matrix(channels=tuple(channels), rows=rows, source="the upload")
        if not matrix.invertible:
            raise InputError("the matrix cannot be inverted. Check it for repeated rows.")
        return matrix


def _lines(path: Path) -> list[Line]:
    form = container(path)
    if form not in (Container.TEXT, Container.WORKBOOK) or path.stat().st_size > _MOST_BYTES:
        raise InputError(f"it is not a small table. {_LAYOUT}")
    if form is Container.WORKBOOK:
        from marrowmap.core.cytometry.workbooks import read_worksheets

        sheets = read_worksheets(path, most_rows=2 * limits.CHANNELS).values()
        readings = [lines for lines in sheets if lines]
        if len(readings) > 1:
            raise InputError("the workbook has several sheets. Keep only the matrix.")
    else:
        text = unicodedata.normalize("NFKC", read_text(path, most=_MOST_BYTES)[0])
        # With decimal commas, splitting at commas gives numbers too, but no header to match.
        readings = [list(split(text, delimiter)) for delimiter in DELIMITERS + " "]
    for lines in readings:
        if sum(len(line.cells) > 1 and _is_data(line) for line in lines) > 1:
            width = max(map(len, (line.cells for line in lines)))
            used = [i for i in range(width) if any(any(ln.cells[i : i + 1]) for ln in lines)]
            return [
                Line(line.number, [line.cells[i] for i in used if i < len(line.cells)])
                for line in lines
            ]
    raise InputError(f"it holds no matrix. {_LAYOUT}")


def _is_data(line: Line) -> bool:
    return any(map(_NUMBER.fullmatch, line.cells[1:]))


def _is_autofluorescence(cell: str) -> bool:
    return key(cell).startswith("AUTOFL")


def _number(cell: str, line: Line) -> float:
    if not (match := _NUMBER.fullmatch(cell.replace("−", "-"))):
        raise InputError(f"line {line.number} has {quoted(cell)} for a number. Correct it.")
    return float(Decimal(match[1].replace(",", ".")))


def _pair_lines(lines: Sequence[Line]) -> Sequence[Line]:
    """The rows under FACSDiva's header: Fluorochrome, - % Fluorochrome, Spectral Overlap."""
    for index, line in enumerate(lines):
        if len(line.cells) == 3 and re.match(r"'?[-−]\s*%", line.cells[1]):
            return lines[index + 1 :]
    return []


def _read_pairs(lines: Sequence[Line]) -> tuple[list[str], Floats]:
    entries: dict[tuple[str, str], float] = {}
    detector = ""
    for line in lines:
        if len(line.cells) != 3 or not (detector := line.cells[0] or detector):
            raise InputError(f"line {line.number} is not two names and a number. Correct it.")
        if (line.cells[1], detector) in entries:
            raise InputError(f"line {line.number} repeats a pair. Delete one of the two.")
        entries[line.cells[1], detector] = _number(line.cells[2], line)
    channels = list(dict.fromkeys(name for pair in entries for name in reversed(pair)))
    _check_names(channels)
    values = [[entries.get((source, into), 0.0) for into in channels] for source in channels]
    return channels, np.array(values)


def _read_grid(lines: Sequence[Line]) -> tuple[list[str], Floats]:
    """The channels and the square of numbers, with its rows in the order of its columns."""
    lines = [line for line in lines if not (_is_autofluorescence(line.cells[0]) and _is_data(line))]
    data = [index for index, line in enumerate(lines) if _is_data(line)]
    body = lines[data[0] : data[-1] + 1] if data else []
    headers = [
        line.cells
        for line in lines[: data[0] if data else 0]
        if sum(map(bool, line.cells)) >= len(body)
    ]
    if not headers:
        raise InputError(f"its {len(body)} rows of numbers have no header to match. {_LAYOUT}")
    width = len(body[0].cells)
    if ragged := [line for line in body if len(line.cells) != width]:
        raise InputError(f"line {ragged[0].number} does not have {width} cells. Correct it.")
    header = [""] * (width - len(headers[-1])) + headers[-1]  # R leaves row names unheaded.
    columns = [i for i, cell in enumerate(header) if not _is_autofluorescence(cell)]
    named = len(columns) - len(body)
    if named == 1 and _NUMBER.fullmatch(body[-1].cells[0]):  # Row numbers, or a row too few?
        first = [line.cells[0] for line in body]
        named = 1 if first in ([str(i + n) for i in range(len(body))] for n in (0, 1)) else -1
    if len(header) != width or named not in (0, 1):
        raise InputError(f"the matrix is not square. {_LAYOUT}")
    channels = [header[i] for i in columns[named:]]
    _check_names(channels)
    if named:
        body = _in_order(body, channels)
    values = [
        [
            0.0 if row == at and line.cells[i] in ("", "-") else _number(line.cells[i], line)
            for at, i in enumerate(columns[named:])
        ]
        for row, line in enumerate(body)
    ]
    return channels, np.array(values)


def _check_names(channels: Sequence[str]) -> None:
    if len(channels) > limits.CHANNELS:
        raise InputError(f"it has over {limits.CHANNELS} channels. {_LAYOUT}")
    if not all(channels) or len(set(map(key, channels))) < len(channels):
        raise InputError(f"a channel's name is missing or repeated. {_LAYOUT}")


def _in_order(body: Sequence[Line], channels: Sequence[str]) -> list[Line]:
    """Sort rows that are named for the columns. Others, such as numbered ones, keep their order."""

    def detector(name: str) -> tuple[str, str]:
        signal = read_signal(0, name, "")
        return key(signal.detector), signal.pulse

    rows = {detector(line.cells[0]): line for line in body}
    wanted = list(map(detector, channels))
    return [rows[name] for name in wanted] if sorted(rows) == sorted(wanted) else list(body)


def _as_fractions(values: Floats, *, in_percent: bool) -> Floats:
    diagonal = values.diagonal()
    spill = values - np.diag(diagonal)
    if not np.isfinite(values).all() or np.abs(values).max() > 1e4:
        raise InputError("it holds numbers too large for spillover. Check the file.")
    if spill.sum() < 0:
        raise InputError(
            "it is mostly negative, like an inverted matrix. Export the spillover matrix itself."
        )
    if np.allclose(diagonal, 100, rtol=1e-3):
        unit = 100
    elif np.allclose(diagonal, 1, rtol=1e-3) and spill.max() <= 5:
        unit = 1
    elif not diagonal.any() and (in_percent or spill.max() > 5):
        unit = 100
    else:
        raise InputError(
            "its diagonal does not show whether it holds fractions or percentages. Give each "
            "channel 1 (fractions) or 100 (percentages) against itself, and keep the rows in the "
            "order of the columns."
        )
    return (spill / unit).round(12) + np.eye(len(values))
