"""What the product's other models say of a follow-up, beside its count."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from marrowmap.core.section import Section
from marrowmap.core.store import map_opinion, rule_opinions
from marrowmap.core.store.files import Files
from marrowmap.core.store.samples import Sample

_SOURCES: tuple[Callable[[Session, Files, Sample], list[Section]], ...] = (
    rule_opinions.sections,
    map_opinion.sections,
)


def second_opinions(db: Session, files: Files, sample: Sample) -> list[Section]:
    """For the page and the report of a ``sample`` that has been prepared."""
    return [section for source in _SOURCES for section in source(db, files, sample)]


def haemodilution(db: Session, files: Files, sample: Sample) -> float | None:
    """The percent of ``sample`` that is blood, if the lab has a way to estimate it."""
    return rule_opinions.haemodilution(db, files, sample)
