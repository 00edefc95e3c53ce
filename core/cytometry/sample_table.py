"""Samples' details as the columns of a sheet, for showing, editing and exporting them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.cytometry.sheet_cells import Meaning, header_meaning
from marrowmap.core.cytometry.sheet_preview import parse_cell
from marrowmap.core.errors import InputError

TITLES = {
    Meaning.FILE: "File",
    Meaning.PATIENT: "Patient",
    Meaning.KIND: "Kind",
    Meaning.DATE: "Date",
    Meaning.MRD_MOLECULAR: "Molecular MRD",
    Meaning.MRD_FLOW: "Flow MRD",
}
_LABEL = "label:"


@dataclass(frozen=True)
class Field:
    """A column, by its ``key``: one of ``SampleInfo``'s own, or ``label:`` and a label's name."""

    key: str

    @property
    def meaning(self) -> Meaning:
        return Meaning.LABEL if self.key.startswith(_LABEL) else Meaning(self.key)

    @property
    def header(self) -> str:
        """Its name in a sheet."""
        return self.key.removeprefix(_LABEL)

    @property
    def title(self) -> str:
        return TITLES.get(self.meaning, self.header)

    def text(self, info: SampleInfo) -> str:
        own = self.meaning is not Meaning.LABEL
        return str((getattr(info, self.key) if own else info.labels.get(self.header)) or "")

    def typed(self, info: SampleInfo, text: str) -> SampleInfo:
        """``info`` with ``text`` in this field, read as a sheet's cell would be."""
        value: Any = parse_cell(self.meaning, text)
        if self.meaning is not Meaning.LABEL:
            return replace(info, **{self.key: value})
        labels = {**info.labels, self.header: value}
        return replace(info, labels={name: text for name, text in labels.items() if text})


def new_label(name: str) -> Field:
    name = " ".join(name.split())
    if not 0 < len(name) <= 100:
        raise InputError("Give the label a name of up to 100 characters.")
    if (meaning := header_meaning(name)) is not Meaning.LABEL:
        raise InputError(f"“{name}” means the column {TITLES[meaning]}. Choose another name.")
    return Field(_LABEL + name)


def table_fields(infos: Iterable[SampleInfo]) -> list[Field]:
    labels = dict.fromkeys(name for info in infos for name in info.labels)
    return [
        *(Field(meaning.value) for meaning in TITLES),
        *(Field(_LABEL + name) for name in labels),
    ]
