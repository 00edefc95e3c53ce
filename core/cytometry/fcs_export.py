"""Writing a recording as an FCS 3.1 file."""

import array
import math
from typing import BinaryIO

import numpy as np
from flowio import create_fcs

from marrowmap.core.cytometry.recording import Recording, Spillover


def write_fcs(recording: Recording, file: BinaryIO) -> None:
    """Write the events as linear 32-bit floats, with their labels, ranges, matrix and keywords.

    The values are not compensated: the matrix goes in ``$SPILLOVER`` for the reader to apply.
    ``file`` must be empty and seekable.
    """
    keywords = {key: value for key, value in recording.keywords.items() if value}
    for number, channel in enumerate(recording.channels, start=1):
        top = channel.top or recording.values[:, number - 1].max(initial=0) + 1
        keywords[f"$P{number}R"] = str(math.ceil(top))
    if recording.spillover is not None:
        keywords["$SPILLOVER"] = _spillover_keyword(recording.spillover)
    create_fcs(
        file,
        # FlowIO writes an array.array as it is, and converts anything else value by value.
        array.array("f", np.asarray(recording.values, "<f4").tobytes(order="C")),
        [_without_commas(channel.name) for channel in recording.channels],
        [channel.label for channel in recording.channels],
        keywords,
    )


def _spillover_keyword(spillover: Spillover) -> str:
    names = map(_without_commas, spillover.channels)
    numbers = (np.format_float_positional(value, trim="-") for value in spillover.matrix.flat)
    return ",".join([str(len(spillover.channels)), *names, *numbers])


def _without_commas(name: str) -> str:
    """The standard forbids commas in ``$PnN``, since they separate the names in ``$SPILLOVER``."""
    return name.replace(",", " ")
