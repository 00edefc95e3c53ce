"""What an expert may change in a rule set. Each change gives a new one."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from marrowmap.core.alpods.cases import Cases
from marrowmap.core.alpods.conditions import Condition, count_frequencies
from marrowmap.core.alpods.experts import Experts, decide
from marrowmap.core.alpods.model import Population, RuleSet, Status
from marrowmap.core.alpods.scores import Score, score
from marrowmap.core.alpods.wording import join_words
from marrowmap.core.errors import InputError


def annotate(rules: RuleSet, place: int, *, name: str, comment: str) -> RuleSet:
    try:
        return _replace(rules, place, name=_one_line(name), comment=comment.strip())
    except ValidationError as error:
        raise InputError("A name can have 80 characters, and a comment 2,000.") from error


def judge(rules: RuleSet, place: int, status: Status) -> RuleSet:
    """A rejected population has no say in a diagnosis."""
    return _replace(rules, place, status=status)


def move_limits(
    rules: RuleSet, place: int, cases: Cases, marker: str, low: float | None, high: float | None
) -> RuleSet:
    """Set one condition's limits, in plot units, and count the learning samples again."""
    try:
        moved = Condition(marker=marker, low=low, high=high)
    except ValidationError as error:
        raise InputError(f"{marker} needs a limit, with the lower one under the upper.") from error
    old = rules.populations[place].conditions
    return _recount(rules, place, cases, tuple(moved if c.marker == marker else c for c in old))


def restore_limits(rules: RuleSet, place: int, cases: Cases) -> RuleSet:
    return _recount(rules, place, cases, rules.populations[place].learnt)


def approval_obstacle(rules: RuleSet) -> str:
    """Why the rule set cannot be approved as it stands, if it cannot."""
    if not rules.better_than_chance:
        return "Only rules that are shown to beat chance can be approved."
    if waiting := [str(i + 1) for i, p in enumerate(rules.populations) if p.status == "proposed"]:
        return f"Accept or reject population{'s' * (len(waiting) > 1)} {join_words(waiting)} first."
    return ""


def _recount(
    rules: RuleSet, place: int, cases: Cases, conditions: tuple[Condition, ...]
) -> RuleSet:
    """An acceptance was of the old limits, so it lapses."""
    if len(cases.events) < len(rules.labels):
        raise InputError(
            "A learning sample has been deleted. Learn the rules again to move limits."
        )
    (frequencies,) = count_frequencies([conditions], rules.markers, cases.events).tolist()
    if not any(frequencies):
        raise InputError("No cell of any sample lies within those limits. Widen them.")
    status = "rejected" if rules.populations[place].status == "rejected" else "proposed"
    return _replace(rules, place, conditions=conditions, frequencies=frequencies, status=status)


def _replace(rules: RuleSet, place: int, **changes: Any) -> RuleSet:
    populations = list(rules.populations)
    populations[place] = Population(**{**dict(populations[place]), **changes})
    rules = rules.model_copy(update={"populations": tuple(populations)})
    edited = any(p.moved or p.status == "rejected" for p in populations)
    return rules.model_copy(update={"edited_score": _score_in_sight(rules) if edited else None})


def _score_in_sight(rules: RuleSet) -> Score:
    """Each patient is left out of "many" and "few", but the limits have seen everybody."""
    labels, patients = np.array(rules.labels), np.array(rules.patients)
    frequencies, diagnoses = rules.frequencies(rules.active), np.empty_like(labels)
    for patient in np.unique(patients):
        own = patients == patient
        experts = Experts.fit(frequencies[:, ~own], labels[~own], len(rules.classes), rules.floor)
        diagnoses[own] = decide(experts.degrees(frequencies[:, own]))
    return score(labels, diagnoses, patients)


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
