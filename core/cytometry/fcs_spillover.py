"""The spillover matrix in an FCS file's keywords, tied to the file's own channels."""

import itertools
import re
from collections.abc import Mapping, Sequence

import numpy as np

from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry.reading import quoted
from marrowmap.core.cytometry.recording import Spillover

_KEYWORDS = ("$SPILLOVER", "SPILL", "SPILLOVER", "$SPILL")
_COMPENSATED = re.compile(r"(?:FJ)?Comp[-_. ](.+)|<(.+)>", re.IGNORECASE)


class UnusableMatrixError(Exception):
    """The file has a matrix that cannot be offered. The message tells the user why."""


def read_spillover(
    keywords: Mapping[str, str], written: Sequence[str], names: Sequence[str]
) -> Spillover | None:
    """The first usable matrix, or None if the file has none at all.

    ``written`` are the channels' names as the file has them, and ``names`` the same made distinct.
    """
    problems = []
    for keyword in _KEYWORDS:
        if keywords.get(keyword, "0") == "0":
            continue
        try:
            listed, matrix = _without_unrecorded(*_parse(keyword, keywords[keyword]), written)
            channels = [names[column] for column in _columns(keyword, listed, written)]
        except UnusableMatrixError as problem:
            problems.append(problem)
            continue
        if np.linalg.matrix_rank(matrix) < len(matrix):
            keep = _one_per_detector(channels)
            channels, matrix = [channels[i] for i in keep], matrix[np.ix_(keep, keep)]
        return Spillover(tuple(channels), matrix, keyword)
    if problems:
        raise problems[0]
    return None


def _parse(keyword: str, text: str) -> tuple[list[str], Floats]:
    """Split ``n, n names, n × n numbers``."""
    count, *fields = (field.strip() for field in text.rstrip(", ").split(","))
    try:
        n = int(count)
        if 0 < n == len(fields):
            raise UnusableMatrixError(f"{keyword} names channels but has no numbers.")
        matrix = np.array(fields[n:], dtype=np.float64).reshape(n, n)
        if n < 1 or not np.isfinite(matrix).all():
            raise ValueError
    except (ValueError, OverflowError):
        raise UnusableMatrixError(f"{keyword} is not a square matrix of numbers.") from None
    return fields[:n], matrix / 100 if np.allclose(matrix.diagonal(), 100) else matrix


def _without_unrecorded(
    listed: list[str], matrix: Floats, written: Sequence[str]
) -> tuple[list[str], Floats]:
    """Drop the channels that an export left out, provided that none spills into the others."""
    here = np.isin([_letters(name) for name in listed], [_letters(name) for name in written])
    if not here.any() or matrix[np.ix_(~here, here)].any():
        return listed, matrix
    return list(itertools.compress(listed, here)), matrix[np.ix_(here, here)]


def _columns(keyword: str, listed: Sequence[str], written: Sequence[str]) -> list[int]:
    """The column of each channel that the matrix lists."""
    # R and FlowJo rewrite the punctuation in channel names but not in the matrix.
    for spell in (str, _letters):
        wanted, present = [spell(name) for name in listed], [spell(name) for name in written]
        if set(wanted) <= set(present):
            if any(wanted.count(name) != present.count(name) for name in set(wanted)):
                raise UnusableMatrixError(
                    f"{keyword} cannot be matched to the channels, since some share a name."
                )
            columns = {name: [i for i, own in enumerate(present) if own == name] for name in wanted}
            return [columns[name].pop(0) for name in wanted]
    numbers = {str(column + 1): column for column in range(len(written))}
    if len(numbers.keys() & set(listed)) == len(listed):  # Navios and Gallios
        return [numbers[name] for name in listed]

    missing = [name for name in listed if _letters(name) not in present]
    compensated = {_letters(m[1] or m[2]) for m in map(_COMPENSATED.fullmatch, written) if m}
    if compensated & set(map(_letters, missing)):
        raise UnusableMatrixError("The channels' names show that they are already compensated.")
    raise UnusableMatrixError(f"{keyword} needs the channel {quoted(missing[0])}, which is absent.")


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _one_per_detector(channels: Sequence[str]) -> list[int]:
    """Leave out each height or width whose area is there too.

    Beckman lists all the signals of a detector as spilling wholly into one another, which makes
    the matrix singular.
    """
    return [
        i
        for i, name in enumerate(channels)
        if not (name.endswith(("-H", "-W")) and f"{name[:-2]}-A" in channels)
    ]
