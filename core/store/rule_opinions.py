"""What rule sets say of a sample. It takes milliseconds, so it is worked out and never stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from marrowmap.core.alpods import summary
from marrowmap.core.alpods.diagnosis import Diagnosis, diagnose
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.arrays import Events
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.gates import Gate, Step
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.errors import InputError
from marrowmap.core.section import Section
from marrowmap.core.store.files import Files
from marrowmap.core.store.rule_sets import Approval, Learning, in_force, members
from marrowmap.core.store.samples import Preparation, Sample


@dataclass(frozen=True)
class _Source:
    """A file and how to prepare it. The first two fields decide the rest."""

    path: Path
    recipe: str
    panel: Panel = field(compare=False)
    gates: Mapping[Step, Gate] = field(compare=False)


@lru_cache(maxsize=2)  # A follow-up's count, page and report each ask in turn.
def _prepare(source: _Source) -> Events:
    recording = read_events(source.path, name="This file")
    return prepare(recording, source.panel, gates=source.gates).events


def apply_to(
    db: Session, files: Files, learning: Learning, rules: RuleSet, sample: Sample
) -> Diagnosis:
    """Always under the panel version that the rules were learnt on, whatever the sample's is."""
    recipe = sample.recipe(learning.version)
    stored = db.scalar(select(Preparation).filter_by(sample_id=sample.id, recipe=recipe))
    source = _Source(files.original(sample.sha256), recipe, rules.panel, sample.gates)
    return diagnose(rules, stored.events(files) if stored else _prepare(source))


def familiarity(db: Session, learning: Learning, sample: Sample) -> list[str]:
    """A caution, if the rules have seen this sample or its patient."""
    patient = sample.info.patient if sample.tube_id == learning.tube_id else None
    own = [member.sample for member in members(db, learning)]
    if any(other.sha256 == sample.sha256 for other in own):
        return ["The rules were learnt from this sample, so this is no test of them."]
    if patient and any(other.info.patient == patient for other in own):
        return ["The rules were learnt from another sample of this patient."]
    return []


def sections(db: Session, files: Files, sample: Sample) -> list[Section]:
    return [_section(db, files, approval, sample) for approval in in_force(db, sample.tube_id)]


def haemodilution(db: Session, files: Files, sample: Sample) -> float | None:
    """By the newest marrow-or-blood rule set in force that can judge the sample."""
    for approval in in_force(db, sample.tube_id):
        if approval.rules.validation.dilution is not None:
            try:
                found = apply_to(db, files, approval.learning, approval.rules, sample)
            except InputError:
                continue  # Its section says why.
            if found.haemodilution is not None:
                return found.haemodilution.percent
    return None


def _section(db: Session, files: Files, approval: Approval, sample: Sample) -> Section:
    learning, rules = approval.learning, approval.rules
    title = f"Rules for {summary.rule_set_name(rules)}"
    address = f"/cohorts/{learning.tube.cohort_id}/rules?tube={learning.tube_id}"
    address += f"&set={learning.id}&version={approval.id}"
    try:
        found = apply_to(db, files, learning, rules, sample)
    except InputError as error:
        lines: tuple[str, ...] = (f"These rules could not be applied. {error}", approval.standing)
        return Section(title=title, lines=lines, address=address)
    blind = (
        [] if found.haemodilution else ["Rules weigh whole populations, and cannot see low MRD."]
    )
    lines = (
        *summary.diagnosis_lines(found),
        *blind,
        *familiarity(db, learning, sample),
        f"{approval.standing} {summary.headline(rules)}",
    )
    table = tuple(map(tuple, summary.opinions_table(found)))
    return Section(title=title, lines=lines, table=table, address=address)
