"""The classes into which Gachon et al. sort a cohort's samples."""

from enum import StrEnum
from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from marrowmap.core.cytometry.sample import Kind, SampleInfo

Assay: TypeAlias = Literal["molecular", "flow"]


class SampleClass(StrEnum):
    DIAGNOSIS = "Diagnosis"
    NORMAL = "Normal marrow"
    POSITIVE = "Positive follow-up"
    NEGATIVE = "Negative follow-up"
    UNKNOWN = "Follow-up, MRD unknown"


class Cutoffs(BaseModel, frozen=True):
    """Where the lab's own MRD values turn positive. The two never share a scale."""

    molecular: float = Field(0.02, gt=0)
    """A transcript ratio, in percent."""
    flow: float = Field(0.1, gt=0, le=100)
    """A share of cells, in percent."""


def sample_class(
    info: SampleInfo, cutoffs: Cutoffs, assay: Assay = "molecular"
) -> SampleClass | None:
    """A follow-up is positive or negative by one assay only; the paper's is the molecular one."""
    if info.kind is None:
        return None
    if info.kind is not Kind.FOLLOW_UP:
        return SampleClass.DIAGNOSIS if info.kind is Kind.DIAGNOSIS else SampleClass.NORMAL
    value = info.mrd_molecular if assay == "molecular" else info.mrd_flow
    positive = value.reaches(getattr(cutoffs, assay)) if value else None
    if positive is None:
        return SampleClass.UNKNOWN
    return SampleClass.POSITIVE if positive else SampleClass.NEGATIVE
