"""What one file of events holds, whatever its format."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from marrowmap.core.arrays import Events, Floats


@dataclass(frozen=True)
class Channel:
    """One column of a recording."""

    name: str
    """The detector (``$PnN``), or a table's column header."""
    label: str = ""
    """What the lab called it (``$PnS``), usually the marker and its fluorochrome."""
    top: float | None = None
    """The top of the stated range, in the units of the values. A float file may exceed it."""
    logarithmic: bool = False
    """Whether it was stored log-amplified (``$PnE``). The values are linear either way."""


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
