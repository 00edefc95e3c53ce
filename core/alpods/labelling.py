"""From a cohort's sheet to the class of each sample."""

from collections.abc import Collection, Sequence

from marrowmap.core import wording
from marrowmap.core.cytometry.classes import Cutoffs
from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.errors import InputError

_ASSAYS = {"mrd_molecular": "molecular", "mrd_flow": "flow"}


def label_names(infos: Sequence[SampleInfo]) -> list[str]:
    """All that could be a label: ``kind``, the lab's MRD values, and the sheet's own columns."""
    own = (column for info in infos for column in info.labels)
    return list(dict.fromkeys(["kind", *_ASSAYS, *own]))


def classes_of(
    infos: Sequence[SampleInfo], label: str, cutoffs: Cutoffs, *, only: Collection[str] = ()
) -> list[str | None]:
    """Each sample's class, or None where it is blank or not among ``only``.

    An MRD value is positive or negative by the lab's cut-off. ``AML`` and ``aml`` are one class.
    """
    values = [" ".join((_value(info, label, cutoffs) or "").split()) for info in infos]
    spellings = {value.casefold(): value for value in sorted(values, reverse=True) if value}
    wanted = {name.strip().casefold() for name in only}
    if missing := wanted - spellings.keys():
        raise InputError(
            f"No sample has “{min(missing)}” as its {label}. Choose among: "
            f"{wording.listing(sorted(spellings.values()), 12)}."
        )
    kept = {key: name for key, name in spellings.items() if key in wanted or not wanted}
    return [kept.get(value.casefold()) for value in values]


def _value(info: SampleInfo, label: str, cutoffs: Cutoffs) -> str | None:
    if label == "kind":
        return info.kind and info.kind.value
    if label in _ASSAYS:
        value = getattr(info, label)
        positive = value and value.reaches(getattr(cutoffs, _ASSAYS[label]))
        return {True: "positive", False: "negative", None: None}[positive]
    return info.labels.get(label)
