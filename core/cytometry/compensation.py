"""Deciding whether to compensate a file, and with which matrix."""

from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from marrowmap.core.arrays import Floats
from marrowmap.core.cytometry.frozen import Frozen
from marrowmap.core.cytometry.markers import Signal, key, measured, read_signal
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.cytometry.scales import draw
from marrowmap.core.errors import InputError

_WORST_CONDITION = 1e6


class Matrix(Frozen):
    """A spillover matrix, in fractions: row *i* is how fluorochrome *i* shows in each detector."""

    channels: tuple[str, ...] = Field(min_length=1)
    rows: tuple[tuple[float, ...], ...]
    source: str

    @model_validator(mode="after")
    def _check(self) -> Self:
        if {len(self.rows), *map(len, self.rows)} != {len(self.channels)}:
            raise ValueError("A matrix needs one row and one column for each channel.")
        return self

    @property
    def invertible(self) -> bool:
        return bool(np.linalg.cond(np.array(self.rows)) < _WORST_CONDITION)


class Compensation(Frozen):
    """What was done about spillover in one file, and why."""

    state: Literal["applied", "already", "off", "missing"]
    reason: str
    matrix: Matrix | None = None
    """The matrix that was applied, or the one that was passed over."""
    misfit: bool = False
    """Whether the events lack some of the spillover that the applied matrix subtracts."""

    @property
    def applied(self) -> bool:
        return self.state == "applied"


def plan_compensation(
    recording: Recording,
    signals: Sequence[Signal],
    choice: Literal["file", "none"] | Matrix,
    *,
    transformed: bool,
) -> tuple[Compensation, Floats]:
    """The decision, and the weights (channels, channels) such that ``values @ weights`` obeys it.

    Values that are compensated already are never compensated again, whichever matrix is chosen.
    """
    weights = np.eye(len(recording.channels))
    matrix = choice if isinstance(choice, Matrix) else _own_matrix(recording)

    def leave(state: Literal["already", "off", "missing"], why: str) -> tuple[Compensation, Floats]:
        return Compensation(state=state, reason=why, matrix=matrix), weights

    if transformed:
        return leave("already", "The values are already transformed, which follows compensation.")
    if choice == "none":
        return leave("off", "Compensation is switched off for this panel.")
    if any(signal.compensated for signal in signals):
        return leave("already", "The channels' names show that they are already compensated.")
    if "already compensated" in recording.no_spillover_reason:
        return leave("already", recording.no_spillover_reason)
    if matrix is None:
        return leave("missing", recording.no_spillover_reason or "The file holds no matrix.")
    if not matrix.invertible:
        return leave("missing", f"The matrix in {matrix.source} cannot be inverted.")
    spillover = np.array(matrix.rows)
    if np.array_equal(spillover, np.eye(len(spillover))):
        return leave("missing", f"The matrix in {matrix.source} is the identity.")
    columns = _columns(recording, signals, matrix)
    values = draw(recording.values, 10_000)[:, columns].astype(np.float64)
    absent, present = _find_spillover(values, spillover)
    if absent and isinstance(choice, Matrix):
        absent_if_swapped, present_if_swapped = _find_spillover(values, spillover.T)
        if 3 * absent_if_swapped < min(absent, present_if_swapped):
            raise InputError(
                f"{recording.name}: its events fit the uploaded matrix only with its rows and "
                "columns swapped. Upload it the other way round."
            )
    if absent and absent >= present:
        return leave(
            "already",
            f"The values lack the spillover that {matrix.source} describes, so they were "
            "compensated before export, or the matrix is not theirs.",
        )
    weights[np.ix_(columns, columns)] = np.linalg.inv(spillover)
    reason = f"The values are linear and uncompensated, so the matrix in {matrix.source} applies."
    return Compensation(state="applied", reason=reason, matrix=matrix, misfit=absent > 0), weights


def _own_matrix(recording: Recording) -> Matrix | None:
    if (own := recording.spillover) is None:
        return None
    return Matrix(channels=own.channels, rows=own.matrix.tolist(), source=own.source)


def _columns(recording: Recording, signals: Sequence[Signal], matrix: Matrix) -> list[int]:
    """The column of each of the matrix's channels: by name, detector, marker or fluorochrome."""
    stains = [signal for signal in measured(signals, {}) if signal.role == "fluorescence"]
    names = [channel.name for channel in recording.channels]
    columns: list[int] = []
    for name in matrix.channels:
        wanted = read_signal(0, name, "")
        readings = (
            [column for column, own in enumerate(names) if own == name],
            [column for column, own in enumerate(names) if key(own) == key(name)],
            [s.column for s in stains if key(s.detector) == key(wanted.detector)],
            [s.column for s in stains if s.fluorochrome == wanted.fluorochrome != ""],
            [
                s.column
                for s in stains
                if key(s.marker) == key(wanted.marker) != ""
                and not (s.fluorochrome and wanted.fluorochrome)
            ],
        )
        found = next(filter(None, readings), [])
        if len(found) != 1 or found[0] in columns:
            raise InputError(
                f"{recording.name}: no single channel matches “{name}” in the uploaded "
                "matrix. Upload a matrix for this tube, or use each file's own."
            )
        columns += found
    return columns


def _find_spillover(values: Floats, spillover: Floats) -> tuple[int, int]:
    """How many of the matrix's large entries are absent from the events, and how many present.

    Before compensation, no cell that is bright in one detector can be dimmer in another than
    spillover alone makes it. A matrix that is a little too strong breaks this rule by a little;
    values that are compensated already break it outright. ``values`` is (events, channels).
    """
    if len(values) < 200:
        return 0, 0
    compensated = values @ np.linalg.inv(spillover)
    ordered = np.sort(compensated.T)
    noise = np.abs(np.sort(values.T)[:, len(values) // 20])
    absent = present = 0
    for source, row in enumerate(spillover):
        bright = compensated[:, source] >= ordered[source, -max(20, len(values) // 50)]
        spilt = np.outer(compensated[bright, source], row)
        telling = (row >= 0.02) & (np.median(spilt, axis=0) > 5 * noise)
        telling[source] = False
        if telling.any() and spilt[:, telling].min() > 0:
            seen = np.quantile(values[bright][:, telling] / spilt[:, telling], 0.25, axis=0)
            absent += int(np.sum(seen < 0.35))
            present += int(np.sum((seen >= 0.6) & (seen < 1.5)))
    return absent, present
