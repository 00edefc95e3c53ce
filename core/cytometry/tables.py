"""Tables of events, as R, FlowJo, Kaluza, Infinicyt and Excel save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from marrowmap.core.arrays import Events, Floats, Mask
from marrowmap.core.cytometry import limits
from marrowmap.core.cytometry.reading import check_size, distinct, quoted
from marrowmap.core.cytometry.recording import Channel, Recording
from marrowmap.core.cytometry.table_layout import GROUPING, HEAD_BYTES, MISSING, Layout, find_layout
from marrowmap.core.cytometry.text import read_text
from marrowmap.core.errors import InputError

_THOUSANDS = {".": ",", ",": ".", "": ""}
_COUNTER = re.compile(
    r"(row|event|cell)s?[ ._]?(#|id|no\.?|nr\.?|num|number|index|count|names)?|index", re.IGNORECASE
)
_MAYBE_COUNTER = re.compile(r"unnamed: ?\d+|x|x\.1|\.\.\.1|#|n|no\.?|nr\.?|id|idx", re.IGNORECASE)
_SIGNAL = re.compile(r"^(time|fs|ss|fl ?\d)|cd\d|-[ahw]$", re.IGNORECASE)
_SUMMARY = re.compile(rb"\s*(totals?|sum|mean|average|median|moyenne|summe|mittelwert):?\s*", re.I)


def read_table(path: Path, name: str) -> Recording:
    if path.stat().st_size > limits.TABLE_BYTES:
        raise InputError(
            f"it is past the limit of {limits.TABLE_BYTES >> 30} GB. Export it as FCS."
        )
    head, encoding = read_text(path, most=HEAD_BYTES)
    layout = find_layout(head)
    with path.open("rb") as file:
        return _recording(name, layout, _read_columns(file, layout, encoding))


def read_workbook_table(path: Path, name: str) -> Recording:
    from marrowmap.core.cytometry.workbooks import read_worksheets  # Slow to import.

    worksheets = [lines for lines in read_worksheets(path).values() if lines]
    if len(worksheets) != 1:
        raise InputError(f"it has {len(worksheets)} filled worksheets. Save the events as CSV.")
    buffer = io.StringIO()
    csv.writer(buffer).writerows(line.cells for line in worksheets[0])
    text = buffer.getvalue()
    layout = find_layout(text[:HEAD_BYTES])
    return _recording(name, layout, _read_columns(io.BytesIO(text.encode()), layout, "utf_8"))


def _read_columns(file: BinaryIO, layout: Layout, encoding: str) -> list[Events]:
    """The numeric columns in blocks of rows, with NaN for a missing value."""
    blocks, events = [], 0
    for batch in _batches(file, layout, encoding):
        check_size(events + batch.num_rows, len(layout.numeric))
        block = np.empty((batch.num_rows, len(layout.numeric)), np.float32, order="F")
        for i, column in enumerate(layout.numeric):
            cells = batch.column(column)
            try:
                block[:, i] = _numbers(cells, layout.decimal)
            except pa.ArrowInvalid:
                row = _first_unreadable(cells, layout.decimal)
                text = cells[row].as_py().decode(errors="replace")
                raise InputError(
                    f"event {events + row + 1:,} has {quoted(text)} under "
                    f"{quoted(layout.headers[column])}, which is not a number like the others. "
                    "Correct or delete that row."
                ) from None
        blocks.append(block)
        events += len(block)
        _refuse_summary(batch, layout)
    return blocks


def _refuse_summary(batch: Any, layout: Layout) -> None:
    """A row of totals or means under the events would pass for one more of them."""
    for column in set(range(batch.num_columns)) - set(layout.numeric):
        last = batch.column(column)[-20:].to_pylist()
        for cell in last:
            if cell and _SUMMARY.fullmatch(cell) and last.count(cell) == 1:
                raise InputError(f"the row {quoted(cell.decode())} is not an event. Delete it.")


def _batches(file: BinaryIO, layout: Layout, encoding: str) -> Iterator[Any]:
    ragged = []

    def on_ragged_row(row: Any) -> str:
        if not row.text.strip(f' \t\x1a"{layout.delimiter}'):
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(i) for i in range(len(layout.headers))]
    try:
        yield from pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows=layout.skip, encoding=encoding, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter,
                newlines_in_values=True,
                invalid_row_handler=on_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.binary()),
                null_values=MISSING,
                strings_can_be_null=True,
            ),
        )
    except (pa.ArrowInvalid, UnicodeError) as error:
        if not ragged:
            raise InputError("it is truncated or damaged. Export it again.") from error
        raise InputError(
            f"the row {quoted(ragged[0].text)} has {ragged[0].actual_columns} cells, not "
            f"{len(names)}. If the file is not truncated, correct or delete that row."
        ) from error


def _numbers(cells: Any, decimal: str) -> Floats:
    """Parse a column of cells. Raises ``ArrowInvalid`` if any is neither a number nor missing."""
    try:
        if decimal == "," and pc.any(pc.match_substring(cells, ".")).as_py():
            raise pa.ArrowInvalid
        plain = pc.replace_substring(cells, ",", ".") if decimal == "," else cells
        numbers = plain.cast(pa.float32())
    except pa.ArrowInvalid:
        numbers = _tidy(cells, decimal).cast(pa.float32())
    # pyarrow's own to_numpy imports pandas.
    valid, data = numbers.buffers()
    values = np.frombuffer(data, np.float32, len(numbers))
    if not numbers.null_count:
        return values
    present = np.unpackbits(np.frombuffer(valid, np.uint8), count=len(values), bitorder="little")
    return np.where(present, values, np.nan)


def _tidy(cells: Any, decimal: str) -> Any:
    """Remove padding and thousands separators, where those are rightly placed."""
    group = f"[{GROUPING}{_THOUSANDS[decimal]}]"
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells.cast(pa.string())), "−", "-")
    grouped = pc.match_substring_regex(
        cells, rf"^[-+]?\d{{1,3}}({group}\d{{3}})+([{decimal or '.'}]\d*)?$"
    )
    # Elsewhere the separator becomes something that no number holds.
    cells = pc.if_else(grouped, *(pc.replace_substring_regex(cells, group, by) for by in ("", "?")))
    cells = pc.replace_substring_regex(cells, f"^({'|'.join(MISSING)})$", "nan")
    return pc.replace_substring(cells, ",", ".") if decimal == "," else cells


def _first_unreadable(cells: Any, decimal: str) -> int:
    low, high = 0, len(cells)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            _numbers(cells[low:middle], decimal)
            low = middle
        except pa.ArrowInvalid:
            high = middle
    return low


def _recording(name: str, layout: Layout, blocks: list[Events]) -> Recording:
    blocks = [_rows(block, ~np.isnan(block).all(axis=1)) for block in blocks]
    keep, left_out = [], {i: "text" for i in range(len(layout.headers)) if i not in layout.numeric}
    for place, i in enumerate(layout.numeric):
        column = np.concatenate([block[:, place] for block in blocks])
        if reason := _not_a_channel(layout.headers[i], i, column):
            left_out[i] = reason
        else:
            keep.append(place)
    if not keep:
        raise InputError("no column holds a channel's values. Export the events as FCS or CSV.")

    events = sum(map(len, blocks))
    values, kept = np.empty((events, len(keep)), np.float32), 0
    while blocks:  # Each block is freed as it is copied.
        block = blocks.pop(0)[:, keep]
        block = _rows(block, np.isfinite(block).all(axis=1))
        values[kept : kept + len(block)] = block
        kept += len(block)
    if kept == 0:
        raise InputError("every event has a missing value. Delete the columns with gaps.")
    notes = tuple(
        f"Column {quoted(header) if header else i + 1} was left out: {reason}."
        for i, reason in sorted(left_out.items())
        if (header := layout.headers[i]) or reason != "empty"
    )
    channels = _channels(layout, [layout.numeric[place] for place in keep])
    return Recording(name, values[:kept], channels, non_finite=events - kept, notes=notes)


def _rows(block: Events, wanted: Mask | np.bool_) -> Events:
    return block if wanted.all() else block[wanted]


def _not_a_channel(header: str, index: int, column: Floats) -> str:
    """Why a column of numbers is to be left out, if it is."""
    present = column[np.isfinite(column)]
    if len(present) == 0:
        return "empty"
    if 2 * len(present) < len(column):
        raise InputError(
            f"the column {quoted(header)} is mostly blank, so most events would be lost. Delete it."
        )
    if (present == np.round(present)).all() and _counts_rows(header, index, present):
        return "row numbers"
    if not header:
        raise InputError(f"column {index + 1} has numbers but no header. Name or delete it.")
    return ""


def _counts_rows(header: str, index: int, whole_numbers: Floats) -> bool:
    first = whole_numbers[:100_000]
    if _COUNTER.fullmatch(header) or (index == 0 and not header):
        return True
    if _MAYBE_COUNTER.fullmatch(header):
        return len(np.unique(first)) == len(first)
    return len(first) > 4 and not _SIGNAL.search(header) and bool((np.diff(first) == 1).all())


def _channels(layout: Layout, columns: Sequence[int]) -> tuple[Channel, ...]:
    # FlowJo heads a column with both names: "FITC-A :: CD45".
    parts = [" ".join(layout.headers[i].split()).partition("::") for i in columns]
    names = distinct(name.strip() or label.strip() for name, _, label in parts)
    return tuple(
        Channel(name, label.strip() or layout.labels[i])
        for name, (_, _, label), i in zip(names, parts, columns, strict=True)
    )
