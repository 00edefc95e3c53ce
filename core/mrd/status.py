"""The five statuses, the lab's settings that decide them, and a specimen's joint status."""

from collections.abc import Iterable
from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field


class Status(StrEnum):
    """In order of precedence: a result takes the first that fits."""

    POSITIVE = "positive"
    BELOW_CUTOFF = "below-cutoff"
    DETECTED = "detected"
    INADEQUATE = "inadequate"
    NOT_DETECTED = "not-detected"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Status.POSITIVE: "Residual disease is present, at or above the cut-off.",
    Status.BELOW_CUTOFF: "Residual disease is present and measurable, but under the cut-off.",
    Status.DETECTED: "Leukaemic cells are present, but too few to measure reliably.",
    Status.INADEQUATE: "Nothing reached the limit of detection, but a positive could be hidden.",
    Status.NOT_DETECTED: "No residual disease was found, down to the limit of detection.",
}


class Settings(BaseModel):
    """A lab's reporting rules."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    cutoff: float = Field(0.1, gt=0, le=100, description="Flow cut-off, in percent")
    detection_events: int = Field(20, ge=1, description="Fewest events that count as detected")
    quantification_events: int = Field(50, ge=1, description="Fewest events that are quantified")
    advised_events: int = Field(500_000, ge=1, description="A smaller denominator gets a note")
    most_blood: float = Field(
        50, gt=0, le=100, description="Percent of blood from which a negative is inadequate"
    )
    negative_without_diagnosis: bool = Field(
        False, description="Whether the different-from-normal search alone can give a negative"
    )


def joint_status(statuses: Iterable[Status]) -> Status:
    """The status of a specimen from those of its tubes, whose counts are never summed.

    Disease in any tube is disease, and a negative needs every tube to be adequate.
    """
    return min(statuses, key=list(Status).index)


def format_percent(percent: float) -> str:
    """Two significant digits, never in scientific notation: "0.0041%".

    A value just under a power of ten keeps its nines, or 0.0998% would read as the cut-off.
    """
    rounded = float(f"{percent:.2g}")
    if rounded > percent * (1 + 1e-9) and f"{rounded:e}".startswith("1.0"):
        rounded = int(1000 * percent / rounded) * rounded / 1000
    return f"{rounded:.6f}".rstrip("0").rstrip(".") + "%"
