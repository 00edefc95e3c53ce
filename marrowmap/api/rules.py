"""Learning population rules from a sheet, and applying or exporting saved ones."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from marrowmap.api.cohort import open_cohort
from marrowmap.core import wording
from marrowmap.core.alpods.cases import glimpse, number_cases
from marrowmap.core.alpods.diagnosis import Diagnosis, diagnose
from marrowmap.core.alpods.gatingml import GatingML, gating_ml
from marrowmap.core.alpods.labelling import classes_of, label_names
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.alpods.summary import rules_csv
from marrowmap.core.arrays import Events
from marrowmap.core.cytometry.classes import Cutoffs
from marrowmap.core.cytometry.files import read_events
from marrowmap.core.cytometry.preparation import prepare
from marrowmap.core.cytometry.reading import naming
from marrowmap.core.cytometry.sheet_cells import Meaning
from marrowmap.core.cytometry.sheets import Sheet, read_sheet, sample_paths
from marrowmap.core.errors import InputError
from marrowmap.core.parallel import map_threads
from marrowmap.core.progress import Progress, silent

File: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class LearntRules:
    rules: RuleSet
    warnings: Sequence[str]
    template: GatingML
    events: Events
    """A few of the learning samples' cells, for plots."""

    def save(self, folder: File, *, pdf: bool = True) -> None:
        """Write ``rules`` as .json, .csv, .xml and .pdf, replacing any that are there."""
        out = Path(folder)
        self.rules.save(out)
        (out / "rules.csv").write_bytes(rules_csv(self.rules))
        (out / "rules.xml").write_bytes(self.template.xml)
        (out / "rules.pdf").unlink(missing_ok=True)
        if pdf:
            from marrowmap.app.pdf.rules import rules_pdf  # matplotlib is slow to load.

            content = rules_pdf(self.rules, self.events, standing="Not reviewed or approved.")
            (out / "rules.pdf").write_bytes(content)


@dataclass(frozen=True)
class DiagnosedFile:
    file: str
    result: Diagnosis
    warnings: Sequence[str]


def learn_rules(
    sheet: File,
    label: str,
    *,
    classes: Collection[str] = (),
    rounds: int = 20,
    seed: int = 0,
    transform: str = "auto",
    day_first: bool | None = None,
    progress: Progress = silent,
) -> LearntRules:
    """Learn to tell apart the classes of the sheet's column ``label``, or only some ``classes``.

    Samples whose label is blank are left out.
    """
    from marrowmap.core.alpods.learning import Example, learn_rule_set  # scikit-learn is slow too.

    listed = read_sheet(Path(sheet), day_first=day_first)
    with naming(listed.name):
        label = _column(listed, label)
        names = classes_of(listed.samples, label, Cutoffs(), only=classes)
        rows = [row for row, name in enumerate(names) if name is not None]
        number_cases(names, [info.patient for info in listed.samples])
    with open_cohort(
        Path(sheet), transform=transform, day_first=day_first, progress=progress
    ) as cohort:
        # By content, so that the order of the sheet's rows changes nothing.
        rows.sort(key=lambda row: cohort.samples[row].sha256)
        examples = [
            Example(str(names[row]), sample.events(), sample.info, sample.report)
            for row in rows
            for sample in [cohort.samples[row]]
        ]
        rules = learn_rule_set(
            examples,
            cohort.panel,
            label=label,
            simulated=any(example.report.simulated for example in examples),
            rounds=rounds,
            seed=seed,
            progress=progress,
        )
        events = glimpse([example.events for example in examples])
    warnings = cohort.warnings
    if left_out := names.count(None):
        warnings.append(f"Left out, for want of a class: {wording.count(left_out, 'sample')}.")
    if all(listed.samples[row].patient is None for row in rows):
        warnings.append("The sheet names no patients, so each file counts as a patient of its own.")
    first = read_events(sample_paths(listed, Path(sheet))[rows[0]])
    return LearntRules(rules, warnings, gating_ml(rules, first, template=True), events)


def apply_rules(rules: RuleSet | File, files: Iterable[File]) -> list[DiagnosedFile]:
    """Diagnose ``files`` by a rule set, or by the one saved in a folder."""
    rule_set = _loaded(rules)

    def apply(path: Path) -> DiagnosedFile:
        prepared = prepare(read_events(path), rule_set.panel)
        warnings = [flag.text for flag in prepared.report.warnings]
        return DiagnosedFile(str(path), diagnose(rule_set, prepared.events), warnings)

    return list(map_threads(apply, map(Path, files)))


def export_gates(rules: RuleSet | File, file: File) -> GatingML:
    """The rules as Gating-ML 2.0, under the matrix and the clean-up of ``file``."""
    return gating_ml(_loaded(rules), read_events(Path(file)))


def _loaded(rules: RuleSet | File) -> RuleSet:
    return rules if isinstance(rules, RuleSet) else RuleSet.load(Path(rules))


def _column(sheet: Sheet, label: str) -> str:
    """The label as samples hold it, whatever its case and however the sheet heads it."""
    usable = label_names(sheet.samples)
    names = {
        column.header: column.header if column.meaning is Meaning.LABEL else column.meaning.value
        for column in sheet.columns
    }
    for header, name in names.items():
        if label.strip().casefold() in (header.casefold(), name.casefold()) and name in usable:
            return name
    choices = [header for header, name in names.items() if name in usable]
    remedy = f"Choose one of: {wording.listing(choices, 20)}" if choices else "Add one"
    raise InputError(f"it has no column of classes called “{label}”. {remedy}.")
