"""Applying a rule set to a new sample, with the pros and cons."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from marrowmap.core.alpods.conditions import count_frequencies
from marrowmap.core.alpods.dilution import (
    FEWEST_DONORS,
    Haemodilution,
    estimate_haemodilution,
    tissue_classes,
)
from marrowmap.core.alpods.experts import UNDECIDED, combine, decide, logits
from marrowmap.core.alpods.model import RuleSet
from marrowmap.core.alpods.wording import join_words
from marrowmap.core.arrays import Events, Floats

ENOUGH_CELLS = 2_000
"""A sample with fewer is judged only if it has half as many as the smallest learning sample."""
_LEANING = 0.2
"""How far from even an expert's degree must be, relatively, to count as a pro or a con."""
_UNUSUAL = 5.0
"""In standard deviations from every class."""


@dataclass(frozen=True)
class Opinion:
    """What one population says of a sample."""

    population: int
    """Its number in the rule set, from 1."""
    name: str
    rule: str
    percent: float
    amount: Literal["many", "few"]
    degree: float
    """How far ``amount`` holds, from 0.5 to 1."""
    degrees: dict[str, float]
    """For each class."""
    stance: Literal["pro", "con", "neutral"]
    """On the class that leads."""

    @property
    def phrase(self) -> str:
        return f"{self.amount} {self.name or f'({self.rule})'}"


@dataclass(frozen=True)
class Diagnosis:
    diagnosis: str | None
    """None when undecided."""
    leading: str
    """The class of the highest degree, decided or not."""
    explanation: str
    degrees: dict[str, float]
    """The fuzzy conjunction of the experts. They are correlated, so it is no probability."""
    opinions: tuple[Opinion, ...]
    cells: int
    cautions: tuple[str, ...]
    haemodilution: Haemodilution | None


def diagnose(rules: RuleSet, events: Events) -> Diagnosis:
    """``events`` must have been prepared with the rule set's panel."""
    places = rules.active
    conditions = [rules.populations[i].conditions for i in places]
    frequencies = count_frequencies(conditions, rules.markers, [events])
    experts = rules.experts(places)
    degrees = experts.degrees(frequencies)
    joint = combine(degrees)[0]
    leading = int(joint.argmax())
    opinions = tuple(
        _opinion(
            rules, place, frequencies[i, 0], experts.many(degrees)[i, 0], degrees[i, 0], leading
        )
        for i, place in enumerate(places)
    )
    obstacle = _obstacle(rules, len(events))
    decided = not obstacle and decide(degrees)[0] != UNDECIDED
    distances = np.abs(logits(frequencies, rules.floor) - experts.centres) / experts.spreads
    unusual = [places[i] + 1 for i in np.flatnonzero(distances.min(axis=1) > _UNUSUAL)]
    gauges, errors = rules.gauges, rules.validation.dilution
    return Diagnosis(
        diagnosis=rules.classes[leading] if decided else None,
        leading=rules.classes[leading],
        explanation=obstacle or _explain(rules.classes[leading], opinions, decided=decided),
        degrees=dict(zip(rules.classes, joint.tolist(), strict=True)),
        opinions=opinions,
        cells=len(events),
        cautions=(*_unusual(unusual), *_on_marrow(rules, leading), *rules.cautions),
        haemodilution=estimate_haemodilution(gauges, errors, rules.markers, events)
        if gauges and errors and not obstacle
        else None,
    )


def _opinion(
    rules: RuleSet, place: int, frequency: float, many: float, degrees: Floats, leading: int
) -> Opinion:
    lean = degrees[leading] * len(degrees) - 1
    return Opinion(
        population=place + 1,
        name=rules.populations[place].name,
        rule=rules.text(place),
        percent=100 * float(frequency),
        amount="many" if many >= 0.5 else "few",
        degree=float(max(many, 1 - many)),
        degrees=dict(zip(rules.classes, degrees.tolist(), strict=True)),
        stance="pro" if lean > _LEANING else "con" if lean < -_LEANING else "neutral",
    )


def _obstacle(rules: RuleSet, cells: int) -> str:
    """Why no diagnosis may be given, whatever the experts say."""
    if not rules.active:
        return "Undecided: the rule set has no population."
    if not rules.better_than_chance:
        return "Undecided: these rules were not shown to do better than chance."
    if cells < (needed := min(ENOUGH_CELLS, rules.fewest_cells // 2)):
        return f"Undecided: the sample has {cells:,} cells, and these rules need {needed:,}."
    return ""


def _explain(leading: str, opinions: tuple[Opinion, ...], *, decided: bool) -> str:
    """The three strongest pros and cons."""
    ranked = sorted(opinions, key=lambda opinion: -opinion.degrees[leading])
    pros = join_words([o.phrase for o in ranked if o.stance == "pro"][:3])
    cons = join_words([o.phrase for o in reversed(ranked) if o.stance == "con"][:3])
    parts = [
        "" if decided else "Undecided: no class clearly leads.",
        f"For {leading}: {pros}." if pros else "",
        f"Against{'' if pros else f' {leading}'}: {cons}." if cons else "",
    ]
    return " ".join(filter(None, parts))


def _on_marrow(rules: RuleSet, leading: int) -> list[str]:
    tissues = tissue_classes(rules.classes)
    if tissues is None or leading != tissues[0] or not rules.better_than_chance:
        return []
    caution = "A sample reads as marrow if it holds marrow's cells, even when much of it is blood."
    needs = f" Estimating how much takes each tissue from {FEWEST_DONORS} people or more."
    return [caution + (needs if rules.validation.dilution is None else "")]


def _unusual(numbers: list[int]) -> list[str]:
    if not numbers:
        return []
    which = f"population{'s' * (len(numbers) > 1)} {join_words([str(n) for n in numbers])}"
    return [f"This sample is unlike every class in {which}, so it may belong to none of them."]
