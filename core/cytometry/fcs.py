"""FCS 2.0 to 3.2 and Beckman LMD files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from marrowmap.core.arrays import Events
from marrowmap.core.cytometry import beckman
from marrowmap.core.cytometry.fcs_data import read_values
from marrowmap.core.cytometry.fcs_spillover import UnusableMatrixError, read_spillover
from marrowmap.core.cytometry.fcs_text import COPY_AGAIN, Dataset, read_dataset
from marrowmap.core.cytometry.reading import distinct, quoted
from marrowmap.core.cytometry.recording import Channel, Recording, Spillover
from marrowmap.core.errors import InputError

ALLOWED_KEYWORDS = (
    *("$CYT", "$CYTSN", "CYTNUM", "@CYTOMETERID", "CREATOR"),
    *("$DATE", "$BTIM", "$ETIM", "$BEGINDATETIME", "$ENDDATETIME", "$TIMESTEP"),
    *("$DATATYPE", "$ORIGINALITY", "TRANSFORMATION", "APPLY COMPENSATION", "ANALOG_COMP"),
)
"""The only keywords that leave the reader. Machines write them; nobody types a name in one."""

_MOST_DECADES = 12


def read_fcs(file: BinaryIO, name: str) -> Recording:
    first, dataset = _datasets(file)
    values, non_finite = read_values(file, dataset)
    numbers = range(1, values.shape[1] + 1)
    written = [dataset.keywords.get(f"$P{n}N", f"P{n}") for n in numbers]
    names = distinct(written)
    channels = [_channel(dataset, n, names[n - 1]) for n in numbers]
    if first is not dataset:
        labels = beckman.labels(first, written)
        channels = [
            replace(c, label=new or c.label) for c, new in zip(channels, labels, strict=True)
        ]
    channels, notes = _undo_log_amplification(dataset, values, channels)
    try:
        spillover, reason = _spillover(first, dataset, written, names), ""
    except UnusableMatrixError as problem:
        spillover, reason = None, str(problem)
    keywords = {**first.keywords, **dataset.keywords}
    allowed = {key: keywords[key][:200] for key in ALLOWED_KEYWORDS if key in keywords}
    return Recording(name, values, tuple(channels), spillover, reason, allowed, non_finite, notes)


def _datasets(file: BinaryIO) -> tuple[Dataset, Dataset]:
    """The dataset that names the markers and the one with the events: the same, but in an LMD."""
    first = read_dataset(file, 0)
    if first is None:
        raise InputError(f"the FCS header is damaged. {COPY_AGAIN}")
    following = max(0, int(first.number("$NEXTDATA") or 0))
    second = read_dataset(file, following) if following else None
    if second is None:
        # Exports often keep a stale $NEXTDATA, but half an LMD would pass for a whole file.
        if following and first.version == "2.0" and beckman.has_dfc(first):
            raise InputError(f"the file is truncated: its second dataset is missing. {COPY_AGAIN}")
        return first, first
    if not beckman.is_pair(first, second):
        raise InputError("it holds several samples. Export each as a file of its own.")
    return first, second


def _channel(dataset: Dataset, n: int, name: str) -> Channel:
    # flowCore leaves $PnR as it was before linearising or transforming, and notes the new range.
    top = dataset.number(f"FLOWCORE_$P{n}RMAX") or dataset.number(f"$P{n}R")
    return Channel(
        name,
        dataset.keywords.get(f"$P{n}S") or dataset.keywords.get(f"$P{n}ANALYTE", ""),
        top if top and top > 0 else None,
        gain=dataset.number(f"$P{n}G") or 1.0,
        voltage=dataset.number(f"$P{n}V"),
    )


def _amplification(dataset: Dataset, n: int) -> tuple[float, float, float] | None:
    """The decades, lowest value and number of steps of a log-amplified channel."""
    text = dataset.keywords.get(f"$P{n}E", "0,0")
    parts = text.split(",")
    if len(parts) == 4:  # Written with decimal commas.
        parts = [".".join(parts[:2]), ".".join(parts[2:])]
    steps = dataset.number(f"$P{n}R") or 0
    try:
        decades, lowest = map(float, parts if len(parts) > 1 else [*parts, "0"])
    except ValueError:
        decades = lowest = np.nan
    if decades == 0:
        return None
    if not (0 < decades <= _MOST_DECADES and 0 <= lowest <= 1e6 and steps > 1):
        raise InputError(
            f"$P{n}E is {quoted(text)} over {steps:g} steps, which is no log scale. {COPY_AGAIN}"
        )
    return decades, lowest or 1.0, steps


def _undo_log_amplification(
    dataset: Dataset, values: Events, channels: Sequence[Channel]
) -> tuple[list[Channel], tuple[str, ...]]:
    """Make ``values`` linear in place. Returns the channels as they then are, and any notes."""
    channels = list(channels)
    scales = {i: scale for i in range(len(channels)) if (scale := _amplification(dataset, i + 1))}
    # Masking leaves integers under twice their range, so only floats can fail this.
    if any(np.abs(values[:, i]).max() > 2 * steps for i, (_, _, steps) in scales.items()):
        return channels, (
            "$PnE was ignored: the values are far past its range, so already linear.",
        )
    for i, (decades, lowest, steps) in scales.items():
        values[:, i] = lowest * 10 ** (values[:, i].astype(np.float64) * (decades / steps))
        channels[i] = replace(channels[i], top=lowest * 10**decades, logarithmic=True)
    return channels, ()


def _spillover(
    first: Dataset, dataset: Dataset, written: Sequence[str], names: Sequence[str]
) -> Spillover | None:
    if spillover := read_spillover(dataset.keywords, written, names):
        return spillover
    if first is not dataset:
        return beckman.dfc_spillover(first, names)
    if beckman.has_dfc(dataset):
        raise UnusableMatrixError(
            "The values are already compensated: in a file of one dataset, the $DFC keywords "
            "record what the instrument applied."
        )
    if "$COMP" in dataset.keywords:
        raise UnusableMatrixError("$COMP does not say which channels its matrix is for.")
    return None
