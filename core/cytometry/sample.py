"""What a lab knows about a sample besides its events."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

import numpy as np


class Kind(StrEnum):
    DIAGNOSIS = "diagnosis"
    FOLLOW_UP = "follow-up"
    NORMAL = "normal"


@dataclass(frozen=True)
class LabValue:
    """An MRD result as the lab reported it. ``str`` gives a spelling that reads back the same."""

    state: Literal["measured", "below", "above", "negative", "positive", "not done"]
    percent: float | None = None
    """The value if measured, or the bound if below or above. None if below an unstated limit."""

    def __str__(self) -> str:
        if self.percent is None:
            return "<LOQ" if self.state == "below" else self.state
        sign = {"below": "<", "above": ">"}.get(self.state, "")
        return f"{sign}{np.format_float_positional(self.percent, trim='-')}%"

    def reaches(self, cutoff: float) -> bool | None:
        """Whether the result is at or above ``cutoff`` percent; None where it does not say."""
        if self.percent is None:
            return {"positive": True, "negative": False}.get(self.state)
        if self.state == "below":
            return False if self.percent <= cutoff else None
        if self.state == "above":
            return True if self.percent >= cutoff else None
        return self.percent >= cutoff


@dataclass(frozen=True)
class SampleInfo:
    """One row of a sample sheet. None is a blank cell."""

    file: str
    patient: str | None = None
    kind: Kind | None = None
    date: datetime.date | None = None
    mrd_molecular: LabValue | None = None
    mrd_flow: LabValue | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
