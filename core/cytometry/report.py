"""The account of how one file was prepared."""

import datetime
from typing import Literal

from marrowmap.core.cytometry.compensation import Compensation
from marrowmap.core.cytometry.frozen import Frozen
from marrowmap.core.cytometry.gates import Gate, Step


class StepReport(Frozen):
    """One step of clean-up that was switched on."""

    step: Step
    entering: int
    kept: int
    origin: Literal["automatic", "panel", "redrawn", "skipped"]
    gate: Gate | None = None
    note: str = ""
    """Why it was skipped."""

    @property
    def lost(self) -> float:
        """The share of the entering events that it removed."""
        return 1 - self.kept / self.entering if self.entering else 0.0


class Flag(Frozen):
    """Something about a file that its reader should know."""

    code: str
    level: Literal["note", "warning"]
    text: str


class MarkerSummary(Frozen):
    """One marker over the kept cells, in plot units."""

    name: str
    percentiles: tuple[float, float, float, float, float]
    """The 5th, 25th, 50th, 75th and 95th."""
    lymphocytes: float | None
    """The lymphocytes' median. Disease hardly moves it, so it shows the instrument's drift."""
    saturated: float
    """The share of all events at the top of the detector's range."""
    voltage: float | None


class Report(Frozen):
    events: int
    """Those read, without the non-finite ones."""
    non_finite: int
    kept: int
    compensation: Compensation
    steps: tuple[StepReport, ...]
    flags: tuple[Flag, ...]
    markers: tuple[MarkerSummary, ...]
    instrument: str | None
    acquired: datetime.date | None

    @property
    def simulated(self) -> bool:
        return "simulated" in (self.instrument or "").casefold()

    @property
    def warnings(self) -> tuple[Flag, ...]:
        return tuple(flag for flag in self.flags if flag.level == "warning")
