"""What one file of events holds, whatever its format."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field

from marrowmap.core.arrays import Events, Floats
from marrowmap.core.cytometry.dates import date_readings


@dataclass(frozen=True)
class Channel:
    """One column of a recording."""

    name: str
    """The detector (``$PnN``), or a table's column header. A repeat is numbered: ``FL1 (2)``."""
    label: str = ""
    """What the lab called it (``$PnS``), usually the marker and its fluorochrome."""
    top: float | None = None
    """The top of the stated range, in the units of the values. A float file may exceed it."""
    logarithmic: bool = False
    """Whether it was stored log-amplified (``$PnE``). The values are linear either way."""
    gain: float = 1.0
    """``$PnG``. The values are not divided by it, though Gating-ML's are."""
    voltage: float | None = None
    """``$PnV``."""


@dataclass(frozen=True)
class Spillover:
    """A spillover matrix: row *i* is how fluorochrome *i* shows in each detector."""

    channels: tuple[str, ...]
    """Channel names, in the matrix's own order."""
    matrix: Floats
    source: str
    """Where it came from, for the user: ``$SPILLOVER``, say."""


@dataclass(frozen=True)
class Recording:
    """A file's events, with log amplification undone and nothing else applied."""

    name: str
    """The file's name, for messages."""
    values: Events
    """Shape (events, channels), all finite."""
    channels: tuple[Channel, ...]
    spillover: Spillover | None = None
    """The matrix that the file offers. Whether to apply it is decided in preparation."""
    no_spillover_reason: str = ""
    """Why a matrix in the file is not offered: it has no numbers, or is already applied."""
    keywords: Mapping[str, str] = field(default_factory=dict)
    """Allow-listed keywords only, in upper case: none that can identify a patient."""
    non_finite: int = 0
    """Events dropped for holding NaN or infinity."""
    notes: tuple[str, ...] = ()
    """What the user should know of how it was read, such as the columns that were left out."""

    @property
    def instrument(self) -> str | None:
        """The cytometer's model and serial number, as far as the file gives them."""
        model = self.keywords.get("$CYT", "")
        serials = (self.keywords.get(key) for key in ("$CYTSN", "@CYTOMETERID", "CYTNUM"))
        return f"{model} {next(filter(None, serials), '')}".strip() or None

    @property
    def acquired(self) -> datetime.date | None:
        """The day of acquisition, unless the file omits it or leaves day and month in doubt."""
        text = self.keywords.get("$BEGINDATETIME") or self.keywords.get("$DATE", "")
        dates = set(date_readings(text).values())
        return dates.pop() if len(dates) == 1 else None

    @property
    def time_step(self) -> float | None:
        """The seconds in one unit of the time channel (``$TIMESTEP``)."""
        try:
            step = float(self.keywords.get("$TIMESTEP", ""))
        except ValueError:
            return None
        return step if 0 < step < float("inf") else None
