"""The DATA segment of an FCS dataset."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from marrowmap.core.arrays import Events
from marrowmap.core.cytometry.fcs_text import COPY_AGAIN, HEADER_BYTES, Dataset
from marrowmap.core.cytometry.reading import check_size, quoted
from marrowmap.core.errors import InputError

_Bytes: TypeAlias = NDArray[np.uint8]
_BLOCK_BYTES = 2**19  # Each block is read, decoded and checked while it is still in the cache.


@dataclass(frozen=True)
class _Field:
    """How one channel is stored."""

    kind: str
    """``I``, ``F``, ``D`` or ``A``, as in ``$DATATYPE``."""
    bits: int
    mask: int
    """The bits of an integer that hold its value. Instruments keep flags in the others."""


def read_values(file: BinaryIO, dataset: Dataset) -> tuple[Events, int]:
    """The finite events as stored, shape (events, channels), and how many others were dropped."""
    if dataset.keywords.get("$MODE", "L").upper() != "L":
        raise InputError("it holds histograms, not events. Export it in list mode.")
    channels = dataset.count("$PAR")
    check_size(dataset.count("$TOT", default=0), channels)
    if channels == 0 or dataset.count("$TOT", default=1) == 0:
        raise InputError("it holds no events. Check that the acquisition was saved.")
    order = _byte_order(dataset)
    fields, start, events = _locate(
        file, dataset, [_field(dataset, n + 1) for n in range(channels)]
    )
    check_size(events, channels)

    values = np.empty((events, channels), np.float32)
    kept = 0
    has_floats = any(field.kind != "I" for field in fields)
    runs = [(field, len(list(run))) for field, run in itertools.groupby(fields)]
    file.seek(dataset.start + start)
    for raw in _blocks(file, fields, events, little=order[0] < order[-1]):
        block = values[kept : kept + len(raw)]
        _decode(raw, runs, order, block)
        if has_floats and not np.isfinite(block).all():
            block = block[np.isfinite(block).all(axis=1)]
            values[kept : kept + len(block)] = block
        kept += len(block)
    if kept == 0:
        raise InputError(f"every event holds NaN or infinity. {COPY_AGAIN}")
    return values[:kept], events - kept


def _field(dataset: Dataset, n: int) -> _Field:
    kind = dataset.keywords.get(f"$P{n}DATATYPE", dataset.keywords.get("$DATATYPE", "")).upper()
    if kind not in ("I", "F", "D", "A"):
        raise InputError(f"$DATATYPE is {quoted(kind)}, not I, F, D or A. {COPY_AGAIN}")
    if dataset.keywords.get(f"$P{n}B") == "*":
        raise InputError("its events are delimited text. Export it as FCS 3 or as CSV.")
    bits = dataset.count(f"$P{n}B") * (8 if kind == "A" else 1)
    if bits not in {"I": range(1, 65), "F": (32,), "D": (64,), "A": range(8, 257)}[kind]:
        raise InputError(f"channel {n} cannot have {bits} bits of type {kind}. {COPY_AGAIN}")
    top = int(np.ceil(dataset.number(f"$P{n}R") or 0))
    used = min(bits, (top - 1).bit_length()) if top > 1 else bits
    return _Field(kind, bits, 2**used - 1 if kind == "I" else 0)


def _byte_order(dataset: Dataset) -> list[int]:
    """The significance of each byte as it is stored, from 1 for the least."""
    text = dataset.keywords.get("$BYTEORD", "")
    order = [int(digit) for digit in re.findall("[0-9]", text[:40])]
    if not order or sorted(order) != list(range(1, len(order) + 1)):
        raise InputError(f"$BYTEORD is {quoted(text)}, which is no byte order. {COPY_AGAIN}")
    return order if len(order) > 1 else [1, 2]


def _locate(
    file: BinaryIO, dataset: Dataset, fields: list[_Field]
) -> tuple[list[_Field], int, int]:
    """Find the layout, first byte and event count on which the offsets and keywords agree.

    The HEADER is tried before TEXT, which alone can describe a file over 100 MB. A width such as
    10 bits is either packed or padded to whole bytes, and only the segment's length tells which.
    """
    in_text = (int(dataset.number("$BEGINDATA") or 0), int(dataset.number("$ENDDATA") or 0))
    spans = [
        (first, last) for first, last in (dataset.data, in_text) if HEADER_BYTES <= first <= last
    ]
    if not spans:
        raise InputError(f"it does not say where its events are. {COPY_AGAIN}")
    padded = [replace(field, bits=_bytes(field.bits) * 8) for field in fields]
    layouts = [padded, fields] if "$TOT" in dataset.keywords else [fields]

    for exact, (first, last), layout in itertools.product((True, False), spans, layouts):
        bits, length = sum(field.bits for field in layout), last - first + 1
        events = dataset.count("$TOT", default=(length + 1) * 8 // bits if bits > 8 else length)
        needed = _bytes(events * bits)
        if first < dataset.text[1] and first + needed > dataset.text[0]:
            continue
        # The last offset is often one out.
        if abs(length - needed) <= 1 or (
            not exact
            and length > needed
            and _is_padding(file, dataset, first + needed, length - needed, _bytes(bits))
        ):
            if first + needed > dataset.size:
                raise InputError(
                    f"the file is truncated: its {events:,} events need {needed:,} bytes, and "
                    f"{max(0, dataset.size - first):,} are there. {COPY_AGAIN}"
                )
            return layout, first, events
    raise InputError(
        f"the file is damaged: its event count and channel widths do not fit the {length:,} bytes "
        f"that it gives for its events. {COPY_AGAIN}"
    )


def _is_padding(file: BinaryIO, dataset: Dataset, start: int, length: int, event: int) -> bool:
    """Whether the bytes after the last event can be passed over without losing events."""
    if length < event or start >= dataset.size:
        return True
    file.seek(dataset.start + start)
    return len(set(file.read(min(length, _BLOCK_BYTES)))) == 1


def _bytes(bits: int) -> int:
    return -(-bits // 8)


def _blocks(
    file: BinaryIO, fields: Sequence[_Field], events: int, *, little: bool
) -> Iterator[_Bytes]:
    """The stored events, a block of shape (events, bytes) at a time, each field in whole bytes."""
    widths = [field.bits for field in fields]
    bits = sum(widths)
    step = max(1, _BLOCK_BYTES // bits) * 8  # Eight packed events end on a byte.
    buffer = np.empty(step * bits // 8, np.uint8)
    for done in range(0, events, step):
        count = min(step, events - done)
        raw = buffer[: _bytes(count * bits)]
        if file.readinto(raw) != len(raw):  # type: ignore[attr-defined]
            raise InputError(f"the file is truncated. {COPY_AGAIN}")
        if any(width % 8 for width in widths):
            yield _unpack(raw, widths, count, little=little)
        else:
            yield raw.reshape(count, -1)


def _unpack(raw: _Bytes, widths: Sequence[int], events: int, *, little: bool) -> _Bytes:
    """Pad bit-packed fields to whole bytes. Bits run in the same direction as bytes."""
    direction: Literal["little", "big"] = "little" if little else "big"
    bits = np.unpackbits(raw, count=events * sum(widths), bitorder=direction).reshape(events, -1)
    edges = np.cumsum([0, *widths])
    places = np.repeat(edges[1:] if little else edges[:-1], [-width % 8 for width in widths])
    return np.packbits(np.insert(bits, places, 0, axis=1), axis=1, bitorder=direction).copy("C")


def _decode(
    raw: _Bytes, runs: Sequence[tuple[_Field, int]], order: Sequence[int], out: Events
) -> None:
    """Fill ``out``, taking each run of neighbouring channels that are stored alike in one step."""
    byte = column = 0
    for field, count in runs:
        width = _bytes(field.bits)
        stored = raw[:, byte : byte + width * count].reshape(len(raw), count, width)
        if field.kind == "A":
            numbers = _digits(stored)
        else:
            numbers = _binary(stored, "u" if field.kind == "I" else "f", order)
        with np.errstate(over="ignore", invalid="ignore"):  # Dropped later, as not finite.
            out[:, column : column + count] = numbers & field.mask if field.mask else numbers
        byte, column = byte + width * count, column + count


def _binary(stored: _Bytes, kind: str, order: Sequence[int]) -> NDArray[Any]:
    """Numbers from their bytes, which lie along the last axis."""
    width = stored.shape[-1]
    little = order.index(1) < order.index(2)
    if width > 2 and list(order) != sorted(order, reverse=not little):
        if width != len(order):
            raise InputError(f"its byte order does not suit {width * 8}-bit values. {COPY_AGAIN}")
        stored, little = stored.take(np.argsort(order), axis=-1), True
    size = 1 << (width - 1).bit_length()
    if size != width:
        stored = np.pad(
            stored, [(0, 0), (0, 0), (0, size - width) if little else (size - width, 0)]
        )
    return stored.view(f"{'<' if little else '>'}{kind}{size}")[..., 0]


def _digits(stored: _Bytes) -> NDArray[Any]:
    try:
        return stored.view(f"S{stored.shape[-1]}")[..., 0].astype(np.float64)
    except ValueError:
        raise InputError(f"its events are not numbers. {COPY_AGAIN}") from None
