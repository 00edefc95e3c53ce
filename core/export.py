"""CSV files that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

_NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?%?")
_SIGNS = "=+@＝＋－＠-"
# Where the locale splits on semicolons or tabs, a cell starts after each of those too.
_FORMULA = re.compile(rf"(^|[;\t\r\n])(?=['\s\"]{{0,64}}[{_SIGNS}])")
_DISARMED = re.compile(rf"(^|[;\t\r\n])'(?=['\s\"]{{0,64}}[{_SIGNS}])")


def csv_bytes(header: Iterable[object], rows: Iterable[Iterable[object]]) -> bytes:
    """A table in UTF-8, in which text cannot run as a formula and numbers stay numbers.

    None and NaN are left blank. Excel needs a byte-order mark to read anything but ASCII, and
    scripts trip over one, so it is there only when needed.
    """
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    text = buffer.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def original_text(cell: str) -> str:
    """Undo what ``csv_bytes`` does to text that looks like a formula."""
    return _DISARMED.sub(r"\1", cell)


def _cell(value: object) -> str:
    if value is None or value != value:
        return ""
    text = str(value)
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)
