"""Suspect events, as the reviewer meets them."""

from dataclasses import dataclass
from enum import StrEnum

from marrowmap.core.mrd.background import Background
from marrowmap.core.mrd.mixture import Mixture
from marrowmap.core.mrd.recovery import Recovery
from marrowmap.core.mrd.saving import Array


class Origin(StrEnum):
    DIAGNOSIS = "diagnosis"
    DIFFERENT = "different-from-normal"


@dataclass(frozen=True)
class Cluster:
    """Suspect events for the reviewer. No event is in two clusters."""

    number: int
    """From 1."""
    origin: Origin
    rows: Array
    """Rows of the follow-up's prepared events."""
    phenotype: str
    pairs: tuple[tuple[str, str], ...]
    """The marker pairs that best separate it from normal marrow."""
    counted: bool
    """Whether it counts unless the reviewer says otherwise."""
    reason: str
    """Why it is, or is not, counted."""
    shape: Mixture
    background: Background
    recovery: Recovery
    beside: int | None = None
    """The cluster of the diagnosis' phenotype that holds the rest of the same population."""
