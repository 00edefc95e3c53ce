"""Beckman Coulter's LMD files, which hold the same events twice.

The first dataset is FCS 2.0: compensated, 10 bits, and with the lab's marker names. The second is
FCS 3.0: linear, uncompensated, 20 bits, in another channel order, and with detector names alone.
"""

import re
from collections.abc import Sequence

import numpy as np

from marrowmap.core.cytometry.fcs_spillover import UnusableMatrixError
from marrowmap.core.cytometry.fcs_text import Dataset
from marrowmap.core.cytometry.recording import Spillover

_SIGNAL = re.compile(r"(FS|SS|FL ?\d+)(?:[ -](INT|PEAK|TOF|A|H|W))?(?: LIN| LOG)?")
_SUFFIXES = {None: "A", "INT": "A", "PEAK": "H", "TOF": "W"}
_DFC = re.compile(r"\$DFC([1-9]\d?)TO([1-9]\d?)")


def is_pair(first: Dataset, second: Dataset) -> bool:
    """Whether two datasets are the two halves of an LMD file."""
    return first.version == "2.0" and second.version != "2.0"


def labels(first: Dataset, names: Sequence[str]) -> list[str]:
    """The first dataset's label for each of the second's channels, matched by detector."""
    found: dict[str, str] = {}
    for n in range(1, min(first.count("$PAR"), len(first.keywords)) + 1):
        name, label = (first.keywords.get(f"$P{n}{letter}", "") for letter in "NS")
        signal = _signal(name)
        # A detector may be there both as Lin and as Log, with the marker on only one of them.
        if label and (signal not in found or _signal(found[signal]) == signal != _signal(label)):
            found[signal] = label
    return [found.get(_signal(name), "") for name in names]


def _signal(name: str) -> str:
    """One spelling for ``FL3 Log``, ``FL3 INT LIN``, ``FL3`` and ``FL3-A``."""
    name = " ".join(name.upper().split())
    match = _SIGNAL.fullmatch(name)
    return f"{match[1].replace(' ', '')}-{_SUFFIXES.get(match[2], match[2])}" if match else name


def has_dfc(dataset: Dataset) -> bool:
    return any(map(_DFC.fullmatch, dataset.keywords))


def dfc_spillover(first: Dataset, names: Sequence[str]) -> Spillover | None:
    """The FC 500's matrix: ``$DFCiTOj`` is the percentage of FLi that shows in FLj."""
    percent = {
        (int(match[1]), int(match[2])): first.number(match[0])
        for match in map(_DFC.fullmatch, first.keywords)
        if match and match[1] != match[2]
    }
    if None in percent.values():
        raise UnusableMatrixError("Some of the $DFC keywords are not numbers.")
    recorded = {_signal(name): name for name in names}
    detectors = sorted({i for pair in percent for i in pair if f"FL{i}-A" in recorded})
    if not detectors:
        return None
    matrix = np.array(
        [[100 if i == j else percent.get((i, j), 0) for j in detectors] for i in detectors], float
    )
    return Spillover(tuple(recorded[f"FL{i}-A"] for i in detectors), matrix / 100, "$DFCiTOj")
