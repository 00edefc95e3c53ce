"""A count set against the lab's own values and the map, in words."""

from collections.abc import Sequence

from pydantic import BaseModel

from marrowmap.core import wording
from marrowmap.core.cytometry.sample import Kind, LabValue
from marrowmap.core.mrd.agreement import agrees
from marrowmap.core.mrd.result import Result
from marrowmap.core.mrd.status import Status


class Opinion(BaseModel, frozen=True):
    source: str
    finding: str
    agrees: bool | None = None
    """None where it does not say."""
    advice: str = ""

    @property
    def verdict(self) -> str:
        return {True: "Agrees", False: "Disagrees", None: "Does not say"}[self.agrees]


def lab_opinion(source: str, result: Result, value: LabValue | None, *, cutoff: float) -> Opinion:
    if value is None:
        return Opinion(source=source, finding="Not given")
    finding, reaches = str(value)[0].upper() + str(value)[1:], value.reaches(cutoff)
    if value.percent is not None and reaches is not None:
        side = "at or above" if reaches else "under"
        finding += f", {side} its cut-off of {wording.percent(cutoff, 6)}"
    return Opinion(source=source, finding=finding, agrees=agrees(result, value, cutoff=cutoff))


def map_opinion(result: Result, nearest: Sequence[Kind | None], *, unlike: bool) -> Opinion:
    """From the kinds of the nearest samples (Gachon et al., section 4).

    The map sees only gross disease, so it can doubt a negative, but never confirm one.
    """
    if not nearest:
        return Opinion(source="Map", finding="Not on a map yet")
    if unlike:
        advice = "Its place on the map means little. Check its staining and its identity."
        return Opinion(source="Map", finding="Unlike anything in the atlas", advice=advice)
    if nearest[0] is not Kind.DIAGNOSIS and 2 * nearest.count(Kind.DIAGNOSIS) <= len(nearest):
        return Opinion(source="Map", finding="Not among the diagnoses, which rules nothing out")
    positive = result.status is Status.POSITIVE
    advice = (
        "The count is not positive, yet the sample lies among the diagnoses. Take a second look."
    )
    return Opinion(
        source="Map",
        finding="Among the diagnoses",
        agrees=positive,
        advice="" if positive else advice,
    )
