"""What a file's first bytes say it is."""

from enum import StrEnum
from pathlib import Path

from marrowmap.core.cytometry.fcs_text import SIGNATURE
from marrowmap.core.errors import InputError

_FOREIGN = {
    b"\xd0\xcf\x11\xe0": "it is an old or password-protected Office file. Save it as xlsx or CSV.",
    b"%PDF": "it is a PDF document. Export the events as FCS.",
    b"\x1f\x8b": "it is compressed with gzip. Unpack it first.",
    b"7z\xbc\xaf": "it is a 7-Zip archive. Unpack it, or use zip.",
    b"Rar!": "it is a RAR archive. Unpack it, or use zip.",
    b"<?xml": "it is XML, not events or a sample sheet. Export the events as FCS.",
}


class Container(StrEnum):
    FCS = "an FCS file"
    ZIP = "a zip archive"
    WORKBOOK = "a workbook"
    TEXT = "text"


def container(path: Path) -> Container:
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise InputError("the file is empty. Copy or export it again.")
    if SIGNATURE.match(start):
        return Container.FCS
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zip_container(path)
    for signature, message in _FOREIGN.items():
        if start.startswith(signature):
            raise InputError(message)
    return Container.TEXT


def _zip_container(path: Path) -> Container:
    from marrowmap.core.cytometry.archives import open_zip  # Off the path of an FCS file.

    with open_zip(path) as archive:
        names = set(archive.namelist())
    if "xl/workbook.xml" in names:
        return Container.WORKBOOK
    if names & {"[Content_Types].xml", "mimetype"}:
        raise InputError("it is an office document other than xlsx. Save it as xlsx or CSV.")
    return Container.ZIP
