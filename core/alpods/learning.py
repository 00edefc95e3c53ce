"""Learning a rule set: one fit on everything, and the evidence from held-out patients."""

from collections.abc import Sequence
from dataclasses import dataclass

from marrowmap.core.alpods.cases import Cases, glimpse
from marrowmap.core.alpods.confounding import confounders
from marrowmap.core.alpods.fitting import fit_rules
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.alpods.validation import ROUNDS, recurrences, validate
from marrowmap.core.arrays import Events
from marrowmap.core.cytometry.panel import Panel
from marrowmap.core.cytometry.report import Report
from marrowmap.core.cytometry.sample import SampleInfo
from marrowmap.core.progress import Progress, silent
from marrowmap.core.provenance import VERSION


@dataclass(frozen=True)
class Example:
    """A prepared sample whose class is known."""

    label: str
    events: Events
    info: SampleInfo
    report: Report


def learn_rule_set(
    examples: Sequence[Example],
    panel: Panel,
    *,
    label: str,
    simulated: bool = False,
    rounds: int = ROUNDS,
    seed: int = 0,
    progress: Progress = silent,
) -> RuleSet:
    """``examples`` must have been prepared with ``panel``. ``label`` heads their classes."""
    infos = [example.info for example in examples]
    cases = Cases.of(
        panel.names,
        [example.events for example in examples],
        [example.label for example in examples],
        [info.patient for info in infos],
    )
    progress("Finding populations", 0)
    rules = fit_rules(cases, seed=seed, transforms=[marker.transform for marker in panel.markers])
    validation, found = validate(cases, rounds=rounds, seed=seed, progress=progress)
    shares = recurrences(rules, found, glimpse(cases.events)).tolist()
    populations = [
        population.model_copy(update={"recurrence": share})
        for population, share in zip(rules.populations, shares, strict=True)
    ]
    return RuleSet(
        **{**dict(rules), "populations": populations},
        label=label,
        panel=panel,
        validation=validation,
        cautions=confounders(label, cases.labels, infos, [e.report for e in examples]),
        simulated=simulated,
        seed=seed,
        software=VERSION,
    )
