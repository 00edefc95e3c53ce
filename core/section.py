"""A small part of a report, which a page and a PDF show alike."""

from pydantic import BaseModel


class Section(BaseModel, frozen=True):
    """All of it is plain text, and is escaped by whatever shows it."""

    title: str
    lines: tuple[str, ...]
    """Sentences, the answer first."""
    table: tuple[tuple[str, ...], ...] = ()
    """Its first row is the header."""
    address: str = ""
    """The page that says more."""
