"""Samples as the map shows them: what they can be coloured, sized and filtered by."""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from marrowmap.core.cytometry.classes import Cutoffs, sample_class
from marrowmap.core.cytometry.sample import Kind, LabValue, SampleInfo

_OWN_ATTRIBUTES = {
    "class": "Class (molecular MRD)",
    "flow-class": "Class (flow MRD)",
    "count-class": "Class (our count)",
    "patient": "Patient",
    "kind": "Kind",
    "year": "Year",
}
_LABEL = "label:"
MEASURES = {"molecular": "Molecular MRD", "flow": "Flow MRD", "count": "Our count"}


@dataclass(frozen=True)
class Point:
    key: str
    title: str
    info: SampleInfo
    coordinates: Sequence[float]
    attributes: Mapping[str, str]
    """The categories that it belongs to; see ``attribute_titles``."""
    measures: Mapping[str, LabValue | None]
    """Its MRD by each of ``MEASURES``."""
    note: str = ""


def describe(
    key: str,
    title: str,
    info: SampleInfo,
    coordinates: Sequence[float],
    cutoffs: Cutoffs,
    *,
    count: LabValue | None = None,
) -> Point:
    """``count`` is our own count of the sample's residual disease."""
    attributes = {
        "class": sample_class(info, cutoffs, "molecular"),
        "flow-class": sample_class(info, cutoffs, "flow"),
        "count-class": sample_class(replace(info, mrd_flow=count), cutoffs, "flow"),
        "patient": info.patient,
        "kind": info.kind,
        "year": info.date and info.date.year,
        **{_LABEL + name: value for name, value in info.labels.items()},
    }
    known = {name: str(value) for name, value in attributes.items() if value}
    measures = {"molecular": info.mrd_molecular, "flow": info.mrd_flow, "count": count}
    return Point(key, title, info, coordinates, known, measures)


def attribute_titles(points: Iterable[Point]) -> dict[str, str]:
    """The attributes that any of ``points`` has, with their titles; the most telling first."""
    points = list(points)
    present = dict.fromkeys(name for point in points for name in point.attributes)
    # A class by an assay that was never done would only repeat the other.
    if not any(point.info.mrd_flow for point in points):
        present.pop("flow-class", None)
    elif not any(point.info.mrd_molecular for point in points):
        present.pop("class", None)
    if not any(point.measures.get("count") for point in points):
        present.pop("count-class", None)
    names = [name for name in _OWN_ATTRIBUTES if name in present]
    names += [name for name in present if name not in _OWN_ATTRIBUTES]
    return {name: _OWN_ATTRIBUTES.get(name) or name.removeprefix(_LABEL) for name in names}


def matching(points: Iterable[Point], wanted: Collection[tuple[str, str]]) -> list[Point]:
    """The points that have, for each attribute among the ``wanted`` pairs, one of its values."""
    names = {name for name, _ in wanted}
    return [p for p in points if all((name, p.attributes.get(name)) in wanted for name in names)]


def same_patient(points: Iterable[Point], chosen: Point) -> list[Point]:
    """The samples of ``chosen``'s patient, itself included: in time, then those with no date."""
    patient = chosen.info.patient
    own = [p for p in points if p.key == chosen.key or (patient and p.info.patient == patient)]
    return sorted(own, key=lambda point: in_time(point.info))


def path(own: Sequence[Point]) -> list[Point]:
    """Those of ``same_patient``'s points whose order in time is known."""
    if len(own) == 2 and [point.info.kind for point in own] == [Kind.DIAGNOSIS, Kind.FOLLOW_UP]:
        return list(own)
    return [point for point in own if in_time(point.info) < datetime.date.max]


def in_time(info: SampleInfo) -> datetime.date:
    """A sort key: with no date, a diagnosis comes first and anything else last."""
    return info.date or (datetime.date.min if info.kind is Kind.DIAGNOSIS else datetime.date.max)
