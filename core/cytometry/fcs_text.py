"""The HEADER and TEXT segments of an FCS dataset (Spidlen et al. 2021, FCS 3.2)."""

import io
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import BinaryIO

from marrowmap.core.cytometry import limits
from marrowmap.core.cytometry.reading import quoted
from marrowmap.core.errors import InputError

HEADER_BYTES = 58
SIGNATURE = re.compile(rb"FCS(\d\.\d)[ \d\0]")
COPY_AGAIN = "Copy or export it again."
_VERSIONS = ("2.0", "3.0", "3.1", "3.2")
_NEVER_A_VALUE = re.compile(r"\$(P\d+[BENRS]|TOT|PAR|BYTEORD|DATATYPE|NEXTDATA|SPILLOVER)|SPILL")


@dataclass(frozen=True)
class Dataset:
    """One dataset's keywords. They can identify the patient, so they never leave the reader."""

    version: str
    start: int
    """Its place in the file. Every other offset counts from here."""
    size: int
    """The bytes from there to the end of the file."""
    text: tuple[int, int]
    data: tuple[int, int]
    """The first and last byte of TEXT and of DATA as the HEADER has them, or zero."""
    keywords: Mapping[str, str]
    """In upper case, without padding or empty values."""

    def number(self, keyword: str) -> float | None:
        """The value of a keyword, if it is there and is a number."""
        try:
            value = float(self.keywords.get(keyword, "").replace(",", "."))
        except ValueError:
            return None
        return value if math.isfinite(value) else None

    def count(self, keyword: str, *, default: int | None = None) -> int:
        """The value of a keyword that has to be a whole number."""
        if keyword not in self.keywords:
            if default is None:
                raise InputError(f"the keyword {keyword} is missing. {COPY_AGAIN}")
            return default
        text = self.keywords[keyword]
        if not re.fullmatch(r"[0-9]{1,30}(\.0*)?", text):
            raise InputError(f"{keyword} is {quoted(text)}, not a whole number. {COPY_AGAIN}")
        return int(text.partition(".")[0])


def read_dataset(file: BinaryIO, start: int) -> Dataset | None:
    """The dataset at byte ``start``, or None if none begins there."""
    size = file.seek(0, io.SEEK_END) - start
    if size <= 0:
        return None
    file.seek(start)
    header = file.read(HEADER_BYTES)
    if not (signature := SIGNATURE.match(header)):
        return None
    version = signature[1].decode()
    if version not in _VERSIONS:
        raise InputError(f"FCS {version} is not supported. Export it as FCS 2.0 to 3.2.")
    fields = [header[i : i + 8].strip() for i in range(10, 42, 8)]
    first, last, *data = (int(field) if field.isdigit() else 0 for field in fields)
    if size < HEADER_BYTES or last >= size + 1:
        raise InputError(f"the file is truncated: it ends within its keywords. {COPY_AGAIN}")
    if not HEADER_BYTES <= first < last:
        raise InputError(f"the FCS header is damaged. {COPY_AGAIN}")

    text = _segment(file, start + first, start + last)
    primary = Dataset(version, start, size, (first, last), (data[0], data[1]), parse_text(text))
    more, end = (int(primary.number(key) or 0) for key in ("$BEGINSTEXT", "$ENDSTEXT"))
    if more == first or not HEADER_BYTES <= more < end:
        return primary
    if end > size:
        raise InputError(f"the file is truncated: it ends within its keywords. {COPY_AGAIN}")
    supplement = _segment(file, start + more, start + end)
    if supplement[:1] != text[:1]:  # Some instruments keep a zip or XML here.
        return primary
    keywords = {**parse_text(supplement), **primary.keywords}
    return Dataset(version, start, size, primary.text, primary.data, keywords)


def _segment(file: BinaryIO, first: int, last: int) -> bytes:
    if last - first >= limits.KEYWORD_BYTES:
        raise InputError(
            f"its keywords are past the limit of {limits.KEYWORD_BYTES >> 20} MB. {COPY_AGAIN}"
        )
    file.seek(first)
    return file.read(last - first + 1)


def parse_text(segment: bytes) -> dict[str, str]:
    """Split a TEXT segment, whose first byte is its delimiter, into keywords and values."""
    keywords: dict[str, str] = {}
    words = _words(segment)
    previous, keyword = "", next(words, None)
    while keyword is not None:
        value = next(words, "")
        if _NEVER_A_VALUE.fullmatch(value):
            # The writer failed to escape a delimiter, as in CD3/CD19, which put us out of step.
            if len(cut := keywords.get(previous, "")) < 1000:
                keywords[previous] = f"{cut}{chr(segment[0])}{keyword}"
            keyword = value
            continue
        previous = keyword.upper()
        keywords[previous] = value
        keyword = next(words, None)
    return {keyword: value for keyword, value in keywords.items() if keyword and value}


def _words(segment: bytes) -> Iterator[str]:
    """Keywords and values in turn.

    By the standard a doubled delimiter stands for itself and no value is empty, but instruments
    write empty values all the same. Straight after a keyword it is therefore an empty value, and
    anywhere else an escape.
    """
    delimiter = segment[:1]
    word, in_value = bytearray(), False
    escaped = re.escape(delimiter)
    for match in re.finditer(b"([^%b]+)(%b*)" % (escaped, escaped), segment):
        word += match[1]
        run = len(match[2])
        if in_value:
            word += delimiter * (run // 2)
            if run % 2:
                yield _decode(word)
                word, in_value = bytearray(), False
        else:
            yield _decode(word)
            word, in_value = bytearray(delimiter * ((run - 1) // 2)), run % 2 == 1
            if not in_value:
                yield _decode(word)
                word = bytearray()
    if word:
        yield _decode(word)


def _decode(word: bytearray) -> str:
    return word.decode(errors="replace").replace("\0", "").strip()
