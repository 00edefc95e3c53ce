"""Telling files apart by their content, and reading events from any of them.

Each reader but that of FCS is imported when it is needed, since their libraries are slow to load.
"""

from enum import StrEnum
from pathlib import Path

from marrowmap.core.cytometry.fcs import read_fcs
from marrowmap.core.cytometry.formats import Container, container
from marrowmap.core.cytometry.reading import naming
from marrowmap.core.cytometry.recording import Recording
from marrowmap.core.errors import InputError


class Content(StrEnum):
    EVENTS = "events"
    SHEET = "sheet"
    ARCHIVE = "archive"


def classify(path: Path, *, name: str | None = None) -> Content:
    """What a file holds, going by its start. Raises ``InputError`` if it is none of these."""
    with naming(name or path.name):
        return _content(path, container(path))


def read_events(path: Path, *, name: str | None = None) -> Recording:
    """Read an FCS file, a Beckman LMD file or a table of events, whatever its extension."""
    name = name or path.name
    with naming(name):
        form = container(path)
        if form is Container.FCS:
            with path.open("rb") as file:
                return read_fcs(file, name)
        if form is Container.ZIP:
            raise InputError("it is a zip archive, not a file of events. Unpack it first.")
        if _is_sheet(path, form):
            raise InputError("it is a sample sheet, not a file of events. Choose a file it lists.")

        from marrowmap.core.cytometry import tables

        read = tables.read_workbook_table if form is Container.WORKBOOK else tables.read_table
        return read(path, name)


def _content(path: Path, form: Container) -> Content:
    if form is Container.ZIP:
        return Content.ARCHIVE
    if form is not Container.FCS and _is_sheet(path, form):
        return Content.SHEET
    if form is Container.TEXT:
        from marrowmap.core.cytometry.table_layout import HEAD_BYTES, find_layout
        from marrowmap.core.cytometry.text import read_text

        find_layout(read_text(path, most=HEAD_BYTES)[0])
    return Content.EVENTS


def _is_sheet(path: Path, form: Container) -> bool:
    from marrowmap.core.cytometry.sheets import looks_like_sheet

    return looks_like_sheet(path, form)
